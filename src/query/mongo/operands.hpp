#pragma once

#include <string_view>

#include "value/path.hpp"
#include "value/values.hpp"

/// Checks of what a stage is given. Each failure is a usage error, and the caller names the stage.
namespace mapfold {

/// "WHAT must be WANTED, not ..."
Error wrongValue(std::string_view what, std::string_view wanted, Value found);

Value expectObject(std::string_view what, Value value);
/// An object with no fields but `names`, which has spaces between them. The first `required` must be there.
void expectFields(Value object, std::string_view names, size_t required);
/// The one field of an object such as `{$sum: 1}`.
Field onlyField(std::string_view what, std::string_view example, Value object);

/// Text that is not empty.
std::string_view textOf(std::string_view what, Value value);
int64_t wholeOf(std::string_view what, Value value, int64_t least = INT64_MIN);
/// A path with no `$` in front.
Path pathOf(std::string_view what, Value value);
/// A name for a new field, with no dot.
void checkPlainName(std::string_view name);

/// `{$op: ...}`, as against an object of fields.
inline bool isOperation(Value value) {
  return value.isObject() && value.size() != 0 && value.fields()[0].name.starts_with('$');
}
/// In a query: `{$gt: 1}`, as against a value to compare with, which may be a DBRef.
inline bool holdsOperators(Value value) {
  return isOperation(value) && !(value["$ref"].exists() && value["$id"].exists());
}

/// Call it in a catch block. Throws the error again with `label` in front.
[[noreturn]] void blame(std::string_view label);

/// Throws a usage error for a name of that path that is empty or starts with `$`.
void checkFieldName(std::string_view name, std::string_view path);
/// The steps of a path in a sort or an expression, where a name that is empty or starts with `$` is a usage error.
std::vector<PathStep> splitFieldPath(std::string_view path);

}  // namespace mapfold
