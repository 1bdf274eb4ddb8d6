#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/arena.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

using FieldNames = std::vector<std::string_view>;

/// What an operator of an update does to the value at one path.
struct Modifier {
  enum class IfMissing {
    Create,
    Pass,
    PassIfViable,  ///< But a path through a value that can have no such field is an error.
  };

  /// Takes a missing value for a field that is to be created, and gives one to remove it.
  std::function<Value(Value old, Arena& arena)> change;
  IfMissing ifMissing = IfMissing::Create;
};

/// Throws unless updates have such an operator.
void checkUpdateOperator(std::string_view name);
/// For any but `$rename`. The operand must outlive the result.
Modifier compileModifier(std::string_view name, Value operand);

}  // namespace mapfold
