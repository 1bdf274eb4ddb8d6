#include "python/values.hpp"

#include <datetime.h>

#include <algorithm>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "value/json/extended_json.hpp"
#include "value/json/json_writer.hpp"
#include "value/limits.hpp"
#include "value/number/decimal.hpp"
#include "value/time/dates.hpp"
#include "value/values.hpp"

namespace mapfold::python {
namespace {

constexpr uint8_t kUuid = 4;

py::object decoded(std::string_view text, const char* errors = nullptr) {
  return checked(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), errors));
}

/// Imports a module only when a value needs it, since most jobs need none.
py::object imported(const char* module, const char* name) {
  PyObject* known = PyDict_GetItemString(PyImport_GetModuleDict(), module);
  return known != nullptr && py::hasattr(known, name) ? py::getattr(known, name)
                                                      : py::getattr(py::module_::import(module), name);
}

}  // namespace

py::str messageOf(std::string_view text) { return decoded(text, "backslashreplace"); }

void importDates() {
  PyDateTime_IMPORT;
  if (PyDateTimeAPI == nullptr) throw py::error_already_set();
}

inline py::handle ToPython::nameOf(std::string_view bytes) {
  size_t hash = 0;
  for (const char c : bytes) hash = hash * 31 + static_cast<uint8_t>(c);
  Name& name = names_[hash % names_.size()];
  if (!name.text || name.bytes != bytes) name = {std::string(bytes), decoded(bytes)};
  return name.text;
}

py::object ToPython::operator()(Value value) {
  if (value.isString()) return decoded(value.bytes());
  if (value.isInteger()) return checked(PyLong_FromLongLong(value.bits()));
  if (value.type() == Type::Double) return checked(PyFloat_FromDouble(value.asDouble()));
  if (value.isNull()) return py::none();
  if (value.type() == Type::Bool) return py::bool_(value.asBool());
  if (value.isArray()) return listOf(value.elements());
  if (!value.isObject()) return convertOther(value);
  py::object dict = checked(PyDict_New());
  for (const Field& field : value.fields()) {
    const py::object inner = (*this)(field.value);
    if (PyDict_SetItem(dict.ptr(), nameOf(field.name).ptr(), inner.ptr()) != 0) throw py::error_already_set();
  }
  return dict;
}

namespace {

/// About what CPython takes for it, with its place in a list or a dict.
uint64_t bytesInPython(Value value) {
  uint64_t bytes = value.size() == 0 ? 40 : 64 + value.size();
  if (value.isArray()) {
    for (const Value element : value.elements()) bytes += bytesInPython(element);
  } else if (value.isObject()) {
    bytes += 120;
    for (const Field& field : value.fields()) bytes += 24 + bytesInPython(field.value);
  }
  return bytes;
}

}  // namespace

py::object ToPython::listOf(const Values& values) {
  uint64_t bytes = 0;
  if (!values.fitsInMemory()) {
    for (const Value value : values) bytes += bytesInPython(value);
  }
  if (bytes <= memory / 2) return listOf<Values>(values);
  throw Error(concat("the list of its ", values.size(), " values would take about ", (bytes >> 20) + 1, " MiB: give ",
                     option("Execution::memory", concat('\'', 2 * ((bytes >> 20) + 1), "M'")),
                     ", or a reducer that needs no list, such as \"sum\""));
}

py::object ToPython::dateOf(Value date) const {
  if (date.dateNanos() % 1000 != 0) {
    throw Error(concat("a datetime has microseconds, unlike ", formatIsoDate(date.bits(), 0, date.dateNanos()),
                       R"(: cut it with bucket(X, "1ms") in )", option("Options::select"), ", or read it as Arrow"));
  }
  const int64_t offset = zone_.offsetAt(date.bits());
  const CivilTime time = toCivil(zone_.toLocal(date.bits()));
  if (time.year < 1 || time.year > 9999) return {};
  const py::object zone =
      offset == 0
          ? py::reinterpret_borrow<py::object>(PyDateTime_TimeZone_UTC)
          : checked(PyTimeZone_FromOffset(checked(PyDelta_FromDSU(0, static_cast<int>(offset / 1000), 0)).ptr()));
  return checked(PyDateTimeAPI->DateTime_FromDateAndTime(
      static_cast<int>(time.year), time.month, time.day, time.hour, time.minute, time.second,
      time.millisecond * 1000 + static_cast<int>(date.dateNanos() / 1000), zone.ptr(), PyDateTimeAPI->DateTimeType));
}

