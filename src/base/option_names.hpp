#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace mapfold {

/// An option as the caller knows it, for messages. `member` is its name in C++, such as `ReadOptions::skipBad`.
std::string option(std::string_view member);
/// With a value: a number, a constant such as `InputFormat::Csv`, or text, which may be in a shell's single quotes.
std::string option(std::string_view member, std::string_view value);

using OptionSpelling = std::string (*)(std::string_view member, std::optional<std::string_view> value);
/// A front end with names of its own calls it once, before any job.
void spellOptionsWith(OptionSpelling spelling);

/// The text that a value of `option` stands for, or nothing if it is a number or a constant.
std::optional<std::string_view> textOfOption(std::string_view value);
/// As a literal of Python.
std::string pythonText(std::string_view text);

}  // namespace mapfold
