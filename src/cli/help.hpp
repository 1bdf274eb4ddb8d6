#pragma once

#include <string>

#include "cli/command.hpp"

/// All that describes the commands, made from their definitions.
namespace mapfold::cli {

std::string helpText();
std::string helpText(const Command& command);

/// `mapfold manual man|bash|zsh`
Command manualCommand();

}  // namespace mapfold::cli
