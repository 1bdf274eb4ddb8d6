#include "engine/exec/spool.hpp"

#include <algorithm>
#include <atomic>

#include "input/chunks/batch_builder.hpp"
#include "value/key.hpp"
#include "value/packed.hpp"

namespace mapfold {
namespace {

uint32_t hashOfId(Value id, Buffer& bytes) {
  bytes.clear();
  appendKey(bytes, id);
  return static_cast<uint32_t>(std::hash<std::string_view>()(bytes.view()));
}

}  // namespace

std::shared_ptr<const Spool> spooled(const Runtime& runtime, std::string name,
                                     const std::function<void(const Output&)>& produce) {
  auto spool = std::make_shared<Spool>(runtime, std::move(name));
  produce(spool->output());
  spool->finish();
  return spool;
}

Output visiting(std::function<void(const Document&)> visit) {
  struct KnownPlace final : Locator {
    Place locate(uint64_t /*mark*/) const override { return place; }
    Place place;
  };
  return {Output::Encoding::Packed, [each = std::move(visit)](std::string_view bytes, uint64_t /*documents*/) {
            Arena arena;
            KnownPlace known;
            for (ByteReader packed(bytes); !packed.atEnd(); arena.reset())
              each(Document(decodeDocument(packed, arena, known.place), &known, 0));
          }};
}

Value decodeDocument(ByteReader& in, Arena& arena, Place& place) {
  decodePlace(in, place);
  return unpack(in, arena);
}

class Spool::Reading final : public Source {
 public:
  Reading(std::shared_ptr<const Spool> all, uint64_t skipped, const Runtime* runtime)
      : spool(std::move(all)), skip(skipped), watcher(runtime) {}

  std::unique_ptr<ChunkReader> reader() override;
  uint64_t mostChunks() const override { return spool->blocks_.size(); }
  void stop() override { tickets += spool->blocks_.size(); }

  const std::shared_ptr<const Spool> spool;
  const uint64_t skip;
  const Runtime* const watcher;
  std::atomic<uint64_t> tickets = 0;
  std::atomic<uint64_t> bytesRead = 0;
};

class Spool::Reader final : public ChunkReader {
 public:
  explicit Reader(Reading& reading) : reading_(reading), spool_(*reading.spool) {}

  bool next() override { return (ticket_ = reading_.tickets++) < spool_.blocks_.size(); }
  uint64_t ticket() const override { return ticket_; }
  Place locate(uint64_t mark) const override { return places_[mark % places_.size()]; }

  void read(DocumentSink& sink) override {
    if (reading_.watcher != nullptr)
      reading_.watcher->report({reading_.bytesRead += spool_.blocks_[ticket_].size, spool_.bytes_});
    batch_.readChunk(sink, [this] {
      Place place;
      uint64_t number = spool_.blocks_[ticket_].documentsBefore;
      for (ByteReader bytes(spool_.load(ticket_, buffer_)); !bytes.atEnd();) {
        const Value document = decodeDocument(bytes, batch_.arena(), place);
        if (++number <= reading_.skip) continue;
        const bool isTotals = (place.line & kTotalsLine) != 0;
        place.line &= ~kTotalsLine;
        const bool keepsPlace = place.line != 0 || spool_.name_.empty();
        places_[number % places_.size()] = keepsPlace ? place : Place{spool_.name_, spool_.name_, number};
        if (!batch_.add(document, isTotals ? number | kTotalsMark : number) || (isTotals && !batch_.flush())) return;
      }
    });
  }

