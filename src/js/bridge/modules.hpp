#pragma once

#include <string_view>

/// The texts of the files in js/modules, which the build embeds.
namespace mapfold::js::modules {

extern const std::string_view analysis, asserts, errors, forms, helpers, job, tape, types, zone;

}  // namespace mapfold::js::modules
