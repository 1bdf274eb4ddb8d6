#pragma once

#include <string>

#include "base/text.hpp"
#include "mapfold/error.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

/// An error that already says where it happened.
class PlacedError : public Error {
 public:
  using Error::Error;
  /// "place: functor: cause", where the first two may be empty.
  PlacedError(const std::string& place, const std::string& functor, const std::string& cause, Kind kind, int code);
  /// The same failure with more text at its end.
  PlacedError(const Error& error, const std::string& more);
};

// Call these in a catch block. What a functor threw is nested in what they throw.

/// Throws the same failure with `place` and the functor's name in front.
[[noreturn]] void rethrowAt(const std::string& place, const std::string& functor);
/// The same for a call in an expression, whose place is not known yet.
[[noreturn]] void rethrowFrom(const std::string& call);
/// Names the step of a job after the place, unless the error has one. Zero is no step.
[[noreturn]] void rethrowInStep(unsigned step);
[[noreturn]] void rethrowWith(const Error& error, const std::string& more);

template <class Work>
auto inStep(unsigned step, const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    rethrowInStep(step);
  }
}

inline std::string placeOfKey(Value key) {
  return "key " + (key.isString() ? concat('"', printable(shortened(key.bytes())), '"') : shortened(key.toString()));
}

}  // namespace mapfold
