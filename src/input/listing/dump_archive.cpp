#include "input/listing/dump_archive.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "input/bytes/append_mark.hpp"
#include "value/bson.hpp"
#include "value/limits.hpp"

namespace mapfold {
namespace {

/// Walks the archive's BSON documents, and the terminators between their groups.
class Frames {
 public:
  Frames(std::unique_ptr<Lookahead> bytes, std::string name) : in_(std::move(bytes)), name_(std::move(name)) {
    in_->consume(need(kDumpArchiveMark.size()).size());
  }

  /// The length of the next document. Zero for a terminator, which is consumed.
  size_t nextLength() {
    const auto length = loadBytes<uint32_t>(need(sizeof(uint32_t)).data());
    if (length == UINT32_MAX) {
      in_->consume(sizeof length);
      return 0;
    }
    if (length < 5 || length > kMaxDocumentBytes) damaged();
    return length;
  }
  /// Missing for a terminator. It lasts until the next call.
  Value nextDocument() {
    const size_t length = nextLength();
    if (length == 0) return {};
    arena_.reset();
    ByteReader bytes(arena_.copy(need(length)));
    in_->consume(length);
    try {
      return BsonReader(arena_).read(bytes, length);
    } catch (const Error&) {
      damaged();
    }
  }
  /// From 1 to `most` bytes, which last until the next call.
  std::string_view take(size_t most) {
    need(1);
    const std::string_view bytes = in_->held().substr(0, most);
    in_->consume(bytes.size());
    return bytes;
  }
  std::string_view textOf(Value value) const {
    if (!value.isString()) damaged();
    return value.bytes();
  }
  [[noreturn]] void damaged() const { throw Error(name_ + ": the dump archive is damaged: copy it, or dump, again"); }

 private:
  std::string_view need(size_t count) {
    while (in_->held().size() < count) {
      if (!in_->readMore()) throw Error(concat(name_, ": the dump archive ", kCutShort));
    }
    return in_->held().substr(0, count);
  }

  std::unique_ptr<Lookahead> in_;
  std::string name_;
  Arena arena_;
};

class CollectionStream final : public ByteStream {
 public:
  CollectionStream(std::unique_ptr<Lookahead> bytes, const std::string& name, DumpedCollection collection)
      : frames_(std::move(bytes), name), collection_(std::move(collection)) {}

  size_t read(char* to, size_t size) override {
    size_t done = 0;
    while (done < size && !ended_) {
      if (left_ == 0 && (left_ = frames_.nextLength()) == 0) {
        if (done != 0) return addToChecksum(to, done, true);
        startSegment();
        continue;
      }
      const std::string_view bytes = frames_.take(wanted_ ? std::min(left_, size - done) : left_);
      left_ -= bytes.size();
      if (wanted_) done += bytes.copy(to + done, bytes.size());
    }
    return addToChecksum(to, done, false);
  }

 private:
  size_t addToChecksum(const char* bytes, size_t size, bool segmentEnded) {
    checksum_ = extendChecksum(checksum_, {bytes, size});
    if (segmentEnded) startSegment();
    return size;
  }

  void startSegment() {
    const Value header = frames_.nextDocument();
    wanted_ = frames_.textOf(header["db"]) == collection_.database &&
              frames_.textOf(header["collection"]) == collection_.name;
    ended_ = wanted_ && header["EOF"] == true;
    if (ended_ && header["CRC"] != static_cast<int64_t>(checksum_)) frames_.damaged();
  }

  Frames frames_;
  DumpedCollection collection_;
  /// The list of collections is passed over like another collection's segment.
  bool wanted_ = false;
  bool ended_ = false;
  size_t left_ = 0;  ///< Of the current document.
  uint64_t checksum_ = 0;
};

}  // namespace

std::vector<DumpedCollection> listDumpArchive(std::unique_ptr<Lookahead> bytes, const std::string& name) {
  Frames frames(std::move(bytes), name);
  if (const std::string_view version = frames.textOf(frames.nextDocument()["version"]); version != "0.1") {
    throw Error(concat(name, ": the dump archive has the unknown version ", shortened(version), ": dump to a folder"));
  }
  std::vector<DumpedCollection> collections;
  for (Value entry = frames.nextDocument(); entry.exists(); entry = frames.nextDocument()) {
    const auto text = [&](std::string_view field) { return std::string(frames.textOf(entry[field])); };
    collections.push_back({text("db"), text("collection"), text("metadata")});
  }
  return collections;
}

std::unique_ptr<ByteStream> readDumpArchive(std::unique_ptr<Lookahead> bytes, const std::string& name,
                                            DumpedCollection collection) {
  return std::make_unique<CollectionStream>(std::move(bytes), name, std::move(collection));
}

}  // namespace mapfold