py::object ToPython::convertOther(Value value) {
  if (value.type() == Type::Date) {
    if (py::object date = dateOf(value)) return date;
  } else if (value.type() == Type::Decimal) {
    const Decimal number = Decimal::of(value);
    const py::str digits(number.toString());
    return number.isLargeInteger() ? py::object(py::int_(digits)) : imported("decimal", "Decimal")(digits);
  } else if (value.type() == Type::Binary) {
    py::bytes bytes(value.bytes().data(), value.size());
    if (value.binarySubtype() == 0) return bytes;
    if (value.binarySubtype() == kUuid && value.size() == 16) return imported("uuid", "UUID")(py::none(), bytes);
  } else if (value.type() == Type::ObjectId) {
    const std::string hex = toHex(value.bytes());
    const Field wrapper("$oid", hex);
    return (*this)(Value::objectOf({&wrapper, 1}));
  }
  return imported("json", "loads")(value.toString());
}

inline std::string_view FromPython::textOf(py::handle text) {
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (bytes == nullptr) throw py::error_already_set();
  return size == 0 ? "" : arena_.copy({bytes, static_cast<size_t>(size)});
}

Value FromPython::operator()(py::handle object, int depth) {
  PyObject* raw = object.ptr();
  if (PyUnicode_Check(raw)) return textOf(object);
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) {
    int overflow = 0;
    const int64_t number = PyLong_AsLongLongAndOverflow(raw, &overflow);
    return overflow == 0 ? number : decimalOf(checked(PyNumber_ToBase(raw, 10)));
  }
  if (raw == Py_None) return nullptr;
  if (PyFloat_Check(raw)) return PyFloat_AS_DOUBLE(raw);
  if (depth >= kMaxNesting) throw Error(concat("nesting is deeper than the limit of ", kMaxNesting));
  if (PyDict_CheckExact(raw)) return objectOf(object, depth);
  if (PyList_Check(raw) || PyTuple_Check(raw)) return Value::arrayOf(elementsOf(object, depth));
  return convertOther(object, depth);
}

// To convert a part may run Python, which may change the container. So these two hold each part, and trust no size.

Value FromPython::objectOf(py::handle mapping, int depth) {
  const std::span<Field> fields = arena_.allocateArray<Field>(static_cast<size_t>(PyDict_GET_SIZE(mapping.ptr())));
  PyObject* key = nullptr;
  PyObject* inner = nullptr;
  size_t count = 0;
  for (Py_ssize_t at = 0; count < fields.size() && PyDict_Next(mapping.ptr(), &at, &key, &inner) != 0;) {
    if (!PyUnicode_Check(key)) {
      throw Error(concat("a field's name is a str, unlike ", shortened(py::repr(key).cast<std::string>()),
                         ": convert it, or give a list of pairs"));
    }
    fields[count++] = {textOf(key), (*this)(py::reinterpret_borrow<py::object>(inner), depth + 1)};
  }
  const std::span<const Field> all = fields.first(count);
  return (mayBeWrapper(all) ? readWrapper(all, arena_) : std::nullopt).value_or(Value::objectOf(all));
}

std::span<Value> FromPython::elementsOf(py::handle sequence, int depth) {
  const py::object tuple = checked(PySequence_Tuple(sequence.ptr()));
  const std::span<Value> elements = arena_.allocateArray<Value>(static_cast<size_t>(PyTuple_GET_SIZE(tuple.ptr())));
  for (size_t i = 0; i < elements.size(); ++i) elements[i] = (*this)(PyTuple_GET_ITEM(tuple.ptr(), i), depth + 1);
  return elements;
}

Value FromPython::decimalOf(py::handle number) {
  const std::string_view digits = textOf(py::str(number));
  if (const auto exact = Decimal::parse(digits)) return exact->toValue(arena_);
  throw Error(concat("a number has ", Decimal::kDigits, " digits at most, unlike ", shortened(digits),
                     ": round it, or give it as text"));
}

