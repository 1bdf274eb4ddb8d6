#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "mapfold/session.hpp"

namespace mapfold {
namespace {

struct CodeName {
  int code;
  std::string_view name;
};

constexpr auto kNames = std::to_array<CodeName>({
    {1, "InternalError"},
    {2, "BadValue"},
    {9, "FailedToParse"},
    {13, "Unauthorized"},
    {14, "TypeMismatch"},
    {15, "Overflow"},
    {17, "ProtocolError"},
    {18, "AuthenticationFailed"},
    {20, "IllegalOperation"},
    {22, "InvalidBSON"},
    {26, "NamespaceNotFound"},
    {27, "IndexNotFound"},
    {28, "PathNotViable"},
    {40, "ConflictingUpdateOperators"},
    {43, "CursorNotFound"},
    {48, "NamespaceExists"},
    {50, "MaxTimeMSExpired"},
    {52, "DollarPrefixedFieldName"},
    {53, "InvalidIdField"},
    {54, "NotSingleValueField"},
    {56, "EmptyFieldName"},
    {59, "CommandNotFound"},
    {66, "ImmutableField"},
    {72, "InvalidOptions"},
    {73, "InvalidNamespace"},
    {86, "IndexKeySpecsConflict"},
    {96, "OperationFailed"},
    {115, "CommandNotSupported"},
    {139, "JSInterpreterFailure"},
    {146, "ExceededMemoryLimit"},
    {224, "QueryFeatureNotAllowed"},
    {241, "ConversionFailure"},
    {334, "MechanismUnavailable"},
    {10334, "BSONObjectTooLarge"},
    {11000, "DuplicateKey"},
    {11601, "Interrupted"},
    {40414, "IDLFailedToParse"},
    {40415, "IDLUnknownField"},
});

}  // namespace

OwnedValue errorReply(const Error& error) {
  const auto* known = std::ranges::find(kNames, error.code(), &CodeName::code);
  const std::string name = known != kNames.end() ? std::string(known->name) : concat("Location", error.code());
  const std::string message = isUtf8(error.what()) ? error.what() : printable(error.what());
  return object({{"ok", 0.0}, {"errmsg", message}, {"code", error.code()}, {"codeName", name}});
}

}  // namespace mapfold
