#include "rerun/cache_entry.hpp"

namespace mapfold {

void CacheEntry::save(Buffer& out) const {
  out.appendVarint(size);
  out.appendRaw(content);
  out.appendVarint(slot);
  out.appendRaw(types);
  out.push(reached ? 1 : 0);
  if (reached) {
    for (const uint64_t number : {reached->offset, reached->line, reached->chunks}) out.appendVarint(number);
    out.appendSized(reached->cutter);
  }
  for (const Part& part : parts) {
    out.appendVarint(part.from);
    out.appendVarint(part.to);
    out.appendRaw(part.states);
    part.facts.save(out);
    out.appendSized(part.evidence);
  }
}

CacheEntry CacheEntry::load(std::string_view bytes) {
  ByteReader in(bytes);
  CacheEntry entry{in.varint(), in.raw<Digest>(), in.varint(), in.raw<Digest>()};
  if (in.raw<char>() != 0) entry.reached = {in.varint(), in.varint(), in.varint(), std::string(in.sized())};
  do {
    entry.parts.push_back({in.varint(), in.varint(), in.raw<Digest>(), JobFacts::load(in), std::string(in.sized())});
  } while (!in.atEnd());
  return entry;
}

}  // namespace mapfold
