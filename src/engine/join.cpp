#include "engine/join.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "engine/scan.hpp"
#include "engine/value_list.hpp"
#include "value/failure.hpp"
#include "value/key.hpp"
#include "value/packed.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

using Side = JoinShuffle::Side;
using Rules = JoinShuffle::Rules;

/// An entry's detail is its position in the input, and the packed document.
constexpr size_t kPositionBytes = sizeof(uint64_t);

struct SideScan {
  Shuffle& shuffle;
  Side side;
  Rules rules;
  const Selector& key;
  std::mutex mutex{};
  JoinShuffle::Scanned total{};
};

class SideWorker final : public ScanWorker, private CountingContext<Emitter> {
 public:
  /// What the first side leaves in memory stays there while the second is read, so each side has half.
  SideWorker(SideScan& scan, size_t workers)
      : CountingContext(Value()), scan_(scan), key_(scan.key), writer_(scan.shuffle, 2 * workers) {}

  void beginChunk(uint64_t ticket, const Locator& /*locator*/) override {
    ticket_ = ticket;
    position_ = ticket << 32;
  }
  void endChunk() override {}

  void take(const Document& document) override {
    if (facts.input++ == 0) {
      facts.knownPathsTicket = ticket_;
      collectPaths(document, facts.knownPaths);
    }
    const uint64_t before = position_;
    try {
      key_.forEach(document, [&](std::span<const Value> row) { emit(row[0], document); });
      if (position_ == before) emit(nullptr, document);  // `tags[]` of an empty list
    } catch (...) {
      rethrowAt(document.place().toString(), "--on");
    }
  }

  void finish() override {
    key_.reportPaths(*this);
    writer_.finish();
    const std::lock_guard lock(scan_.mutex);
    scan_.total.facts.merge(facts);
    scan_.total.keyTypes |= keyTypes_;
  }

 private:
  void emit(Value key, Value document) override {
    ++position_;
    if (scan_.rules.canMatch(key)) {
      keyTypes_.set(static_cast<size_t>(typeRank(key.type())));
    } else if (!scan_.rules.keeps(scan_.side)) {
      return;
    }
    group_.clear();
    appendKey(group_, key.isNull() ? Value(nullptr) : key);
    detail_.clear();
    detail_.appendBigEndian(position_);
    pack(detail_, document);
    writer_.append(group_.view(), scan_.side, detail_.view());
    ++facts.emits;
  }

  void reportPath(std::string_view path, bool found) override { facts.paths[std::string(path)] |= found; }

  SideScan& scan_;
  Selector key_;
  ShuffleWriter writer_;
  decltype(JoinShuffle::Scanned::keyTypes) keyTypes_;
  uint64_t ticket_ = 0;
  uint64_t position_ = 0;
  Buffer group_;
  Buffer detail_;
};

/// One worker's part in writing the pairs.
class Pairer {
 public:
  Pairer(const Runtime& runtime, Rules rules, OrderedOutput::Writer& writer)
      : runtime_(runtime), rules_(rules), writer_(writer), rights_(runtime, runtime.bufferBytes()) {}

  /// Takes the entries of one key. False if the output has ended.
  bool pairNext(MergedEntries& entries) {
    group_.assign(entries.peek().group());
    keyArena_.reset();
    ByteReader group(group_);
    key_ = readKey(group, keyArena_);

    rights_.clear();
    while (const auto packed = take(entries, Side::Right)) {
      ByteReader kept(rights_.arena().copy(*packed));
      rights_.add(unpack(kept, rights_.arena()));
    }
    const Values rights = rights_.values();
    const bool hasPartners = !rights.empty() && rules_.canMatch(key_);

    bool matched = false;
    while (const auto packed = take(entries, Side::Left)) {
      if (!hasPartners && !rules_.keepsLeft) continue;
      leftArena_.reset();
      ByteReader reader(*packed);
      const Value left = unpack(reader, leftArena_);
      if (!(hasPartners ? writeEach(left, rights) : write(left, nullptr))) return false;
      matched = hasPartners;
    }
    return matched || !rules_.keepsRight || writeEach(nullptr, rights);
  }

 private:
  /// The next packed document of this key and side. It lasts until the next call that gives one.
  std::optional<std::string_view> take(MergedEntries& entries, Side side) {
    if (entries.atEnd() || entries.peek().column() != side || entries.peek().group() != group_) return std::nullopt;
    if (++taken_ % 1024 == 0) runtime_.interrupt.check();
    return entries.take().key.detail().substr(kPositionBytes);
  }

  bool writeEach(Value left, const Values& rights) {
    return std::all_of(rights.begin(), rights.end(), [&](Value right) { return write(left, right); });
  }

  bool write(Value left, Value right) {
    const std::array<Field, 2> sides = {{{"left", left}, {"right", right}}};
    return writer_.addResult(key_, Value::objectOf(sides), {});
  }

  const Runtime& runtime_;
  Rules rules_;
  OrderedOutput::Writer& writer_;
  std::string group_;
  Arena keyArena_;
  Value key_;
  ValueList rights_;
  Arena leftArena_;
  uint64_t taken_ = 0;
};

}  // namespace

bool JoinShuffle::Rules::canMatch(Value key) const {
  if (compositeKeys && key.isArray()) return std::ranges::none_of(key.elements(), &Value::isNull);
  if (compositeKeys && key.isObject()) return std::ranges::none_of(key.fields(), &Value::isNull, &Field::value);
  return !key.isNull();
}

JoinShuffle::Scanned JoinShuffle::add(Side side, Source& source, const Selector& key) {
  SideScan shared{shuffle_, side, rules_, key};
  Skipped skipped = scan(shuffle_.runtime(), source, Filter(Value()), false,
                         [&](size_t workers) { return std::make_unique<SideWorker>(shared, workers); });
  shared.total.facts.skipped = std::move(skipped);
  return std::move(shared.total);
}

JoinShuffle::Paired JoinShuffle::pair(const Output& output) const {
  const Runtime& runtime = shuffle_.runtime();
  const std::vector<KeyRange> ranges = shuffle_.partition();
  std::atomic<uint64_t> keys = 0;
  OrderedOutput ordered(runtime, output);
  ordered.run(workersFor(runtime, ranges.size()), [&](OrderedOutput::Writer& writer) {
    Pairer pairer(runtime, rules_, writer);
    writer.runTasks(ranges.size(), [&](size_t range) {
      uint64_t count = 0;
      for (MergedEntries entries = shuffle_.read(ranges[range]); !entries.atEnd() && pairer.pairNext(entries);) ++count;
      keys += count;
    });
  });
  return {keys, ordered.written()};
}

}  // namespace mapfold
