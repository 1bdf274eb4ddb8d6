#pragma once

#include "base/arena.hpp"
#include "input/source.hpp"

namespace mapfold {

/// Gathers one reader's documents into batches.
class BatchBuilder {
 public:
  BatchBuilder(PathSet paths, const Locator& locator);
  BatchBuilder(const BatchBuilder&) = delete;

  const RowLayout& layout() const { return layout_; }
  /// For the parts of documents. It is reset after each batch.
  Arena& arena() { return arena_; }

  /// Runs `produce`, which adds the documents of one chunk, and flushes. If it throws, the sink first gets those
  /// before the fault. False if the sink ended the chunk.
  template <class Produce>
  bool readChunk(DocumentSink& sink, const Produce& produce) {
    sink_ = &sink;
    ended_ = false;
    try {
      produce();
    } catch (...) {
      if (!flush()) return false;
      throw;
    }
    flush();
    if (samplesLeft_ != kSamples) samplesLeft_ = 0;
    return !ended_;
  }

  // Those that give a bool give false once the sink has ended the chunk.

  /// The document must last until its batch has been taken: in the chunk or in the arena.
  bool add(Value document, uint64_t mark) {
    if (wantsWhole()) sample(document);
    layout_.fill(nextRow(), 0, document);
    return addRow(mark);
  }
  /// While this holds, use `add`.
  bool wantsWhole() const { return samplesLeft_ != 0; }
  /// For a reader that fills the slots itself. Their names are set; their values are those of some earlier row.
  Field* nextRow() { return fields_.data() + count_ * layout_.width(); }
  bool addRow(uint64_t mark) {
    marks_[count_] = mark;
    keepRows(1);
    return (count_ != Batch::kMostRows && !isHeavy()) || flush();
  }
  /// For a reader that keeps its place in registers: the marks of `nextRow` and of those after it.
  std::span<uint64_t> nextMarks() { return std::span(marks_).subspan(count_); }
  /// Adds rows whose slots and marks are set. Flush once there are no `nextMarks`, or the batch `isHeavy`.
  void keepRows(size_t count) { count_ += count; }
  bool isHeavy() const { return arena_.usedBytes() >= kMostBytes; }
  bool skip(const std::function<std::string()>& explain);
  bool flush(const Values::Backing* backing = nullptr);

 private:
  static constexpr size_t kSamples = 10;
  static constexpr size_t kMostBytes = 256 << 10;

  void sample(Value document);

  const RowLayout layout_;
  const Locator& locator_;
  DocumentSink* sink_ = nullptr;
  std::vector<Field> fields_;
  std::array<uint64_t, Batch::kMostRows> marks_{};
  size_t count_ = 0;
  size_t samplesLeft_ = kSamples;
  bool ended_ = false;
  Arena arena_;
};

}  // namespace mapfold
