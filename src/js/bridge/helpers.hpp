#pragma once

#include <string>
#include <utility>
#include <vector>

#include "js/bridge/terms.hpp"

namespace mapfold::js {

/// Extended JSON that reads back with every type.
std::string typedJson(Value value);

/// What the modules of MongoDB's globals call. `document` gives the one that is being mapped.
std::vector<std::pair<const char*, HostFunction>> hostHelpers(const Runtime& runtime, std::function<Value()> document);

}  // namespace mapfold::js
