#pragma once

#include "mapfold/error.hpp"

namespace mapfold {

/// A failure that `try` and `onError` let through, as their answer would hide it: a strict check, a number with two
/// readings, or a value that mapfold cannot convert but MongoDB might.
class FirmError : public Error {
 public:
  explicit FirmError(const Error& error) : Error(error) {}
};

}  // namespace mapfold
