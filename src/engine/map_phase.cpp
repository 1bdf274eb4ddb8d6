#include "engine/map_phase.hpp"

#include <algorithm>

#include "engine/scan.hpp"
#include "value/failure.hpp"
#include "value/key.hpp"
#include "value/packed.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

/// A count of bytes, then that many: short, and in numeric order.
void appendOrdinal(Buffer& out, uint64_t number) {
  const auto size = static_cast<size_t>(std::bit_width(number) + 7) / 8;
  out.push(static_cast<char>(size));
  if (size == 0) return;
  storeBytes(out.room(8), __builtin_bswap64(number << (64 - 8 * size)));
  out.grow(size);
}

struct MapJob {
  Shuffle& shuffle;
  const Functors& functors;
  const ReducePlan& plan;
  uint64_t firstPiece;
  std::mutex mutex{};
  JobFacts facts{};
};

class MapWorker final : public ScanWorker, public CountingContext<Emitter> {
 public:
  MapWorker(MapJob& job, size_t workers)
      : CountingContext(job.functors.scope),
        job_(job),
        plan_(job.plan),
        label_(concat("map", job.functors.map.text.empty() ? "" : " ", job.functors.map.text)),
        onlyFolds_(!plan_.fieldByField() && plan_.hasAccumulators()),
        writer_(job.shuffle, workers),
        mapper_(job.functors.map.make()),
        foundFields_(plan_.leaves().size()) {
    for (const ReducePlan::Leaf& leaf : plan_.leaves()) {
      if (leaf.column != ReducePlan::kFoldColumn)
        lists_.push_back({&leaf, leaf.reduce->list.combine ? leaf.reduce->makeList() : nullptr});
    }
    origin_.position.piece = job.firstPiece;
    runHook([this] {
      for (const List& list : lists_) {
        if (list.combiner != nullptr) list.combiner->begin(*this);
      }
      mapper_->begin(*this);
    });
  }

  void around(const std::function<void()>& scan) override { mapper_->around(scan); }

  void beginChunk(uint64_t ticket, const Locator& locator) override {
    origin_ = {{job_.firstPiece + ticket + 1, 0}, &locator};
    ticket_ = ticket;
  }

  void take(const Document& document) override {
    constexpr uint64_t kSampledDocuments = 10;
    if (facts.input++ < kSampledDocuments && ticket_ <= facts.knownPathsTicket) {
      facts.knownPathsTicket = ticket_;
      collectPaths(document, facts.knownPaths);
    }
    origin_.mark = document.mark();
    try {
      mapper_->map(document, *this);
    } catch (...) {
      rethrowAt(document.place().toString(), label_);
    }
  }

  void endChunk() override {
    if (failure_ != nullptr) std::rethrow_exception(failure_);
    facts.emits += std::exchange(origin_.position.emit, 0);
    writer_.flush();
    if (std::ranges::any_of(lists_, [](const List& list) { return list.combiner != nullptr; })) {
      writer_.revisitNew([this](Entry& entry) { return combine(entry); });
    }
    // A segment's key has the chunk's number in it.
    const auto segmented = [](const List& list) { return list.leaf->reduce->list.order == ValueOrder::Input; };
    if (!plan_.hasAccumulators() && std::ranges::all_of(lists_, segmented)) writer_.forgetKeys();
  }

  void finish() override {
    origin_ = {{UINT64_MAX, 0}};
    runHook([this] { mapper_->end(*this); });
    runHook([this] {
      for (const List& list : lists_) {
        if (list.combiner != nullptr) list.combiner->end(*this);
      }
    });
    writer_.finish();
    for (size_t i = 0; i < foundFields_.size(); ++i) {
      const ReducePlan::Leaf& leaf = plan_.leaves()[i];
      if (plan_.fieldByField() && !leaf.reduce->ignoresValues) facts.fields[joined(leaf.path, ".")] = foundFields_[i];
    }
    const std::lock_guard lock(job_.mutex);
    job_.facts.merge(facts);
  }

  void emit(Value key, Value value) override {
    try {
      if (ShortKey words; onlyFolds_ && words.encode(key)) [[likely]] {
        writer_.add(words, value, origin_);
      } else {
        emitAny(key, value);
      }
      ++origin_.position.emit;
      writer_.endEmit();
    } catch (...) {
      keepFailure();
    }
  }

  void reportPath(std::string_view path, bool found) override {
    bool& known = facts.paths[std::string(path)];
    known = known || found;
  }

 private:
  struct List {
    const ReducePlan::Leaf* leaf;
    std::unique_ptr<ListReducer> combiner;
  };

  template <class Hook>
  void runHook(const Hook& hook) {
    try {
      hook();
    } catch (...) {
      rethrowAt("", label_);
    }
    endChunk();
  }

  /// A functor that catches what emit throws must not make the job succeed with a value missing.
  [[noreturn, gnu::noinline]] void keepFailure() {
    try {
      if (failure_ != nullptr) std::rethrow_exception(failure_);
      std::exception_ptr own = std::current_exception();
      writer_.flush();  // a queued value of an earlier document may be at fault too
      std::rethrow_exception(own);
    } catch (...) {
      try {
        rethrowAt(origin_.locator != nullptr ? origin_.place().toString() : "", label_);
      } catch (...) {
        failure_ = std::current_exception();
        throw;
      }
    }
  }

