#pragma once

#include <span>
#include <string>
#include <vector>

#include "query/language/row_selector.hpp"

namespace mapfold::testing {

/// Documents as a reader would give them: with only the wanted paths.
class HeldBatch {
 public:
  HeldBatch(PathSet paths, std::span<const Value> documents)
      : layout_(std::move(paths)), marks_(documents.size()), fields_(documents.size() * layout_.width()) {
    for (size_t i = 0; i < fields_.size(); ++i) fields_[i].name = layout_.slots()[i % layout_.width()].step.name.text();
    for (size_t row = 0; row < documents.size(); ++row)
      layout_.fill(&fields_[row * layout_.width()], 0, documents[row]);
  }

  Batch batch() const { return {&layout_, fields_.data(), marks_.data(), nullptr, Batch::firstRows(marks_.size())}; }

 private:
  RowLayout layout_;
  std::vector<uint64_t> marks_;
  std::vector<Field> fields_;
};

/// Thrown to end a cross product that is valid but endless.
struct Enough {};

inline void appendRow(std::string& text, std::span<const Value> row) {
  constexpr size_t kEnough = 100'000;
  if ((text += Value::arrayOf(row).toString()).size() > kEnough) throw Enough();
}

/// The rows as JSON arrays, or "error", from the documents in one batch.
inline std::string selectInBatch(std::span<const Syntax> arguments, const TimeZone& zone,
                                 std::span<const Value> documents) {
  RowSelector selector(arguments, zone);
  std::string text;
  try {
    selector.select(HeldBatch(selector.paths(), documents).batch(), [&](const RowSelector::Rows& rows) {
      for (size_t row = 0; row < rows.count; ++row)
        appendRow(text, {rows.values + row * rows.stride, arguments.size()});
    });
  } catch (const Error&) {
    return "error";
  }
  return text;
}

/// The same from each whole document in turn.
inline std::string selectOneByOne(std::span<const Syntax> arguments, const TimeZone& zone,
                                  std::span<const Value> documents) {
  Selector selector = compileSelector(arguments, zone);
  std::string text;
  try {
    for (const Value document : documents) {
      selector.forEach(Document(document), [&](std::span<const Value> row) { appendRow(text, row); });
    }
  } catch (const Error&) {
    return "error";
  }
  return text;
}

}  // namespace mapfold::testing
