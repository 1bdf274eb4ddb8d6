#include "value/failure.hpp"

#include <exception>
#include <new>

namespace mapfold {
namespace {

template <class Base>
struct Nesting final : Base, std::nested_exception {
  Nesting(const Base& error, const std::nested_exception& inner) : Base(error), std::nested_exception(inner) {}
};

/// The failure that is being handled, and the exception that it began with.
struct CaughtFailure {
  CaughtFailure() {
    try {
      throw;
    } catch (const Error& thrown) {
      error = thrown;
      if (const auto* labelled = dynamic_cast<const Nesting<Error>*>(&thrown)) first = *labelled;
    } catch (const std::bad_alloc&) {
      error = Error("out of memory");
    } catch (const std::exception& thrown) {
      error = Error(thrown.what());
    } catch (...) {
    }
  }

  Error error{"it threw something that is no std::exception"};
  std::nested_exception first;
};

}  // namespace

PlacedError::PlacedError(const std::string& place, const std::string& functor, const std::string& cause, Kind kind,
                         int code)
    : Error(concat(place, place.empty() ? "" : ": ", functor, functor.empty() ? "" : ": ", cause), kind, code) {
  placeEnd_ = place.size();
  causeStart_ = place.size() + (place.empty() ? 0 : 2) + functor.size() + (functor.empty() ? 0 : 2);
}

PlacedError::PlacedError(const Error& error, const std::string& more) : Error(error) {
  std::runtime_error::operator=(std::runtime_error(error.what() + more));
}

void rethrowAt(const std::string& place, const std::string& functor) {
  try {
    throw;
  } catch (const PlacedError&) {
    throw;
  } catch (...) {
    const auto [error, first] = CaughtFailure();
    const bool cancelled = error.kind() == Error::Kind::Cancelled;
    throw Nesting(
        PlacedError(cancelled ? "" : place, cancelled ? "" : functor, error.what(), error.kind(), error.code()), first);
  }
}

void rethrowFrom(const std::string& call) {
  const auto [error, first] = CaughtFailure();
  throw Nesting(Error(concat(call, ": ", error.what()), error.kind(), error.code()), first);
}

void rethrowInStep(unsigned step) {
  try {
    throw;
  } catch (const Error& error) {
    const std::string place = error.place();
    const std::string cause = error.cause();
    const std::string rest = error.what() + (place.empty() ? 0 : place.size() + 2);
    if (step == 0 || error.kind() == Error::Kind::Cancelled || rest.starts_with("step ")) throw;
    const std::string before = concat("step ", step, ": ", rest.substr(0, rest.size() - cause.size()));
    const auto* nesting = dynamic_cast<const std::nested_exception*>(&error);
    throw Nesting(PlacedError(place, before.substr(0, before.size() - 2), cause, error.kind(), error.code()),
                  nesting != nullptr ? *nesting : std::nested_exception());
  }
}

void rethrowWith(const Error& error, const std::string& more) {
  const auto* nesting = dynamic_cast<const std::nested_exception*>(&error);
  throw Nesting(PlacedError(error, more), nesting != nullptr ? *nesting : std::nested_exception());
}

}  // namespace mapfold
