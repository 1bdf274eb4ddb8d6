#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/bytes.hpp"
#include "base/file.hpp"
#include "engine/shuffle/entry.hpp"
#include "mapfold/value.hpp"
#include "store/allowance.hpp"

namespace mapfold {

/// Bytes of a file. Never empty.
struct Extent {
  uint64_t offset;
  uint32_t size;
};

/// The same for `_id`s that MongoDB takes as equal. Each one has a seed of its own.
class IdHash {
 public:
  uint32_t operator()(Value id) const;

 private:
  KeyHash hash_;
  mutable Buffer key_;
};

/// Where the document with each `_id` lies: a hash table of 16 bytes an entry, in a temporary file if the allowance has
/// no room. It keeps no `_id`, and reads one back where a hash matches.
class IdIndex {
 public:
  /// The value need last only until the next call.
  using ReadId = std::function<Value(Extent)>;

  IdIndex(Allowance& allowance, ReadId readId) : allowance_(allowance), readId_(std::move(readId)) {}

  /// The last extent that was read back is the one returned.
  std::optional<Extent> find(Value id);
  /// False if it replaced an entry.
  bool set(Value id, Extent extent);

 private:
  struct Slot {
    uint64_t offset = 0;
    uint32_t size = 0;
    uint32_t hash = 0;
  };
  struct Table {
    Slot at(uint64_t index) const;
    void put(uint64_t index, const Slot& slot);
    /// Takes the high bits, so that growing visits both tables in order.
    uint64_t home(uint32_t hash) const { return hash * size >> 32; }

    uint64_t size = 0;
    Allowance::Lease lease;
    std::vector<Slot> slots;
    File file;
  };

  /// The slot of the `_id`, or the empty one where it belongs.
  uint64_t probe(Value id, uint32_t hash, Slot& slot) const;
  void grow();

  Allowance& allowance_;
  ReadId readId_;
  Table table_;
  uint64_t entries_ = 0;
  IdHash hash_;
};

}  // namespace mapfold
