#pragma once

#include "mapfold/error.hpp"
#include "python/values.hpp"

namespace mapfold::python {

/// What Python raised, on its way through the library. It needs the GIL only while it is made.
struct Raised : Error {
  explicit Raised(const py::error_already_set& error);

  py::error_already_set original;
};

/// For the library's calls into Python.
template <class Work>
auto callingPython(const Work& work) {
  try {
    return work();
  } catch (const py::error_already_set& error) {
    throw Raised(error);
  }
}

/// Adds the class `Error`, which the library's errors turn into.
void addErrorClass(py::module_& module);

}  // namespace mapfold::python
