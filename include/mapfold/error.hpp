#pragma once

#include <stdexcept>
#include <string>

namespace mapfold {

/// The one exception that the library throws. Its text names the cause and, for bad data, starts with `file:line:`.
/// What a functor threw is nested in it: see `std::rethrow_if_nested`.
class Error : public std::runtime_error {
 public:
  enum class Kind {
    Job,        ///< The data, a functor or the machine failed.
    Usage,      ///< The call was wrong: an unknown functor, a malformed query, a bad option.
    Cancelled,  ///< The stop token fired or the time limit passed.
  };

  /// With no `code`, the error has that of its kind.
  explicit Error(const std::string& message, Kind kind = Kind::Job, int code = 0)
      : std::runtime_error(message), kind_(kind), code_(code) {}
  static Error usage(const std::string& message, int code = 0) { return Error(message, Kind::Usage, code); }

  Kind kind() const noexcept { return kind_; }
  /// MongoDB's number for the cause, such as 11000 for a duplicate key. Where there is no closer one, it is 96
  /// (OperationFailed) for a job, 2 (BadValue) for a wrong call, and 11601 (Interrupted) for a cancelled job.
  int code() const noexcept { return code_ != 0 ? code_ : kind_ == Kind::Job ? 96 : kind_ == Kind::Usage ? 2 : 11601; }
  /// Where it happened: `marks.json:7` or `key "A"`. Empty if that is not known.
  std::string place() const;
  /// The text without the place and the functor's name.
  std::string cause() const;

 protected:
  /// In `what()`. While both are zero, a place is known by its form.
  size_t placeEnd_ = 0;
  size_t causeStart_ = 0;

 private:
  Kind kind_;
  int code_;
};

}  // namespace mapfold