 private:
  Reading& reading_;
  const Spool& spool_;
  uint64_t ticket_ = 0;
  Buffer buffer_;
  BatchBuilder batch_{PathSet::all(), *this};
  std::array<Place, Batch::kMostRows> places_;
};

std::unique_ptr<ChunkReader> Spool::Reading::reader() { return std::make_unique<Reader>(*this); }

Spool::Spool(const Runtime& runtime, std::string name)
    : name_(std::move(name)),
      budget_(runtime.spoolBytes()),
      blockBytes_(runtime.chunkBytes),
      tempDir_(runtime.tempDir) {}

Output Spool::output() {
  return {Output::Encoding::Packed, [this](std::string_view bytes, uint64_t documents) {
            if (pending_.empty() && bytes.size() >= blockBytes_ / 4) return addBlock(bytes, documents);
            pending_.append(bytes);
            count(documents);
          }};
}

void Spool::add(Value document) {
  encodeDocument(pending_, Output::Encoding::Packed, document);
  count(1);
}

void Spool::count(uint64_t documents) {
  pendingDocuments_ += documents;
  if (pending_.size() >= blockBytes_) closeBlock();
}

void Spool::closeBlock() {
  addBlock(pending_.view(), std::exchange(pendingDocuments_, 0));
  pending_.clear();
}

void Spool::addBlock(std::string_view bytes, uint64_t documents) {
  Block block{"", fileBytes_, bytes.size(), documents_};
  if (memory_.usedBytes() + block.size <= budget_) {
    block.bytes = memory_.copy(bytes);
  } else {
    if (!file_.isOpen()) file_ = File::temporary(tempDir_);
    file_.write(bytes);
    fileBytes_ += block.size;
  }
  blocks_.push_back(block);
  documents_ += documents;
  bytes_ += bytes.size();
}

void Spool::forEachBlock(const std::function<void(std::string_view)>& visit) const {
  Buffer buffer;
  for (size_t block = 0; block < blocks_.size(); ++block) visit(load(block, buffer));
}

void Spool::finish() {
  if (!pending_.empty()) closeBlock();
  pending_ = Buffer();
}

std::string_view Spool::load(size_t block, Buffer& buffer) const {
  const Block& found = blocks_[block];
  if (!found.bytes.empty()) return found.bytes;
  file_.readAt(found.offset, buffer.room(found.size), found.size);
  return {buffer.data(), found.size};
}

std::unique_ptr<Source> Spool::source(std::shared_ptr<const Spool> spool, uint64_t skip, const Runtime* watcher) {
  return std::make_unique<Reading>(std::move(spool), skip, watcher);
}

void Spool::indexIds() const {
  Buffer buffer;
  Buffer key;
  Arena arena;
  Place unused;
  ids_.clear();
  ids_.reserve(documents_);
  for (uint32_t block = 0; block < blocks_.size(); ++block) {
    const std::string_view bytes = load(block, buffer);
    for (ByteReader in(bytes); !in.atEnd(); arena.reset()) {
      const size_t left = in.rest().size();
      const Value id = decodeDocument(in, arena, unused)["_id"];
      if (!id.exists()) continue;
      ids_.push_back({hashOfId(id, key), block, static_cast<uint32_t>(bytes.size() - left),
                      static_cast<uint32_t>(left - in.rest().size())});
    }
  }
  std::ranges::sort(ids_);
}

OwnedValue Spool::lookUp(Value key) const {
  std::call_once(indexed_, &Spool::indexIds, this);
  Buffer buffer;
  Arena arena;
  Place unused;
  const uint32_t hash = hashOfId(key, buffer);
  for (auto at = std::ranges::lower_bound(ids_, hash, {}, &IdSlot::hash); at != ids_.end() && at->hash == hash; ++at) {
    const IdSlot& slot = *at;
    const Block& block = blocks_[slot.block];
    buffer.clear();
    if (block.bytes.empty()) file_.readAt(block.offset + slot.offset, buffer.room(slot.size), slot.size);
    ByteReader in({block.bytes.empty() ? buffer.data() : block.bytes.data() + slot.offset, slot.size});
    if (const Value document = decodeDocument(in, arena, unused); document["_id"] == key) return document;
  }
  return {};
}

Value Spool::Cursor::next() {
  if (rest_.atEnd()) {
    if (block_ == spool_.blocks_.size()) return {};
    rest_ = ByteReader(spool_.load(block_++, buffer_));
  }
  arena_.reset();
  Place unused;
  return decodeDocument(rest_, arena_, unused);
}

}  // namespace mapfold
