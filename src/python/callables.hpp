#pragma once

#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "mapfold/registry.hpp"
#include "python/values.hpp"

namespace mapfold::python {

/// One job's Python functions, as functors. They may keep state, so they run in order, on the calling thread.
class Callables {
 public:
  /// "map", "reduce" or "finalize", the name to register, and the function.
  using Entry = std::tuple<std::string, std::string, py::object>;

  Callables(std::vector<Entry> entries, const TimeZone& zone)
      : entries_(std::move(entries)), toPython_(zone), fromPython_(zone) {}

  bool empty() const { return entries_.empty(); }
  /// The job's limit, which bounds a reducer's list.
  void limitMemory(uint64_t bytes) { toPython_.memory = bytes; }
  /// It needs no GIL, and must outlive the registry's jobs.
  void addTo(Registry& registry);

 private:
  class MapCaller;
  class KeyCaller;

  /// To take the GIL from a busy thread costs milliseconds, so functors keep it over many calls, and share it.
  std::shared_ptr<py::gil_scoped_acquire> holdGil();

  const std::vector<Entry> entries_;
  ToPython toPython_;
  FromPython fromPython_;
  std::weak_ptr<py::gil_scoped_acquire> gil_;
};

}  // namespace mapfold::python
