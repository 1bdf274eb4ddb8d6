#pragma once

#include <string>

#include "cli/command.hpp"

namespace mapfold::cli {

std::string helpText();
std::string helpText(const Command& command);

}  // namespace mapfold::cli
