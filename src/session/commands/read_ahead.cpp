#include "session/commands/read_ahead.hpp"

#include <algorithm>
#include <atomic>

#include "api/collection_state.hpp"
#include "input/bytes/steady_file.hpp"
#include "input/format.hpp"

namespace mapfold {
namespace {

constexpr uint64_t kBytesAhead = 1 << 20;
/// The start of the file is read twice. That costs little beside the results, if it is at most so many times as large.
constexpr uint64_t kMostInputPerResult = 8;

/// The store only appends to a file or replaces it, so one that is open keeps what it had.
bool isWorthPinning(std::span<const InputFile> files) {
  return files.size() == 1 && files[0].size > kBytesAhead && formatOf(files[0].format).isStored &&
         files[0].archive == nullptr && files[0].copy == nullptr;
}

}  // namespace

bool isRepeatable(const CommandCall& call) {
  const std::string text = call.fields.all().toString();
  const auto has = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  return call.fields.count("maxTimeMS") == 0 &&
         std::ranges::none_of(std::array{"$where", "$function", "$$NOW", "$rand", "$sampleRate"}, has);
}

Cursors::Queue readAhead(const CommandCall& call, const Collection& collection, Cursors::Limits first,
                         ReadResults read) {
  Cursors::Queue queue(call.cursors);
  CollectionData data = dataOf(collection);
  data.listed = data.files(call.runtime);
  const bool mayPause = !call.readsToEnd && isWorthPinning(data.listed) && isRepeatable(call);
  const auto descriptor = mayPause ? call.cursors.claimDescriptor() : nullptr;
  if (descriptor != nullptr) data.listed[0].pinned = std::make_shared<const SteadyFile>(data.listed[0].path);
  const Collection input = collectionOf(std::move(data));
  if (descriptor == nullptr) {
    read(call, input, [&](Value result) { queue.add(result); });
    return queue;
  }

  std::atomic<uint64_t> bytesRead = 0;
  Execution watched = call.execution;
  watched.progress = [&](const Progress& progress) {
    bytesRead = progress.bytesRead;
    if (call.execution.progress) call.execution.progress(progress);
  };
  Runtime runtime(watched);
  uint64_t count = 0;
  bool paused = false;
  try {
    read(call.with(call.fields, watched, runtime), input, [&](Value result) {
      const uint64_t bytes = queue.bytesAdded();
      paused = paused || (bytes >= kBytesAhead && (count >= first.documents || bytes >= first.bytes) &&
                          bytes * kMostInputPerResult >= bytesRead);
      if (paused) throw Error("the cursor pauses", Error::Kind::Cancelled);
      queue.add(result);
      ++count;
    });
  } catch (const Error&) {
    if (!paused) throw;
    queue.addRest = [input, descriptor, count, read, command = OwnedValue(call.fields.all())](const CommandCall& more,
                                                                                              Cursors::Queue& rest) {
      const Fields fields(command, command.fields()[0].name);
      uint64_t seen = 0;
      read(more.with(fields, more.execution, more.runtime), input, [&](Value result) {
        if (++seen > count) rest.add(result);
      });
    };
  }
  return queue;
}

}  // namespace mapfold
