#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "query/eval/expression.hpp"
#include "query/language/syntax.hpp"
#include "value/batch.hpp"
#include "value/time/time_zone.hpp"

namespace mapfold {

class Interrupt;
struct SelectionPlan;

/// Takes a required path as written, and whether any document had it.
using PathReport = std::function<void(std::string_view text, bool found)>;

/// Gives the values of some expressions for the documents of a batch: one row for each document, or for each element
/// of the arrays that `[]` steps through. It has scratch memory, so each worker needs its own copy.
class RowSelector {
 public:
  struct Rows {
    ValueColumn column(size_t argument) const { return {values + argument, stride}; }

    size_t count;  ///< At most `Batch::kMostRows`.
    const Value* values;
    size_t stride;
    const Batch::Row* sources;  ///< The batch's row that each came from.
  };
  using Visit = std::function<void(const Rows&)>;

  /// An unknown call or a wrong number of arguments is a usage error.
  RowSelector(std::span<const Syntax> arguments, const TimeZone& zone);
  explicit RowSelector(std::shared_ptr<const SelectionPlan> plan);
  /// The copy has seen no documents.
  RowSelector(const RowSelector& other);
  RowSelector(RowSelector&& other) noexcept;
  RowSelector& operator=(RowSelector other) noexcept;
  ~RowSelector();

  /// Long loops then end early, even where they give no rows. It must outlive this and its copies.
  void obey(const Interrupt* interrupt);

  /// What it reads of a document.
  PathSet paths() const;
  /// The number of distinct `[]`, `.*` and `[condition]`.
  size_t loopCount() const;

  /// Calls `visit` once or more, in input order, or not at all for no rows. The values last until it returns,
  /// and with no loops until the next call.
  /// Errors carry no place: to find the first row that fails, run the rows again one at a time.
  void select(const Batch& batch, const Visit& visit);
  void select(const Document& document, const Visit& visit);
  /// Quicker, where there are no loops. The values last until the next call.
  std::span<const Value> selectOne(const Document& document);
  /// For the plan of a condition.
  bool holdsFor(const Document& document);

  /// A loop that never ran says nothing about the names in its elements.
  void reportPaths(const PathReport& report) const;

 private:
  struct Level;

  /// Computes the first `count` rows of a level's table, and runs the loops inside it.
  void run(size_t depth, size_t count, const Batch& batch, const Batch::Row* sources, const Visit& visit);
  void loop(size_t depth, const Rows& outer, const Batch& batch, const Visit& visit);
  void probe(size_t depth, Value start);

  std::shared_ptr<const SelectionPlan> plan_;
  std::vector<Level> levels_;
  std::vector<Sighting> sightings_;
  std::vector<RowSelector> inner_;
  const Interrupt* interrupt_ = nullptr;
};

}  // namespace mapfold
