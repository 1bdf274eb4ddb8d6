#include "streaming/state_lines.hpp"

#include <isa-l/crc.h>

#include "base/option_names.hpp"
#include "mapfold/version.hpp"
#include "value/packed.hpp"

namespace mapfold {
namespace {

void appendTexts(Buffer& out, const std::vector<std::string>& texts) {
  out.appendVarint(texts.size());
  for (const std::string& text : texts) out.appendSized(text);
}

void readTexts(ByteReader& in, std::vector<std::string>& texts) {
  for (uint64_t count = in.varint(); count > 0; --count) texts.emplace_back(in.sized());
}

}  // namespace

uint32_t checksum(std::string_view bytes, uint32_t seed) {
  return ::crc32_gzip_refl(seed, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

void appendFacts(Buffer& out, const JobFacts& facts) {
  for (const uint64_t count : {facts.read, facts.input, facts.emits, facts.keys, facts.skipped.count})
    out.appendVarint(count);
  appendTexts(out, facts.skipped.first);
  out.appendVarint(facts.counters.size());
  for (const auto& [name, amount] : facts.counters) {
    out.appendSized(name);
    out.appendRaw(amount);
  }
  out.appendVarint(facts.findings.size());
  for (const auto& [stage, findings] : facts.findings) {
    out.appendVarint(stage);
    findings.save(out);
  }
}

JobFacts readFacts(ByteReader& in) {
  JobFacts facts;
  for (uint64_t* count : {&facts.read, &facts.input, &facts.emits, &facts.keys, &facts.skipped.count})
    *count = in.varint();
  readTexts(in, facts.skipped.first);
  for (uint64_t count = in.varint(); count > 0; --count) {
    const std::string_view name = in.sized();
    facts.count(name, in.raw<int64_t>());
  }
  for (uint64_t count = in.varint(); count > 0; --count) {
    const size_t stage = in.varint();
    facts.findings[stage] = Findings::load(in);
  }
  return facts;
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
  mapfold::appendFacts(payload_, facts);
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
    throw Error(concat("the line is damaged, or its map task had another ", option("--reduce"), " or ",
                       option("--pipeline"), ",", " or was not mapfold " MAPFOLD_VERSION));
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
    line.facts = readFacts(in);
    return line;
  }
  line.marked = in.raw<uint8_t>() != 0;
  key_ = concat(*group, in.sized());
  line.key = {key_, group->size()};
  line.savedState = unpack(in, arena_);
  return line;
}

}  // namespace mapfold
