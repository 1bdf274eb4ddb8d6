#pragma once

#include <pybind11/pybind11.h>

#include <array>
#include <string>

#include "base/arena.hpp"
#include "mapfold/values.hpp"
#include "value/time/time_zone.hpp"

/// Values as Python's objects, and back. All of it needs the GIL, destruction too.
namespace mapfold::python {

namespace py = pybind11;

/// Takes over a new reference, or throws the error that its absence stands for.
inline py::object checked(PyObject* made) {
  if (made == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(made);
}

/// For messages, whose bytes may be no UTF-8.
py::str messageOf(std::string_view text);

/// Once, before any of the below.
void importDates();

class ToPython {
 public:
  /// Dates get the zone's offset.
  explicit ToPython(TimeZone zone) : zone_(std::move(zone)) {}

  /// A type that Python lacks becomes its Extended JSON.
  py::object operator()(Value value);
  /// `values` is a sized range.
  py::object listOf(const auto& values) {
    py::object list = checked(PyList_New(static_cast<Py_ssize_t>(values.size())));
    Py_ssize_t index = 0;
    for (const Value value : values) PyList_SET_ITEM(list.ptr(), index++, (*this)(value).release().ptr());
    return list;
  }
  /// Throws if that list would take more than half of `memory`.
  py::object listOf(const Values& values);

  uint64_t memory = UINT64_MAX;

 private:
  struct Name {
    std::string bytes;
    py::object text;
  };

  py::handle nameOf(std::string_view bytes);
  py::object dateOf(Value date) const;
  py::object convertOther(Value value);

  TimeZone zone_;
  /// Documents repeat their names, and a `str` keeps its hash.
  std::array<Name, 1024> names_;
};

class FromPython {
 public:
  /// The zone is that of dates and of naive datetimes.
  explicit FromPython(TimeZone zone) : zone_(std::move(zone)) {}

  /// It lasts until `reset`.
  Value operator()(py::handle object, int depth = 0);
  void reset() { arena_.reset(); }
  /// Some datetime had microseconds.
  bool sawExactDate() const { return sawExactDate_; }

 private:
  std::string_view textOf(py::handle text);
  Value objectOf(py::handle mapping, int depth);
  std::span<Value> elementsOf(py::handle sequence, int depth);
  Value decimalOf(py::handle number);
  Value dateOf(py::handle date);
  Value convertOther(py::handle object, int depth);

  TimeZone zone_;
  Arena arena_;
  bool sawExactDate_ = false;
};

/// As an option's text, from which every type is read back.
std::string optionText(py::handle object, const TimeZone& zone);

}  // namespace mapfold::python
