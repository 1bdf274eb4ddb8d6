#pragma once

#include <memory>
#include <optional>
#include <string>

#include "pipeline/rewrite.hpp"
#include "pipeline/setting.hpp"
#include "store/folder.hpp"

namespace mapfold::pipeline {

/// A pipeline's `$out` or `$merge`. It changes its collection at once or not at all.
class Target {
 public:
  /// `name` is that of the stage. Anything malformed is a usage error.
  Target(std::string_view name, Value operand, const Setting& setting);

  const CollectionName& collection() const { return collection_; }
  bool replaces() const { return on_.empty(); }
  /// Returns how many documents the collection then has.
  uint64_t write(const std::shared_ptr<const Spool>& results) const;

 private:
  void parseMerge(Value operand);
  uint64_t replace(const Spool& results) const;
  uint64_t merge(const Spool& results) const;
  /// `[KEY, NUMBER, DOCUMENT]` for each stored document and then for each result.
  std::shared_ptr<const Spool> numbered(const WriteTurn& turn, const Spool& results, uint64_t& storedCount) const;
  Value matched(Value stored, Value fresh, Arena& arena) const;
  Value withId(Value document, Arena& arena) const;

  Setting setting_;
  CollectionName collection_;
  std::vector<Path> on_;
  std::string_view whenMatched_ = "merge";
  std::string_view whenNotMatched_ = "insert";
  std::optional<Rewrite> rewrite_;
  /// For the last of the setting's variables.
  std::vector<Expr> let_;
};

}  // namespace mapfold::pipeline
