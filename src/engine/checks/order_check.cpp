#include "engine/checks/order_check.hpp"

#include <algorithm>
#include <map>

#include "base/codes.hpp"
#include "base/option_names.hpp"
#include "engine/exec/step.hpp"
#include "query/eval/spelt_advice.hpp"
#include "value/key.hpp"

namespace mapfold {
namespace {

/// Input that is in order, cut down to the values that can show a fault.
struct Digest {
  explicit Digest(const Ordering& sorted) : ordering(sorted), check(sorted, 0) {}

  void judge() const {
    if (!check.isOpen()) return;
    OrderCheck::Reader reader(check);
    for (const auto& [ticket, values] : chunks) {
      for (const Value& value : values) reader.add({&value, 1});
    }
  }

  const Ordering& ordering;
  OrderCheck check;
  std::mutex mutex;
  /// Each has its first and last spelt value, and for each reading the first pair that is out of order.
  std::map<uint64_t, std::vector<OwnedValue>> chunks;
};

class DigestStep final : public Step {
 public:
  explicit DigestStep(Digest& digest) : digest_(digest), watch_(digest.check) {}

  void beginChunk(uint64_t ticket) override {
    endChunk();
    ticket_ = ticket;
  }
  bool take(const Batch& batch, DocumentSink& next) override {
    Value last = last_;
    for (const size_t row : batch.rows) {
      Value value;
      digest_.ordering.pick(batch.slot(row, 0), &value);
      watch_.add({&value, 1});
      if (value.isString() ? !maySpell(value.bytes()) : !value.isNumber() && value.type() != Type::Date) continue;
      const Spelt::Readings faults = value.isString() || last.isString() ? readingsWithGreater(last, value) : 0;
      if ((faults & ~faults_) != 0) kept_.emplace_back(last);
      if ((faults & ~faults_) != 0 || kept_.empty()) kept_.emplace_back(value);
      faults_ |= faults;
      last = value;
    }
    last_ = last;
    return next.take(batch);
  }
  void finish(JobFacts& /*facts*/) override {
    endChunk();
    watch_.finish();
  }

 private:
  void endChunk() {
    if (kept_.empty()) return;
    kept_.push_back(std::exchange(last_, {}));
    faults_ = 0;
    const std::lock_guard lock(digest_.mutex);
    digest_.chunks[ticket_] = std::exchange(kept_, {});
  }

