#pragma once

#include <string>

#include "mapfold/error.hpp"

namespace mapfold {

/// MongoDB's numbers for the causes that are told apart.
enum class Code {
  BadValue = 2,
  FailedToParse = 9,
  Unauthorized = 13,
  TypeMismatch = 14,
  ProtocolError = 17,
  AuthenticationFailed = 18,
  IllegalOperation = 20,
  InvalidBson = 22,
  NamespaceNotFound = 26,
  PathNotViable = 28,
  ConflictingUpdateOperators = 40,
  CursorNotFound = 43,
  NamespaceExists = 48,
  DollarPrefixedFieldName = 52,
  InvalidIdField = 53,
  NotSingleValueField = 54,
  EmptyFieldName = 56,
  CommandNotFound = 59,
  ImmutableField = 66,
  InvalidOptions = 72,
  InvalidNamespace = 73,
  IndexKeySpecsConflict = 86,
  OperationFailed = 96,
  CommandNotSupported = 115,
  JsInterpreterFailure = 139,
  ExceededMemoryLimit = 146,
  QueryFeatureNotAllowed = 224,
  /// Only for a number of CSV that may be a version.
  ConversionFailure = 241,
  MechanismUnavailable = 334,
  BsonObjectTooLarge = 10334,
  DuplicateKey = 11000,
  MissingField = 40414,
  UnknownField = 40415,
};

/// For a command that is wrong in itself.
inline Error refusal(Code code, const std::string& message) { return Error::usage(message, static_cast<int>(code)); }
/// For one that the data does not allow.
inline Error failure(Code code, const std::string& message) {
  return Error(message, Error::Kind::Job, static_cast<int>(code));
}
/// For a value of a type that the job does not expect, or text that spells another type. In CSV, the cell that decided
/// the column's type is then added.
inline Error typeError(const std::string& message) { return failure(Code::TypeMismatch, message); }
inline bool hasCode(const Error& error, Code code) { return error.code() == static_cast<int>(code); }

}  // namespace mapfold
