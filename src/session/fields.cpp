#include "session/fields.hpp"

#include <algorithm>
#include <vector>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "value/values.hpp"

namespace mapfold {

bool isPlainCollation(Value collation) { return collation.size() == 0 || collation["locale"] == "simple"; }

void checkCollation(const Fields& fields) {
  if (!isPlainCollation(fields.object("collation")))
    throw Error::usage("collation is not supported: text compares by its bytes");
}

Fields::Fields(Value object, std::string_view title) : object_(object), title_(title) {
  if (!object.isObject())
    throw refusal(Code::TypeMismatch, concat(title, " must be an object, not ", describe(object)));
}

const Fields& Fields::allow(std::initializer_list<std::string_view> lists) const {
  for (const Field& field : object_.fields()) {
    if (std::ranges::any_of(lists, [&](std::string_view list) { return isListed(field.name, list); })) continue;
    throw refusal(Code::UnknownField, concat(title_, " has no field ", printable(shortened(field.name)),
                                             suggestion(field.name, *lists.begin())));
  }
  return *this;
}

void Fields::refuse(std::string_view name, std::string_view wanted) const {
  throw refusal(Code::TypeMismatch, concat(title_, name == title_ ? " takes " : concat("'s ", name, " must be "),
                                           wanted, ", not ", describe(object_[name])));
}

Value Fields::required(std::string_view name) const {
  if (object_[name].isNull()) throw refusal(Code::MissingField, concat(title_, " needs ", name));
  return object_[name];
}

std::string Fields::text(std::string_view name) const {
  if (!required(name).isString()) refuse(name, "a string");
  return std::string(object_[name].bytes());
}

std::span<const Value> Fields::list(std::string_view name) const {
  if (!required(name).isArray()) refuse(name, "an array");
  return object_[name].elements();
}

Value Fields::object(std::string_view name) const {
  const Value value = object_[name];
  if (value.isNull()) return {};
  if (!value.isObject()) refuse(name, "an object");
  return value;
}

bool Fields::flag(std::string_view name, bool absent) const {
  const Value value = object_[name];
  if (value.isNull()) return absent;
  if (value.isNumber()) return value != 0;
  if (value.type() != Type::Bool) refuse(name, "true or false");
  return value.asBool();
}

int64_t Fields::integer(std::string_view name, int64_t absent) const {
  if (object_[name].isNull()) return absent;
  const auto number = exactInt(object_[name]);
  if (!number) refuse(name, "a whole number");
  return *number;
}

uint64_t Fields::count(std::string_view name, uint64_t absent) const {
  if (object_[name].isNull()) return absent;
  const int64_t number = integer(name);
  if (number < 0) throw refusal(Code::BadValue, concat(title_, "'s ", name, " must not be negative"));
  return static_cast<uint64_t>(number);
}

}  // namespace mapfold
