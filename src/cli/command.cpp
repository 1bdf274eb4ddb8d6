#include "cli/command.hpp"

#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "mapfold/error.hpp"

namespace mapfold::cli {

std::vector<Command> commands() {
  std::vector<Command> all;
  for (const auto make : commandMakers()) all.push_back(make());
  return all;
}

Command commandNamed(const std::string& name) {
  std::vector<std::string> names;
  for (const auto make : commandMakers()) {
    Command command = make();
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  const std::string nearest = didYouMean(name, names);
  throw Error::usage(
      concat("there is no command ", name, nearest.empty() ? ": start with one of " + joined(names, ", ") : nearest));
}

uint64_t Flags::count(const std::string& name, uint64_t least, uint64_t most) const {
  if (!has(name)) return 0;
  const std::string written = text(name);
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(written.data(), written.data() + written.size(), number);
  if (error != std::errc() || *end != '\0' || number < least || number > most) {
    throw Error::usage(concat(name, " takes a whole number from ", least,
                              most == UINT64_MAX ? " up" : concat(" to ", most), ", not ", written));
  }
  return number;
}

uint64_t Flags::size(const std::string& name) const {
  if (!has(name)) return 0;
  const std::string written = text(name);
  double number = 0;
  std::string unit = std::from_chars(written.data(), written.data() + written.size(), number).ptr;
  std::erase(unit, ' ');
  for (char& c : unit) c = static_cast<char>(c | 0x20);
  if (unit.ends_with('b')) unit.resize(unit.size() - (unit.size() == 3 && unit[1] == 'i' ? 2 : 1));
  const size_t power = unit.empty()       ? 0
                       : unit.size() == 1 ? std::string_view(" kmgt").find(unit[0])
                                          : std::string_view::npos;
  const double bytes = power != std::string_view::npos ? std::ldexp(number, 10 * static_cast<int>(power)) : 0;
  if (!(bytes >= 1 && bytes < 0x1p62))
    throw Error::usage(concat(name, " takes a size such as 512M or 4G, not ", written));
  return static_cast<uint64_t>(bytes);
}

}  // namespace mapfold::cli
