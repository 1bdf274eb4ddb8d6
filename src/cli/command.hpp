#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

/// Sub-commands as data. The parser, the help, the man page and the completions are all made from it.
namespace mapfold::cli {

struct Option {
  /// "--map". In capitals for a positional argument: "INPUT".
  std::string name;
  /// What the value is called in the help: "F". Empty for a flag and for a positional argument.
  std::string value;
  std::string help;
  std::vector<std::string> choices{};
  bool required = false;
  bool repeatable = false;

  bool positional() const { return !name.starts_with('-'); }
};

/// The options that a call gave. A malformed value is a usage error that names its option.
class Flags {
 public:
  explicit Flags(std::map<std::string, std::vector<std::string>> given) : given_(std::move(given)) {}

  bool has(const std::string& name) const { return given_.contains(name); }
  std::vector<std::string> list(const std::string& name) const {
    return has(name) ? given_.at(name) : std::vector<std::string>();
  }
  std::string text(const std::string& name, const std::string& absent = "") const {
    return has(name) ? given_.at(name).back() : absent;
  }
  /// Zero if absent.
  uint64_t count(const std::string& name, uint64_t least = 1, uint64_t most = UINT64_MAX) const;
  /// Bytes from "512M" or "1.5GiB". Zero if absent.
  uint64_t size(const std::string& name) const;
  /// Those of the step whose results are printed.
  const Flags& last() const { return then.empty() ? *this : then.back(); }

  /// The options of each step after `--then`. Those that hold for all steps count as the first's.
  std::vector<Flags> then;

 private:
  std::map<std::string, std::vector<std::string>> given_;
};

class Session;

struct Command {
  std::string name;
  std::string summary;
  /// Whole command lines that work in a folder with samples/. A test runs them.
  std::vector<std::string> examples;
  std::vector<Option> options;
  std::function<void(Session&)> run;
  /// May rewrite the words after the command's name before they are parsed.
  std::function<void(std::vector<std::string>&)> rewrite{};
};

/// The program defines it: the command has all of those below, and the Python module four. A small job would notice if
/// all were made, so the usual ones come first.
std::vector<Command (*)()> commandMakers();
std::vector<Command> commands();
Command commandNamed(const std::string& name);

Command runCommand();
Command findCommand();
Command aggregateCommand();
Command commandCommand();
Command scriptCommand();
Command serveCommand();
Command joinCommand();
Command streamCommand();
Command taskCommand();
Command functorsCommand();

struct Call {
  std::function<void(Session&)> run;
  Flags flags;
};

/// None if the words only asked for help or the version, which has been printed.
std::optional<Call> parseCall(std::vector<std::string> words);

}  // namespace mapfold::cli
