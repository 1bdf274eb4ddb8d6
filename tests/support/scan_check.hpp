#pragma once

#include <string>
#include <vector>

#include "input/json/shape_scan.hpp"
#include "value/json/json_reader.hpp"
#include "value/json/json_writer.hpp"
#include "value/partial.hpp"

namespace mapfold::testing {

/// Those that this processor has.
inline std::vector<InstructionSet> instructionSets() {
  std::vector<InstructionSet> sets;
  for (const InstructionSet set : {InstructionSet::Portable, InstructionSet::Avx2, InstructionSet::Avx512}) {
    if (set <= bestInstructionSet()) sets.push_back(set);
  }
  return sets;
}

inline InstructionSet anyInstructionSet(uint64_t seed) { return instructionSets()[seed % instructionSets().size()]; }

/// All slots of a row, with their types.
inline std::string spellRow(const Field* row, size_t width) {
  Buffer text;
  for (const Field& field : std::span(row, width)) {
    if (isPartial(field.value)) {
      text.append(concat("slots from ", heldFields(field.value).data() - row, ": ", heldFields(field.value).size()));
    } else if (field.value.exists()) {
      appendJson(text, field.value, JsonStyle::KeepTypes);
    }
    text.push('|');
  }
  return std::string(text.view());
}

/// Holds the shape scan against the relaxed reader. The scan keeps its shapes from one text to the next.
class ScanCheck final : DocumentSink, Locator {
 public:
  ScanCheck(PathSet paths, InstructionSet set)
      : batch_(std::move(paths), *this), parser_(batch_.arena(), batch_.layout(), set), scan_(parser_, batch_) {}

  /// Reads documents up to the first that the scan refuses. Returns the first difference, or nothing.
  std::string differenceIn(std::string_view json) {
    text_.clear();
    text_.append(json);
    *text_.room(1) = '\0';
    difference_.clear();
    expectedMark_ = 0;
    if (!parser_.index(text_.view())) return {};
    size_t start = 0;
    batch_.readChunk(*this, [&] {
      while (scan_.readRun(ShapeScan::Separator::None, SIZE_MAX, start) == ShapeScan::Stop::Filled)
        batch_.addRow(start);
    });
    if (start < json.size()) ++refused;
    if (Value whole; parser_.parse(whole)) return "the scan refuses " + whole.toString();
    if (parser_.skip()) return "only the walk that skips accepts " + std::string(json.substr(start));
    return difference_;
  }

  size_t accepted = 0;
  size_t refused = 0;

 private:
  bool take(const Batch& batch) override {
    const size_t width = batch.layout->width();
    std::vector<Field> expected(width);
    for (const size_t row : batch.rows) {
      Arena arena;
      JsonReader reader(text_.view(), arena);
      const std::string found = spellRow(batch.fields + row * width, width);
      try {
        reader.seek(expectedMark_);
        reader.skipSpace();
        if (reader.position() != batch.marks[row]) difference_ = concat("no document starts at ", batch.marks[row]);
        batch.layout->fill(expected.data(), 0, reader.readValue());
        expectedMark_ = reader.position();
        if (const std::string wanted = spellRow(expected.data(), width); found != wanted) {
          difference_ = concat("the scan reads ", found, " and not ", wanted);
        }
      } catch (const SyntaxError& fault) {
        difference_ = "the scan accepts " + fault.explain(text_.view());
      }
      ++accepted;
    }
    return true;
  }
  void skip(const std::function<std::string()>& /*explain*/) override {}
  Place locate(uint64_t /*mark*/) const override { return {}; }

  BatchBuilder batch_;
  IndexedParser parser_;
  ShapeScan scan_;
  Buffer text_;
  size_t expectedMark_ = 0;
  std::string difference_;
};

}  // namespace mapfold::testing
