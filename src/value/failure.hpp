#pragma once

#include <new>
#include <string>

#include "base/text.hpp"
#include "mapfold/error.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

/// An error that already says where it happened.
class PlacedError : public Error {
 public:
  using Error::Error;
};

/// Call it in a catch block. Throws the same failure with `place` and the functor's name in front.
[[noreturn]] inline void rethrowAt(const std::string& place, const std::string& functor) {
  const std::string prefix = concat(place, place.empty() ? "" : ": ", functor, functor.empty() ? "" : ": ");
  try {
    throw;
  } catch (const PlacedError&) {
    throw;
  } catch (const Error& error) {
    throw PlacedError(error.kind() == Error::Kind::Cancelled ? error.what() : prefix + error.what(), error.kind(),
                      error.code());
  } catch (const std::bad_alloc&) {
    throw PlacedError(prefix + "out of memory");
  } catch (const std::exception& error) {
    throw PlacedError(prefix + error.what());
  } catch (...) {
    throw PlacedError(prefix + "it threw something that is no std::exception");
  }
}

inline std::string placeOfKey(Value key) {
  return "key " + (key.isString() ? concat('"', printable(shortened(key.bytes())), '"') : shortened(key.toString()));
}

}  // namespace mapfold
