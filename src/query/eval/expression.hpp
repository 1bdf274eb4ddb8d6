#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/arena.hpp"
#include "mapfold/document.hpp"
#include "value/batch.hpp"
#include "value/path.hpp"

namespace mapfold {

class RowSelector;

/// What is known of a path that must occur somewhere.
enum class Sighting : uint8_t { Untried, Absent, Found };

/// What an expression can see. Its result lives as long as all three.
struct Scope {
  const Document& document;
  Arena& arena;
  Value* variables;
  Sighting* sightings = nullptr;
  RowSelector* inner = nullptr;  ///< For the calls that run loops of their own.
};

/// A scope for each of up to `Batch::kMostRows` rows.
struct ScopeTable {
  const Batch& batch;
  const Batch::Row* sources;  ///< For each row, its document's row in the batch.
  Arena& arena;
  Value* variables;
  size_t stride;  ///< From one row's variables to the next's.
  Sighting* sightings = nullptr;
  RowSelector* inner = nullptr;
};

/// Where the result of each row goes.
struct ResultColumn {
  Value* first;
  size_t stride = 1;

  Value& operator[](size_t row) const { return first[row * stride]; }
};

/// Some rows of a table, in rising order.
class RowList {
 public:
  void add(Batch::Row row) { rows_[count_++] = row; }
  /// With no branch.
  void addIf(bool wanted, Batch::Row row) {
    rows_[count_] = row;
    count_ += wanted ? 1 : 0;
  }
  void clear() { count_ = 0; }
  Batch::Rows rows() const { return {rows_.data(), count_}; }

 private:
  std::array<Batch::Row, Batch::kMostRows> rows_{};
  size_t count_ = 0;
};

using Operands = std::span<const Value>;

/// The one evaluator, for functor arguments and for `$expr`. It is immutable, so workers share it.
struct Expression {
  /// Chooses which operands to evaluate.
  using Form = Value (*)(const Expression& self, const Scope& scope);
  /// The same for several rows, of which there is at least one.
  using BatchForm = void (*)(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results);
  /// Takes the values of all operands.
  using Function = Value (*)(Operands operands, Arena& arena);

  static Expression ofConstant(Value value);
  static Expression ofVariable(size_t variable);
  /// Missing elements become null.
  static Expression ofArray(std::vector<Expression> elements);
  /// The names must differ from each other.
  static Expression ofObject(std::vector<std::string> names, std::vector<Expression> values, bool dropMissing);
  /// `coalesce` and `$ifNull`: the first operand that is not null, or else the last.
  static Expression ofFirstNotNull(std::vector<Expression> operands);
  /// The function's errors get `label` in front.
  static Expression ofCall(std::string label, Function function, std::vector<Expression> operands,
                           size_t nullStops = 0);

  Value operator()(const Scope& scope) const { return form(*this, scope); }
  void fill(const ScopeTable& table, Batch::Rows rows, ResultColumn results) const {
    if (!rows.empty()) batchForm(*this, table, rows, results);
  }
  /// The results lie in the table or its arena, at the numbers of their rows.
  ValueColumn column(const ScopeTable& table, Batch::Rows rows) const;
  /// Evaluates as many of its operands as there is room for.
  void operandValues(const Scope& scope, std::span<Value> values) const;
  void operandColumns(const ScopeTable& table, Batch::Rows rows, std::span<ValueColumn> columns) const;
  bool isConstant() const;
  /// Itself, or its value if all operands are constant.
  Expression folded() &&;
  /// Throws the error again with `label` in front.
  [[noreturn]] void blame(const Error& error) const;
  template <class T>
  const T& detailAs() const {
    return *static_cast<const T*>(detail.get());
  }

  /// The default batch form.
  static void rowByRow(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results);

  Form form = nullptr;
  BatchForm batchForm = rowByRow;
  std::vector<Expression> operands{};
  std::string label{};

  // Each form uses what it needs of these.
  Function function = nullptr;
  size_t nullStops = 0;  ///< If one of this many first operands is null, the later ones are null and not evaluated.
  size_t variable = 0;
  OwnedValue constant{};
  std::vector<std::string> names{};
  std::vector<PathStep> path{};
  std::shared_ptr<const void> detail{};  ///< What was prepared for the form, such as a pattern or a time zone.
};

/// The milliseconds since 1970 of a date, a timestamp or an ObjectId.
std::optional<int64_t> momentOf(Value value);

inline Value nullIfMissing(Value value) { return value.exists() ? value : nullptr; }

inline bool isTrue(Value value) { return value.type() == Type::Bool && value.bits() != 0; }

/// An optional parameter that was not given. That differs from one whose value is missing, which mostly gives null.
inline Value omitted() { return Value::fromBits(Type::Missing, 1); }
inline bool isOmitted(Value value) { return !value.exists() && value.bits() == 1; }

/// Throws if a result of that many bytes would be larger than a document may be.
void checkResultSize(size_t bytes);

}  // namespace mapfold