  Digest& digest_;
  OrderCheck::Watch watch_;
  uint64_t ticket_ = 0;
  OwnedValue last_;
  std::vector<OwnedValue> kept_;
  Spelt::Readings faults_ = 0;
};

}  // namespace

void OrderCheck::Seen::addText(Value text) {
  if (haveSortableLayout(model, text.bytes())) return void(++tally.lead);
  const Spelt spelt(text);
  if (!spelt.exists()) return tally.addWord(text.bytes());
  tally.add(spelt);
  hasLayouts = !model.empty() || !haveSortableLayout(text.bytes(), text.bytes());
  if (model.empty()) model = text.bytes();
}

void OrderCheck::Seen::merge(const Seen& other) {
  tally.merge(other.tally);
  hasPlain |= other.hasPlain;
  if (other.model.empty()) return;
  if (model.empty()) model = other.model;
  hasLayouts |= other.hasLayouts || !haveSortableLayout(model, other.model);
}

/// The rows before the first suspect one have one order either way, so the sort itself keeps those that matter.
bool OrderCheck::Watch::mayBeWithinLimit(Row row) {
  constexpr uint64_t kMostKeys = 4096;
  constexpr size_t kLongestKey = 256;
  if (check_.limit_ == 0 || check_.limit_ > kMostKeys) return true;
  key_.clear();
  for (size_t i = 0; i < seen_.size(); ++i) {
    const Spelt spelt(row[i]);
    if (!spelt.hasOneReading()) return true;
    // What spells nothing goes last, where it crowds out nothing that does.
    key_.push(spelt.exists() ? 0 : 1);
    appendSortKey(key_, spelt.exists() ? spelt[0] : row[i], check_.ordering_.parts[i].descending);
  }
  if (best_.size() == check_.limit_ && key_.view() >= best_.top()) return false;
  if (key_.size() > kLongestKey) return true;
  if (best_.size() == check_.limit_) best_.pop();
  best_.emplace(key_.view());
  return true;
}

void OrderCheck::Watch::finish() {
  const std::lock_guard lock(check_.mutex_);
  for (size_t i = 0; i < seen_.size(); ++i) check_.seen_[i].merge(seen_[i]);
}

void OrderCheck::Reader::add(Row row) {
  size_t part = 0;
  while (count_ != 0 && part < last_.size() && row[part] == last_[part]) ++part;
  if (part < last_.size() && (row[part].isString() || lastSpelt_[part].isString())) {
    const Value ahead = lastSpelt_[part];
    const Spelt::Readings faults = check_.ordering_.parts[part].descending ? readingsWithGreater(row[part], ahead)
                                                                           : readingsWithGreater(ahead, row[part]);
    if ((faults & check_.readingsOf(part)) != 0) check_.refuse(part, ahead, row[part]);
  }
  if (count_++ >= limit_ && limit_ != 0) return;
  for (size_t i = part; i < last_.size(); ++i) {
    last_[i] = row[i];
    if (check_.readingsOf(i) == 0) continue;
    const bool isAlike = row[i].isString() && haveSortableLayout(check_.seen_[i].model, row[i].bytes());
    if (i != part || isAlike || Spelt(row[i]).exists()) lastSpelt_[i] = row[i];
  }
}

OrderCheck::OrderCheck(Ordering ordering, uint64_t limit)
    : ordering_(std::move(ordering)), limit_(limit), seen_(Strictness::current().on ? ordering_.parts.size() : 0) {}

bool OrderCheck::isOpen() const {
  for (size_t part = 0; part < seen_.size(); ++part) {
    if (readingsOf(part) != 0) return true;
  }
  return false;
}

void OrderCheck::refuse(size_t part, Value first, Value second) const {
  const std::string& path = ordering_.parts[part].path;
  Value example = second.isString() ? second : first;
  if (first.isString() && Spelt(first).fits() < Spelt(example).fits()) example = first;
  // A later step may follow a pipeline, but has options of its own.
  Strictness own = Strictness::current();
  own.inPipeline = own.inPipeline && !ordering_.label.starts_with(option("Options::sort")) && !ordering_.ofResults;
  const Strictness::Scope scope(own);
  std::vector<std::string> parts;
  for (const Ordering::Part& each : ordering_.parts) {
    std::string text = ordering_.expressions ? each.path : asExpressionPath(each.path);
    if (parts.size() == part) text = callThatReads(example, text);
    parts.push_back(each.descending ? concat("desc(", text, ')') : text);
  }
  const std::string remedy = ordering_.ofResults && !ordering_.expressions
                                 ? concat("read them with ", callThatReads(example, "..."), " in the job")
                                 : "give " + option(ordering_.ofResults ? "Options::order" : "Options::sort",
                                                    concat('\'', joined(parts, ", "), '\''));
  throw typeError(printable(concat(ordering_.label, path.empty() ? "" : " by ", path, " would put ",
                                   shortened(first.toString()), " before ", shortened(second.toString()),
                                   ", as these are ", explainSpeltPath(example, path, remedy), ". ",
                                   option("Options::lenient"), " sorts them as text")));
}

std::unique_ptr<Source> checkOrderStage(const Ordering& ordering, Opening opening) {
  if (!Strictness::current().on) return std::move(opening.input);
  const auto digest = std::make_shared<Digest>(ordering);
  opening.run.judgeWithPass([digest] { digest->judge(); });
  return throughSteps(opening, [digest](const Locator&) { return std::make_unique<DigestStep>(*digest); });
}

}  // namespace mapfold
