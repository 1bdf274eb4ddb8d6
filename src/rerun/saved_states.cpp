#include "rerun/saved_states.hpp"

#include "engine/shuffle/saved_entries.hpp"
#include "value/packed.hpp"

namespace mapfold {

void saveStates(Shuffle& shuffle, size_t workers, const BlockTaker& take) {
  const Runtime& runtime = shuffle.runtime();
  Buffer block;
  MergedEntries entries = shuffle.read(workers);
  saveEntries(shuffle.kinds().columns(), entries, runtime.interrupt,
              [&](const EntryKey& key, bool marked, Value saved) {
                if (block.empty()) block.appendRaw(uint64_t{0});
                block.appendSized(key.bytes);
                block.appendVarint(2 * key.groupSize + (marked ? 1 : 0));
                pack(block, saved);
                if (block.size() < runtime.chunkBytes && !entries.atEnd()) return;
                storeBytes(block.data(), uint64_t{block.size()});
                take(block.view());
                block.clear();
              });
}

void restoreStates(std::string_view block, ShuffleWriter& writer) {
  Arena arena;
  for (ByteReader in(block.substr(sizeof(uint64_t))); !in.atEnd(); arena.reset()) {
    const std::string_view key = in.sized();
    const uint64_t groupAndMark = in.varint();
    writer.restore({key, groupAndMark / 2}, groupAndMark % 2 != 0, unpack(in, arena));
  }
}

}  // namespace mapfold
