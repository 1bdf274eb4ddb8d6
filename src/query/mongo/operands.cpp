#include "query/mongo/operands.hpp"

#include "query/mongo/operators.hpp"

namespace mapfold {

Error wrongValue(std::string_view what, std::string_view wanted, Value found) {
  return Error::usage(concat(what, " must be ", wanted, ", not ", describe(found)));
}

Value expectObject(std::string_view what, Value value) {
  if (!value.isObject()) throw wrongValue(what, "an object", value);
  return value;
}

void expectFields(Value object, std::string_view names, size_t required) {
  if (!object.isObject()) throw wrongValue("it", concat("an object with the fields ", names), object);
  for (const Field& field : object.fields()) {
    if (isListed(field.name, names)) continue;
    const std::string nearest = suggestion(field.name, names);
    throw Error::usage(concat("there is no option ", printable(shortened(field.name)),
                              nearest.empty() ? concat("; it takes ", names) : nearest));
  }
  const std::vector<std::string_view> all = split(names, ' ');
  for (const std::string_view name : std::span(all).first(required)) {
    if (!object[name].exists()) throw Error::usage(concat("it needs the field ", name));
  }
}

Field onlyField(std::string_view what, std::string_view example, Value object) {
  if (!object.isObject() || object.size() != 1) throw wrongValue(what, example, object);
  return object.fields()[0];
}

std::string_view textOf(std::string_view what, Value value) {
  if (!value.isString() || value.size() == 0) throw wrongValue(what, "text that is not empty", value);
  return value.bytes();
}

int64_t wholeOf(std::string_view what, Value value, int64_t least) {
  const std::optional<int64_t> whole = exactInt(value);
  if (whole && *whole >= least) return *whole;
  throw wrongValue(what, concat("a whole number", least == INT64_MIN ? "" : concat(" from ", least, " up")), value);
}

Path pathOf(std::string_view what, Value value) {
  constexpr size_t kMostSteps = 200;
  Path path = splitFieldPath(textOf(what, value));
  if (path.size() > kMostSteps) throw Error::usage(concat("a path has ", kMostSteps, " steps at most"));
  return path;
}

void checkPlainName(std::string_view name) {
  if (splitFieldPath(name).size() != 1) throw wrongValue("a new field's name", "one with no dot", name);
}

void blame(std::string_view label) {
  try {
    throw;
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Cancelled) throw;
    throw Error(concat(label, ": ", error.what()), error.kind(), error.code());
  }
}

void checkFieldName(std::string_view name, std::string_view path) {
  if (name.empty() || (name.starts_with('$') && !isListed(name, "$id $ref $db"))) {
    throw Error::usage(
        concat("the path \"", printable(shortened(path)), "\" has a name that is empty or starts with $"));
  }
}

std::vector<PathStep> splitFieldPath(std::string_view path) {
  std::vector<PathStep> steps = splitPath(path);
  for (const PathStep& step : steps) checkFieldName(step.name.text(), path);
  return steps;
}

}  // namespace mapfold
