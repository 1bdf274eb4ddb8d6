#pragma once

#include <stdexcept>
#include <string>

namespace mapfold {

/// The one exception that the library throws. Its text names the cause and, for bad data, starts with `file:line:`.
class Error : public std::runtime_error {
 public:
  enum class Kind {
    Job,        ///< The data, a functor or the machine failed.
    Usage,      ///< The call was wrong: an unknown functor, a malformed query, a bad option.
    Cancelled,  ///< The stop token fired or the time limit passed.
  };

  explicit Error(const std::string& message, Kind kind = Kind::Job) : std::runtime_error(message), kind_(kind) {}
  static Error usage(const std::string& message) { return Error(message, Kind::Usage); }

  Kind kind() const noexcept { return kind_; }

 private:
  Kind kind_;
};

}  // namespace mapfold
