#pragma once

#include <array>

#include "engine/group/reduce_plan.hpp"
#include "engine/group/segment_writer.hpp"
#include "engine/group/state_memo.hpp"
#include "engine/group/trial.hpp"
#include "engine/shuffle/shuffle_writer.hpp"
#include "value/key.hpp"

namespace mapfold {

/// One worker's way to fold emits into a shuffle that has a `ReducePlan`'s columns, a batch at a time:
/// `addKey` for each emit, `locate`, `feed` for each leaf, and `settle`.
class KeyFolder {
 public:
  /// What one leaf takes.
  struct Input {
    size_t count;
    ValueColumn values;
    /// For a leaf under a pivot.
    ValueColumn names{};
    /// The emit that each value belongs to. Null: one for each.
    const Batch::Row* emits = nullptr;
  };

  /// `context` is for combiners. The pieces of positions count from `firstPiece`.
  KeyFolder(Shuffle& shuffle, size_t workers, const ReducePlan& plan, Context& context, uint64_t firstPiece);

  void beginChunk(uint64_t ticket) { beginPiece(firstPiece_ + ticket + 1); }
  /// For what follows all chunks.
  void beginLastPiece() { beginPiece(UINT64_MAX); }
  void endChunk();
  void finish();

  size_t size() const { return count_; }
  bool full() const { return count_ == Batch::kMostRows; }
  /// The reducer is one list that looks at no value as it comes, so it takes `SegmentWriter::prepacked`.
  bool takesPacked() const {
    return isOneList_ && plan_.leaves()[0].source.empty() && !plan_.leaves()[0].list()->accept;
  }
  size_t keyBytes() { return writer_.keys().size(); }

  [[gnu::always_inline]] void addKey(Value key, uint64_t mark) {
    const size_t emit = count_;
    marks_[emit] = mark;
    encodeKey(key, emit, false);
    count_ = emit + 1;
  }
  void addKeys(std::span<const std::string_view> keys, uint64_t mark);
  /// All keys of a batch at once. With `shape`, `parts` are the values of objects. `sources` are rows of the batch.
  void addKeys(size_t count, std::span<const ValueColumn> parts, const ObjectKey* shape, const Batch& batch,
               const Batch::Row* sources);

  /// `locator` knows the marks, and may be null.
  void locate(const Locator* locator);
  void feed(size_t leaf, const Input& input);
  /// Call it in a catch block, for a failure that belongs to that emit.
  void fail(size_t emit, const std::string& label);
  /// Throws the failure of the earliest emit, with its place.
  void settle();

  /// See `JobFacts::oddKeys`.
  bool sawOddKey() const { return sawOddKey_; }
  const Interrupt& interrupt() const { return runtime_.interrupt; }
  const Locator* locator() const { return locator_; }
  const uint64_t* marks() const { return marks_.data(); }

 private:
  using Leaf = ReducePlan::Leaf;
  using Key = ShuffleWriter::Key;
  template <class T>
  using Rows = std::array<T, Batch::kMostRows>;

  [[gnu::always_inline]] void encodeKey(Value key, size_t emit, bool recalls) {
    ShortKey words;
    if (!words.encode(key)) [[unlikely]]
      return addLongKey(key, emit);
    if (recalls) {
      if ((states_[emit] = memo_.find(words)) != nullptr) [[likely]]
        return;
      unknown_[unknownCount_++] = static_cast<Batch::Row>(emit);
    }
    groups_[emit] = ShuffleWriter::placeKey(writer_.keys().data(), emit, words);
  }
  void encodeKeys(ValueColumn keys, size_t count);
  void addLongKey(Value key, size_t emit);
  void endLongKey(size_t start, bool plain, size_t emit);
  void recallPlaced();
  void locateAll();
  bool wait(size_t leaf, const Input& input);
  void locateUnknown();
  void locateSegments();
  void feedSegments(const Leaf& leaf, const Input& input);
  void beginPiece(uint64_t piece);
  size_t startEntry(size_t emit, size_t column);
  void accumulate(size_t leaf, const Input& input, void* const* states);
  void feedColumn(size_t leaf, const Input& input);
  void showTrial(size_t leaf, const Input& input);
  void addKeyEntries();
  ptrdiff_t combine(Entry& entry);

  const Runtime& runtime_;
  const ReducePlan& plan_;
  Context& context_;
  const uint64_t firstPiece_;
  ShuffleWriter writer_;
  /// These three are by leaf.
  std::vector<std::unique_ptr<ListReducer>> combiners_;
  std::vector<Position> positions_;
  std::vector<std::unique_ptr<Trial>> trials_;
  /// An open trial needs the group of each emit.
  size_t openTrials_ = 0;

  SegmentWriter segments_;
  /// What a combiner is given.
  std::vector<Value> combined_;

  /// The reducer is one list, whose segments then stand in for the fold column.
  const bool isOneList_;
  /// Where each key has one state, a key that the memo knows needs nothing else. While that is tried, only the
  /// `unknown_` emits have groups.
  const bool hasOneState_;
  bool recalls_ = hasOneState_;
  /// The memo was asked as the keys were added. Keys that come one by one wait, so that their look-ups overlap.
  bool hasRecalled_ = false;
  StateMemo memo_;
  Rows<Batch::Row> unknown_;
  size_t unknownCount_ = 0;

  /// The batch has no states, as it is to become records. `waiting_` has a column of values for each leaf so far.
  bool waits_ = false;
  size_t waitingLeaves_ = 0;
  std::vector<Value> waiting_;

  size_t count_ = 0;
  Rows<Key> groups_;
  Rows<uint64_t> marks_;
  Rows<void*> states_;
  /// The keys that are not plain, as they were emitted.
  Rows<Value> spellings_;
  bool allPlain_ = true;
  bool sawOddKey_ = false;
  Rows<bool> hasEntry_;
  const Locator* locator_ = nullptr;
  std::exception_ptr failure_;
  size_t failedEmit_ = 0;
  Buffer packed_;
  Arena arena_;
};

}  // namespace mapfold
