#include "streaming/line_shuffle.hpp"

#include "value/key.hpp"

namespace mapfold {
namespace {

constexpr size_t kPartBytes = 2;
constexpr size_t kLineBlockBytes = 64 << 10;

std::string partPrefix(unsigned part) { return {static_cast<char>(part >> 8), static_cast<char>(part)}; }

std::vector<std::string> startsOfParts(unsigned parts) {
  std::vector<std::string> starts;
  for (unsigned part = 1; part < parts; ++part) starts.push_back(partPrefix(part));
  return starts;
}

}  // namespace

LineShuffle::LineShuffle(const Runtime& runtime, const StreamSettings& settings, unsigned parts)
    : settings_(settings), parts_(parts), shuffle_(runtime, {{&tally_}}, 0, startsOfParts(parts)) {}

void LineShuffle::Writer::add(std::string_view line, const KeySplit& split) {
  const StreamSettings& settings = lines_.settings_;
  const size_t keyEnd = split.find(line);
  const std::string_view key = line.substr(0, keyEnd);
  Buffer& out = writer_.keys();
  const size_t start = out.size();
  if (lines_.parts_ > 1) out.append(partPrefix(settings.partitioner.partition(key, lines_.parts_)));
  if (settings.comparator.empty()) {
    appendKey(out, key);
  } else {
    settings.comparator.appendOrder(out, key);
  }
  const size_t groupSize = out.size() - start;
  EntryKey::appendColumn(out, 0);
  if (!settings.comparator.empty()) appendKey(out, key);
  if (keyEnd != std::string_view::npos) out.append(line.substr(keyEnd + split.separator.size()));
  queue_.push_back(writer_.endKey(start, groupSize, false));
  if (queue_.size() == Batch::kMostRows || out.size() > kLineBlockBytes) flush();
}

void LineShuffle::Writer::flush() {
  std::array<void*, Batch::kMostRows> tallies;
  writer_.locate(queue_, 0, tallies.data());
  for (void* tally : std::span(tallies).first(queue_.size())) ++static_cast<Tally*>(tally)->count;
  queue_.clear();
  writer_.settle();
}

void LineShuffle::read(unsigned part, std::string_view separator, const std::function<bool(std::string_view)>& write) {
  Buffer block;
  Arena arena;
  const size_t pieces = shuffle_.arrange();
  const auto startOf = [&](unsigned each) {
    return each == 0 ? 0 : each >= parts_ ? pieces : shuffle_.pieceAt(partPrefix(each));
  };
  for (MergedEntries entries = shuffle_.read(startOf(part), startOf(part + 1)); !entries.atEnd(); arena.reset()) {
    const MergedEntries::Taken entry = entries.take();
    ByteReader group(entry.key.group().substr(parts_ > 1 ? kPartBytes : 0));
    ByteReader detail(entry.key.detail());
    const std::string_view key = readKey(settings_.comparator.empty() ? group : detail, arena).bytes();
    for (uint64_t count = static_cast<const Tally*>(entry.state)->count; count > 0; --count) {
      block.append(key);
      separator.size() == 1 ? block.push(separator[0]) : block.append(separator);
      block.append(detail.rest());
      block.push('\n');
      if (block.size() < kLineBlockBytes) continue;
      shuffle_.runtime().interrupt.check();
      if (!write(block.view())) return;
      block.clear();
    }
  }
  if (!block.empty()) write(block.view());
}

}  // namespace mapfold
