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

/// It has no function, which may keep state, no clock, no chance, and no time limit for all of its batches.
bool isRepeatable(const CommandCall& call) {
  return call.fields.count("maxTimeMS") == 0 &&
         !mentions(call.fields.all(), "$where $function $accumulator $functor $$NOW $rand $sampleRate $sample");
}

}  // namespace

bool mentions(Value value, std::string_view words) {
  if (value.isString())
    return value.bytes().starts_with("$$") && isListed(value.bytes().substr(0, value.bytes().find('.')), words);
  if (value.isArray()) return std::ranges::any_of(value.elements(), [&](Value each) { return mentions(each, words); });
  return value.isObject() && std::ranges::any_of(value.fields(), [&](const Field& field) {
           return isListed(field.name, words) || mentions(field.value, words);
         });
}

Cursors::Queue readAhead(const CommandCall& call, const Collection& collection, std::optional<Cursors::Limits> first,
                         const ReadResults& read) {
  Cursors::Queue queue(call.cursors);
  CollectionData data = dataOf(collection);
  data.listed = data.files(call.runtime);
  const bool mayRepeat = !call.readsToEnd && isWorthPinning(data.listed) && isRepeatable(call);
  const auto descriptor = mayRepeat ? call.cursors.claimDescriptor() : nullptr;
  if (descriptor != nullptr) data.listed[0].pinned = std::make_shared<const SteadyFile>(data.listed[0].path);
  const Collection input = collectionOf(std::move(data));
  if (descriptor != nullptr) {
    queue.remake = [input, descriptor, read, command = OwnedValue(call.fields.all())](const CommandCall& more,
                                                                                      Cursors::Queue& all) {
      read(more.with(Fields(command, command.fields()[0].name), more.execution, more.runtime), input, all.adder());
    };
  }
  if (descriptor == nullptr || !first) {
    read(call, input, queue.adder());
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
  try {
    read(call.with(call.fields, watched, runtime), input, [&](Value result) {
      const uint64_t bytes = queue.bytesAdded();
      queue.hasMore = queue.hasMore || (bytes >= kBytesAhead && (count >= first->documents || bytes >= first->bytes) &&
                                        bytes * kMostInputPerResult >= bytesRead);
      if (queue.hasMore) throw Error("the cursor pauses", Error::Kind::Cancelled);
      queue.add(result);
      ++count;
    });
  } catch (const Error&) {
    if (!queue.hasMore) throw;
  }
  return queue;
}

}  // namespace mapfold
