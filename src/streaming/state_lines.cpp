#include "streaming/state_lines.hpp"

#include <isa-l/crc.h>

#include "base/option_names.hpp"
#include "mapfold/version.hpp"
#include "value/packed.hpp"

namespace mapfold {

uint32_t checksum(std::string_view bytes, uint32_t seed) {
  return ::crc32_gzip_refl(seed, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

StateLines::StateLines(std::string_view reducer, bool ordered)
    : seed_(checksum(reducer, checksum(MAPFOLD_VERSION))), ordered_(ordered) {}

void StateLines::begin(const LineStamp& stamp) {
  payload_.clear();
  payload_.appendRaw(stamp.map);
  payload_.appendRaw(stamp.options);
  if (!ordered_) return;
  payload_.appendVarint(stamp.slot);
  payload_.appendRaw(stamp.owner);
}

void StateLines::end(Buffer& out, std::string_view group) {
  payload_.appendRaw(checksum(payload_.view(), checksum(group, seed_)));
  out.append(group.empty() ? std::string(kFactsKey) : toHex(group));
  out.push('\t');
  out.append(toBase64(payload_.view()));
  out.push('\n');
}

void StateLines::appendEntry(Buffer& out, const LineStamp& stamp, const EntryKey& key, bool marked, Value savedState) {
  begin(stamp);
  payload_.push(marked ? 1 : 0);
  payload_.appendSized(key.bytes.substr(key.groupSize));
  pack(payload_, savedState);
  end(out, key.group());
}

void StateLines::appendFacts(Buffer& out, const LineStamp& stamp, uint64_t firstPiece, const JobFacts& facts) {
  begin(stamp);
  payload_.appendVarint(firstPiece);
  facts.save(payload_);
  end(out, "");
}

StateLines::Line StateLines::read(std::string_view text) {
  constexpr size_t kChecksumBytes = sizeof(uint32_t);
  const size_t tab = text.find('\t');
  std::optional<std::string> group = text.substr(0, tab) == kFactsKey ? "" : fromHex(text.substr(0, tab));
  const std::optional<std::string> payload = fromBase64(text.substr(tab + 1));
  if (tab == std::string_view::npos || !group || !payload || payload->size() < kChecksumBytes) {
    throw Error(concat("this is not a line of `mapfold task map`: ", printable(shortened(text))));
  }
  arena_.reset();
  ByteReader whole(arena_.copy(*payload));
  ByteReader in(whole.take(payload->size() - kChecksumBytes));
  if (whole.raw<uint32_t>() != checksum(in.rest(), checksum(*group, seed_))) {
    throw Error(concat("the line is damaged, or its map task had another ", option("reduce"), " or ",
                       option("pipeline"), ",", " or was not mapfold " MAPFOLD_VERSION));
  }

  Line line;
  line.stamp.map = in.raw<uint32_t>();
  line.stamp.options = in.raw<uint32_t>();
  if (ordered_) {
    line.stamp.slot = in.varint();
    line.stamp.owner = in.raw<uint32_t>();
  }
  if (group->empty()) {
    line.firstPiece = in.varint();
    line.facts = JobFacts::load(in);
    return line;
  }
  line.marked = in.raw<uint8_t>() != 0;
  key_ = concat(*group, in.sized());
  line.key = {key_, group->size()};
  line.savedState = unpack(in, arena_);
  return line;
}

}  // namespace mapfold
