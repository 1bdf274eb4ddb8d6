#pragma once

#include <string>
#include <string_view>

#include "js/bridge/terms.hpp"

namespace mapfold::js {

/// The texts of the .js files in this folder, which the build embeds.
namespace modules {
extern const std::string_view analysis, asserts, helpers, job, tape, types, zone;
}

/// Extended JSON that reads back with every type.
std::string typedJson(Value value);

/// What the modules of MongoDB's globals call. `document` gives the one that is being mapped.
std::vector<std::pair<const char*, HostFunction>> hostHelpers(const Runtime& runtime, std::function<Value()> document);

}  // namespace mapfold::js
