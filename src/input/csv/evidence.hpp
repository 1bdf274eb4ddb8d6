#pragma once

#include <map>
#include <string>
#include <string_view>

#include "input/csv/column_type.hpp"

namespace mapfold {

/// A cell, for messages.
struct Witness {
  bool precedes(const Witness& other) const { return std::pair(file, line) < std::pair(other.file, other.line); }

  /// Its file's place in the input.
  uint64_t file = 0;
  uint64_t line = 0;
  std::string place{};
  std::string text{};
};

/// What the cells of one column have shown. It adds up over workers and a cluster's tasks, in any order.
class Evidence {
 public:
  void add(Traits traits, const Witness& cell);
  Traits seen() const { return seen_; }
  /// The first cell that showed any of these, of which it must have seen some.
  const Witness& first(Traits traits) const;

  /// Sentences that say why the column has its type, and how to give it another.
  std::string explain(const std::string& name, const TypeRules& rules) const;

  /// One line of ASCII.
  static std::string save(const std::map<std::string, Evidence>& columns);
  /// Adds such lines, which are in the order of their files.
  static void load(std::string_view lines, std::map<std::string, Evidence>& columns);

 private:
  Traits seen_ = 0;
  std::map<Traits, Witness> first_;
};

/// A column's name as an expression or an option has it.
std::string spellColumn(const std::string& name);

}  // namespace mapfold
