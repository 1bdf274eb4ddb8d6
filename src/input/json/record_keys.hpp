#pragma once

#include <optional>
#include <string_view>

#include "input/chunks/batch_builder.hpp"
#include "input/json/token_index.hpp"

namespace mapfold {

/// Makes documents of records that are the fields of one object. A field's name comes first, as `_id`, unless the
/// record has one. Any other value than an object becomes `value`.
class RecordKeys {
 public:
  /// Between two records of a run stand a comma, a name and a colon.
  static constexpr size_t kTokensBetween = 3;

  explicit RecordKeys(BatchBuilder& batch) : batch_(batch), idSlot_(batch.layout().childNamed(0, "_id")) {}

  /// Whether a name that needs no decoding, and its colon, follow the comma.
  static bool isPlainName(const char* text, Token comma) {
    const std::string_view name(text + comma[1], comma[2] - comma[1]);
    return text[comma[1]] == '"' && text[comma[2]] == ':' && name.find('\\') == std::string_view::npos;
  }

  /// A run starts with the record at `offset`. All others in it must have plain names.
  void startRun(std::string_view text, size_t offset, std::string_view key) {
    text_ = text;
    firstOffset_ = offset;
    firstKey_ = key;
  }
  Value documentOf(Value record, size_t offset) const;
  /// The same for a row that the scan has filled.
  void complete(Field* row, size_t offset) const;

 private:
  std::string_view keyAt(size_t offset) const;

  BatchBuilder& batch_;
  std::optional<size_t> idSlot_;
  std::string_view text_;
  size_t firstOffset_ = 0;
  std::string_view firstKey_;
};

}  // namespace mapfold
