#pragma once

#include <string>

#include "mapfold/database.hpp"
#include "python/values.hpp"

namespace mapfold::python {

/// Results, or an input that is no file.
struct HeldDocuments {
  Collection collection;
  /// That of the job, in which dates are shown.
  std::string timezone{};
};

/// Adds it as the class `Documents`.
void addDocumentsClass(py::module_& module);

}  // namespace mapfold::python
