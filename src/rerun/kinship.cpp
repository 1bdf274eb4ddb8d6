#include "rerun/kinship.hpp"

namespace mapfold {
namespace {

/// Of two new files that repeat each other, the copy is the shorter one, or else the later.
bool mayBeOriginal(const FollowedFile& file, const FollowedFile& copy) {
  return !file.isNew || std::tuple(copy.content().size, file.changed, file.number) <
                            std::tuple(file.content().size, copy.changed, copy.number);
}

bool isTwin(const FollowedFile& file, const FollowedFile& copy) {
  return file.seen == copy.seen || file.content() == copy.content();
}

}  // namespace

bool startAlike(const FollowedFile& one, const FollowedFile& other) {
  const size_t size = std::min(one.head.size(), other.head.size());
  return size != 0 && one.head.compare(0, size, other.head, 0, size) == 0;
}

Kinship Kinship::of(const FollowedFile& newcomer, FollowedFile& other, const StartsWith& startsWith,
                    const Reopen& reopen) {
  if (!startAlike(newcomer, other) || other.id == newcomer.id) return {};
  const Samples& content = newcomer.content();
  const bool takesItsName = newcomer.input.path == other.input.path;
  // A log's successor may well start with the same header or greeting.
  const bool isSuccessor = takesItsName || newcomer.input.path == other.origin;
  const auto isInOther = [&] {
    if (isTwin(other, newcomer)) return true;
    return !other.isPacked && content.size < other.seen.size && reopen(other) &&
           content.fit(other.file, other.seen.size);
  };

  if (!other.isOrphan || (other.read.size == 0 && other.file.isOpen())) {
    if (isSuccessor || !mayBeOriginal(other, newcomer)) return {};
    if (isInOther()) return {Kind::Repeats, &other, content.size};
    // It may have been truncated since it was looked at.
    const bool hasChanged = other.file.isOpen() && !other.seen.fit(other.file, other.seen.size);
    return hasChanged ? Kinship{Kind::Unfinished, &other} : Kinship();
  }

  const Samples& counted = other.counted();
  const bool isRotated = other.wasTruncated && !isSuccessor && newcomer.changed < other.changed + kCopyPatience;
  const auto unlessByChance = [&](Kind kinship, uint64_t bytes) {
    const bool isTelling = bytes >= Samples::kBytes || takesItsName || isRotated || newcomer.isPacked != other.isPacked;
    return isTelling ? Kinship{kinship, &other, bytes} : Kinship{Kind::Alike, &other};
  };
  // A removed file that is still open is read to its end, also if its writer goes on.
  if (other.file.isOpen() && !isSuccessor && isInOther()) return unlessByChance(Kind::Within, content.size);
  if (other.read.size == 0) return {};
  if (other.read == newcomer.seen || counted == content) return unlessByChance(Kind::Heir, content.size);
  if (counted.size == 0) return {Kind::Alike, &other};
  if (content.size >= counted.size) {
    if (!startsWith(counted)) return {};
    return other.isPlain ? unlessByChance(Kind::Heir, counted.size) : Kinship{Kind::Alike, &other};
  }
  // Lines that came between the copy and the truncation have been read, and the copy lacks them.
  const bool isShort = content.size <= Samples::kBytes;
  if (isSuccessor) return isShort ? Kinship() : Kinship{Kind::Unfinished, &other};
  if (isShort || newcomer.original == other.number || (isRotated && startsWith(other.earlier)))
    return unlessByChance(Kind::Within, content.size);
  return {Kind::Unfinished, &other};
}

}  // namespace mapfold