Value FromPython::dateOf(py::handle date) {
  PyObject* raw = date.ptr();
  const int64_t midnight =
      daysSince1970(PyDateTime_GET_YEAR(raw), PyDateTime_GET_MONTH(raw), PyDateTime_GET_DAY(raw)).value() *
      kMillisPerDay;
  if (!PyDateTime_Check(raw)) return Value::date(zone_.toUtc(midnight));
  // The subclasses of pandas have nanoseconds, and a gap that does not equal itself.
  const bool isPlain = PyDateTime_CheckExact(raw);
  if (!isPlain && checked(PyObject_RichCompare(raw, raw, Py_NE)).cast<bool>()) return nullptr;
  const int64_t minutes = PyDateTime_DATE_GET_HOUR(raw) * 60 + PyDateTime_DATE_GET_MINUTE(raw);
  int64_t micros = (midnight / 1000 + minutes * 60 + PyDateTime_DATE_GET_SECOND(raw)) * 1'000'000 +
                   PyDateTime_DATE_GET_MICROSECOND(raw);
  const py::object offset = date.attr("utcoffset")();
  if (PyObject* delta = offset.ptr(); !offset.is_none()) {
    micros -= (int64_t{PyDateTime_DELTA_GET_DAYS(delta)} * 86'400 + PyDateTime_DELTA_GET_SECONDS(delta)) * 1'000'000 +
              PyDateTime_DELTA_GET_MICROSECONDS(delta);
  }
  const int64_t millis = floorDivide(micros, 1000);
  const uint32_t nanos = static_cast<uint32_t>(micros - millis * 1000) * 1000 +
                         (isPlain ? 0 : py::getattr(date, "nanosecond", py::int_(0)).cast<uint32_t>());
  sawExactDate_ = sawExactDate_ || nanos != 0;
  return Value::date(offset.is_none() ? zone_.toUtc(millis) : millis, nanos);
}

Value FromPython::convertOther(py::handle object, int depth) {
  const auto bytesOf = [this](py::handle bytes, uint8_t subtype) {
    const py::bytes copy = checked(PyBytes_FromObject(bytes.ptr()));
    return Value::fromBytes(Type::Binary, arena_.copy(std::string_view(copy)), subtype);
  };
  PyObject* raw = object.ptr();
  if (PyDate_Check(raw)) return dateOf(object);
  if (PyBytes_Check(raw) || PyByteArray_Check(raw)) return bytesOf(object, 0);
  if (PyAnySet_Check(raw)) {
    const std::span<Value> elements = elementsOf(object, depth);
    std::ranges::sort(elements, [](Value left, Value right) { return compare(left, right) < 0; });
    return Value::arrayOf(elements);
  }
  if (py::isinstance(object, imported("decimal", "Decimal"))) return decimalOf(object);
  if (py::isinstance(object, imported("collections.abc", "Mapping")))
    return objectOf(py::dict(object.attr("items")()), depth);
  if (py::isinstance(object, imported("uuid", "UUID"))) return bytesOf(object.attr("bytes"), kUuid);
  if (py::isinstance(object, imported("re", "Pattern")) && PyUnicode_Check(object.attr("pattern").ptr())) {
    std::string options;
    for (const char* flag : {"I", "M", "S", "X"}) {
      if (py::bool_(py::getattr(object, "flags") & imported("re", flag))) options += static_cast<char>(*flag | 0x20);
    }
    return makeRegex(textOf(object.attr("pattern")), options, arena_);
  }
  // NumPy's numbers, booleans and text, alone or in arrays. Its times would turn into bare numbers.
  const py::object kind = py::getattr(py::getattr(object, "dtype", py::none()), "kind", py::none());
  if (PyUnicode_Check(kind.ptr()) && py::str("biufU").contains(kind) && py::hasattr(object, "tolist"))
    return (*this)(object.attr("tolist")(), depth + 1);
  throw Error(concat("a document cannot hold a ", Py_TYPE(raw)->tp_name,
                     ": convert it to a dict, list, str, number or datetime"));
}

std::string optionText(py::handle object, const TimeZone& zone) {
  FromPython read(zone);
  Buffer text;
  appendJson(text, read(object), JsonStyle::Exact);
  return std::string(text.view());
}

}  // namespace mapfold::python