  [[gnu::noinline]] void emitAny(Value key, Value value) {
    if (plan_.fieldByField()) noteFields(value);
    Buffer& keys = writer_.keys();
    const size_t first = keys.size();
    if (lists_.empty() && appendPlainTextKey(keys, key)) {
      return writer_.add(first, keys.size() - first, ReducePlan::kFoldColumn, true, value, origin_);
    }
    const bool plain = appendKey(keys, key);
    const size_t groupSize = keys.size() - first;
    size_t entries = 0;
    // The first entry uses the group that is there, and the others copy it.
    const auto startEntry = [&](size_t column) {
      const size_t start = entries++ == 0 ? first : keys.size();
      if (start != first) {
        char* to = keys.room(groupSize);
        std::memcpy(to, keys.data() + first, groupSize);
        keys.grow(groupSize);
      }
      if (column != ReducePlan::kFoldColumn) EntryKey::appendColumn(keys, column);
      return start;
    };

    if (plan_.hasAccumulators())
      writer_.add(startEntry(ReducePlan::kFoldColumn), groupSize, ReducePlan::kFoldColumn, plain, value, origin_);
    for (const List& list : lists_) {
      const Value part = list.leaf->partOf(value);
      if (!accepts(*list.leaf, part)) continue;
      const size_t start = startEntry(list.leaf->column);
      writer_.add(start, groupSize, list.leaf->column, plain, appendDetail(*list.leaf, part), origin_);
    }
    if (!plain || entries == 0) {
      const size_t start = startEntry(ReducePlan::kKeyColumn);
      if (!plain) pack(keys, key);
      writer_.add(start, groupSize, ReducePlan::kKeyColumn, plain, {}, origin_);
    }
  }

  void noteFields(Value value) {
    if (!value.isObject() && !value.isNull()) {
      throw Error(concat("reduce goes field by field, so it needs objects, not ", describe(value), ": emit(KEY, {",
                         plan_.reduce().members[0].name, ": ...})"));
    }
    for (size_t i = 0; i < foundFields_.size(); ++i) {
      if (!foundFields_[i]) foundFields_[i] = plan_.leaves()[i].partOf(value).exists();
    }
  }

  bool accepts(const ReducePlan::Leaf& leaf, Value value) const {
    try {
      return !leaf.reduce->list.accept || leaf.reduce->list.accept(value);
    } catch (...) {
      rethrowAt(origin_.place().toString(), leaf.label);
    }
  }

  /// Returns what the entry's state takes.
  Value appendDetail(const ReducePlan::Leaf& leaf, Value value) {
    Buffer& keys = writer_.keys();
    if (leaf.reduce->list.order != ValueOrder::Input) {
      if (!appendKey(keys, value)) pack(keys, value);
      return {};
    }
    appendOrdinal(keys, origin_.position.piece);
    appendOrdinal(keys, writer_.spills());
    packed_.clear();
    pack(packed_, value);
    return packed_.view();
  }

  ptrdiff_t combine(Entry& entry) {
    const EntryKey entryKey = entry.key();
    const auto list = std::ranges::find(lists_, entryKey.column(), [](const List& each) { return each.leaf->column; });
    if (list == lists_.end() || list->combiner == nullptr) return 0;
    Segment& segment = *static_cast<Segment*>(entry.state());
    if (segment.count < 2) return 0;
    arena_.reset();
    ByteReader group(entryKey.group());
    const Value key = readKey(group, arena_);
    const std::span<Value> values = arena_.allocateArray<Value>(segment.count);
    ByteReader packed(segment.packed);
    for (Value& value : values) value = unpack(packed, arena_);
    packed_.clear();
    try {
      pack(packed_, view(list->combiner->call(key, Values(values), *this)));
    } catch (...) {
      rethrowAt(placeOfKey(key), list->leaf->label);
    }
    const auto before = static_cast<ptrdiff_t>(segment.heapBytes());
    std::string(packed_.view()).swap(segment.packed);
    segment.count = 1;
    return static_cast<ptrdiff_t>(segment.heapBytes()) - before;
  }

  MapJob& job_;
  const ReducePlan& plan_;
  const std::string label_;
  const bool onlyFolds_;
  ShuffleWriter writer_;
  std::unique_ptr<Mapper> mapper_;
  std::vector<List> lists_;
  std::vector<bool> foundFields_;
  Origin origin_;
  uint64_t ticket_ = 0;
  std::exception_ptr failure_;
  Buffer packed_;
  Arena arena_;
};

}  // namespace

JobFacts mapInto(Shuffle& shuffle, Source& source, const Filter& filter, const Functors& functors,
                 const ReducePlan& plan, uint64_t firstPiece) {
  MapJob job{shuffle, functors, plan, firstPiece};
  const Skipped skipped = scan(shuffle.runtime(), source, filter, functors.serial(),
                               [&](size_t workers) { return std::make_unique<MapWorker>(job, workers); });
  job.facts.skipped = skipped;
  return std::move(job.facts);
}

}  // namespace mapfold
