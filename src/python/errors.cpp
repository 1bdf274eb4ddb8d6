#include "python/errors.hpp"

#include <array>
#include <optional>

#include "base/text.hpp"

namespace mapfold::python {
namespace {

py::handle errorClass;

/// As the last line of a traceback.
std::string summaryOf(const py::error_already_set& error) {
  const auto text = py::str(error.value()).attr("encode")("utf-8", "backslashreplace").cast<std::string>();
  return concat(error.type().attr("__name__").cast<std::string>(), text.empty() ? "" : ": ", text);
}

std::optional<py::error_already_set> originOf(const Error& error) {
  if (const auto* raised = dynamic_cast<const Raised*>(&error)) return raised->original;
  const auto* nesting = dynamic_cast<const std::nested_exception*>(&error);
  try {
    if (nesting != nullptr && nesting->nested_ptr() != nullptr) nesting->rethrow_nested();
  } catch (const Error& inner) {
    return originOf(inner);
  } catch (...) {
  }
  return std::nullopt;
}

void raiseInPython(const Error& error) {
  const std::optional<py::error_already_set> origin = originOf(error);
  if (origin && !origin->matches(PyExc_Exception))  // KeyboardInterrupt or SystemExit
    return PyErr_Restore(origin->type().inc_ref().ptr(), origin->value().inc_ref().ptr(),
                         origin->trace().inc_ref().ptr());
  const py::object raised = errorClass(messageOf(error.what()));
  raised.attr("kind") = std::array{"job", "usage", "cancelled"}[static_cast<size_t>(error.kind())];
  raised.attr("code") = error.code();
  raised.attr("place") = messageOf(error.place());
  raised.attr("cause") = messageOf(error.cause());
  if (origin) raised.attr("__cause__") = origin->value();
  PyErr_SetObject(errorClass.ptr(), raised.ptr());
}

}  // namespace

Raised::Raised(const py::error_already_set& error) : Error(summaryOf(error)), original(error) {
  if (error.trace()) PyException_SetTraceback(error.value().ptr(), error.trace().ptr());
}

void addErrorClass(py::module_& module) {
  using namespace py::literals;
  constexpr const char* kHelp =
      "A job failed, or was asked for wrongly.\n\n"
      "`kind` is \"job\", \"usage\" or \"cancelled\", and `code` MongoDB's number. `place` is \"file:line\" or a key,\n"
      "if known, and `cause` the text without it. What a functor raised is `__cause__`.";
  const py::dict members("kind"_a = "usage", "code"_a = Error::usage("").code(), "place"_a = "", "cause"_a = "");
  errorClass = checked(PyErr_NewExceptionWithDoc("mapfold.Error", kHelp, nullptr, members.ptr())).release();
  module.attr("Error") = errorClass;
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Error& error) {
      raiseInPython(error);
    }
  });
}

}  // namespace mapfold::python
