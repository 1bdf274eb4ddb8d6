#include "python/callables.hpp"

#include "base/text.hpp"
#include "functors/parts.hpp"
#include "python/errors.hpp"

namespace mapfold::python {

class Callables::MapCaller final : public Mapper {
 public:
  MapCaller(Callables& job, py::handle function) : job_(job), function_(function) {}

  void mapBatch(const Documents& documents, Emitter& emit) override {
    const auto gil = job_.holdGil();
    callingPython([&] { documents.forEach([&](const Document& document) { map(document, emit); }); });
  }

 private:
  void map(const Document& document, Emitter& emit) {
    const py::object pairs = checked(PyObject_CallOneArg(function_.ptr(), job_.toPython_(document).ptr()));
    if (pairs.is_none()) return;
    // A tuple could be one pair or several, and a dict would give its keys.
    if (PyTuple_Check(pairs.ptr()) || PyDict_Check(pairs.ptr())) refuse(pairs);
    const py::object iterator = py::reinterpret_steal<py::object>(PyObject_GetIter(pairs.ptr()));
    if (!iterator) {
      PyErr_Clear();
      refuse(pairs);
    }
    while (const auto pair = py::reinterpret_steal<py::object>(PyIter_Next(iterator.ptr()))) {
      if (!PyTuple_Check(pair.ptr()) || PyTuple_GET_SIZE(pair.ptr()) != 2) refuse(pair);
      job_.fromPython_.reset();
      const Value key = job_.fromPython_(PyTuple_GET_ITEM(pair.ptr(), 0));
      emit.emit(key, job_.fromPython_(PyTuple_GET_ITEM(pair.ptr(), 1)));
    }
    if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  }

  [[noreturn]] static void refuse(py::handle given) {
    throw Error(concat("it gave ", shortened(py::repr(given).cast<std::string>()),
                       ": write `yield key, value` for each pair, or `return [(key, value)]`"));
  }

  Callables& job_;
  py::handle function_;
};

/// A reducer or a finalizer. It keeps the GIL to its end: a serial reducer does not combine, so the input has been
/// read.
class Callables::KeyCaller {
 public:
  KeyCaller(Callables& job, py::handle function) : job_(job), function_(function) {}

  template <class Input>
  OwnedValue operator()(Value key, const Input& input) {
    if (gil_ == nullptr) gil_ = job_.holdGil();
    return callingPython([&] {
      const py::object first = job_.toPython_(key);
      const py::object second = convert(input);
      const py::object result =
          checked(PyObject_CallFunctionObjArgs(function_.ptr(), first.ptr(), second.ptr(), nullptr));
      job_.fromPython_.reset();
      return OwnedValue(job_.fromPython_(result));
    });
  }

 private:
  py::object convert(Value value) { return job_.toPython_(value); }
  py::object convert(const Values& values) { return job_.toPython_.listOf(values); }

  Callables& job_;
  py::handle function_;
  std::shared_ptr<py::gil_scoped_acquire> gil_;
};

std::shared_ptr<py::gil_scoped_acquire> Callables::holdGil() {
  auto gil = gil_.lock();
  if (gil == nullptr) gil_ = gil = std::make_shared<py::gil_scoped_acquire>();
  return gil;
}

void Callables::addTo(Registry& registry) {
  const auto serial = [](auto functor) {
    functor.serial = true;
    return functor;
  };
  for (const auto& [step, name, object] : entries_) {
    const py::handle function = object;
    if (step == "map") {
      Map map;
      changeParts(map).make = [this, function] { return std::make_unique<MapCaller>(*this, function); };
      registry.addMap(name, serial(map));
    } else if (step == "reduce") {
      registry.addReduce(name, serial(Reduce(KeyCaller(*this, function))));
    } else {
      registry.addFinalize(name, serial(Finalize(KeyCaller(*this, function))));
    }
  }
}

}  // namespace mapfold::python
