#pragma once

#include "query/mongo/operators.hpp"

/// The parts of `$expr` that steer evaluation, each an `Expression::Form`, and their helpers. expr.cpp lays out their
/// operands as described here.
namespace mapfold::forms {

Value documentPath(const Expression& self, const Scope& scope);
void documentPaths(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results);
Value variablePath(const Expression& self, const Scope& scope);
Value outerVariablePath(const Expression& self, const Scope& scope);

/// The values of the variables, and then the body.
Value let(const Expression& self, const Scope& scope);
void letForRows(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results);

/// The input and the body.
Value mapElements(const Expression& self, const Scope& scope);
/// The input, the test, and a call of `filterLimit`.
Value filterElements(const Expression& self, const Scope& scope);
Value filterLimit(Operands operands, Arena& arena);
/// The input, the initial value and the body.
Value reduceElements(const Expression& self, const Scope& scope);

/// An empty path is the element itself.
struct SortKey {
  Path path;
  bool descending;
};
/// The input. `self.detail` is a vector of `SortKey`.
Value sortElements(const Expression& self, const Scope& scope);

/// The array of arguments. `self.detail` is an `ExprFunction`.
Value callOutside(const Expression& self, const Scope& scope);

/// No operands. `self.detail` is its `Draws`.
Value draw(const Expression& self, const Scope& scope);

/// The document, and the verdict on the object in the variable.
Value redact(const Expression& self, const Scope& scope);

/// The name and the object.
Value getField(Operands operands, Arena& arena);

}  // namespace mapfold::forms
