#pragma once

#include <algorithm>
#include <mutex>
#include <queue>
#include <span>
#include <string>
#include <vector>

#include "engine/stages/sort_stage.hpp"
#include "value/spelt.hpp"

namespace mapfold {

/// The strict check of a sort: text that spells numbers or times must come out in their order as such.
///
/// Each worker shows all of its rows to a `Watch`, which settles most sorts: words, and text of one sortable layout,
/// cannot be out of order. If the check `isOpen` after that, one `Reader` gets the rows that were kept, in sorted
/// order. A row is its value for each part of the ordering.
class OrderCheck {
  /// What some rows have shown of one part.
  struct Seen {
    void add(Value value) {
      if (!value.isString()) {
        hasPlain |= value.isNumber() || value.type() == Type::Date;
      } else if (maySpell(value.bytes())) {
        addText(value);
      } else {
        tally.addWord(value.bytes());
      }
    }
    void addText(Value text);
    void merge(const Seen& other);
    bool mayBeOutOfOrder() const { return !model.empty() && (hasLayouts || hasPlain); }

    SpeltTally tally;
    /// The first text that spelt something.
    std::string model;
    /// Others are not sure to be in order with that.
    bool hasLayouts = false;
    /// There are numbers or dates that are no text.
    bool hasPlain = false;
  };

 public:
  using Row = std::span<const Value>;

  class Watch {
   public:
    explicit Watch(OrderCheck& check) : check_(check), seen_(check.seen_.size()) {}

    /// `valueAt(row, part)`
    template <class ValueAt>
    void add(Batch::Rows rows, const ValueAt& valueAt) {
      for (size_t part = 0; part < seen_.size(); ++part) {
        for (const size_t row : rows) seen_[part].add(valueAt(row, part));
      }
    }
    void add(Row row) {
      add(Batch::firstRows(1), [row](size_t /*only*/, size_t part) { return row[part]; });
    }
    bool isSuspect() const { return std::ranges::any_of(seen_, &Seen::mayBeOutOfOrder); }
    /// Ask it of each row once it `isSuspect`. True if the reader needs the row even if it is past the sort's limit.
    bool mayBeWithinLimit(Row row);
    void finish();

   private:
    OrderCheck& check_;
    std::vector<Seen> seen_;
    /// The best keys by what the rows spell.
    std::priority_queue<std::string> best_;
    Buffer key_;
  };

  class Reader {
   public:
    explicit Reader(const OrderCheck& check) : Reader(check, check.limit_) {}
    /// For one partition of a window, which has a limit of its own.
    Reader(const OrderCheck& check, uint64_t limit)
        : check_(check), limit_(limit), last_(check.seen_.size()), lastSpelt_(last_.size()) {}

    /// Throws if the row belongs before one that is ahead of it and within the limit.
    void add(Row row);

   private:
    const OrderCheck& check_;
    uint64_t limit_;
    uint64_t count_ = 0;
    std::vector<OwnedValue> last_;
    /// Among the rows that tie with the last in all earlier parts.
    std::vector<OwnedValue> lastSpelt_;
  };

  /// A limit of zero is none. It does nothing in a lenient job.
  OrderCheck(Ordering ordering, uint64_t limit);

  bool isOpen() const;

 private:
  Spelt::Readings readingsOf(size_t part) const {
    return seen_[part].mayBeOutOfOrder() ? seen_[part].tally.readings() : 0;
  }
  [[noreturn]] void refuse(size_t part, Value first, Value second) const;

  const Ordering ordering_;
  uint64_t limit_;
  std::mutex mutex_;
  std::vector<Seen> seen_;
};

/// The check alone, for input that is in ascending order of one part already. It is judged when the pass ends.
std::unique_ptr<Source> checkOrderStage(const Ordering& ordering, Opening opening);

}  // namespace mapfold
