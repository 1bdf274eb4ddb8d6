#include "engine/output.hpp"

#include <array>

#include "value/bson.hpp"
#include "value/json_writer.hpp"
#include "value/packed.hpp"

namespace mapfold {

void encodeDocument(Buffer& out, Output::Encoding encoding, Value document, const Place& place,
                    std::string_view previousFile) {
  switch (encoding) {
    case Output::Encoding::Nothing:
      return;
    case Output::Encoding::JsonLines:
    case Output::Encoding::TypedJsonLines:
      appendJson(out, document, encoding == Output::Encoding::JsonLines ? JsonStyle::Relaxed : JsonStyle::KeepTypes);
      return out.push('\n');
    case Output::Encoding::Bson:
      return appendBson(out, document);
    case Output::Encoding::Packed: {
      const bool newFile = out.empty() || place.file != previousFile;
      out.appendVarint(place.line * 2 + (newFile ? 1 : 0));
      if (newFile) {
        out.appendSized(place.file);
        out.appendSized(place.collection);
      }
      pack(out, document);
    }
  }
}

void OrderedOutput::run(size_t workers, const std::function<void(Writer&)>& work) {
  runWorkers(workers, [&] {
    Writer writer(*this);
    try {
      work(writer);
    } catch (...) {
      error_.capture(UINT64_MAX);
      turns_.close();
    }
  });
  error_.rethrow();
}

bool OrderedOutput::Writer::runTask(uint64_t ticket, const std::function<void()>& produce) {
  ticket_ = ticket;
  try {
    std::exception_ptr failure;
    try {
      shared_.runtime_.interrupt.check();
      produce();
    } catch (...) {
      failure = std::current_exception();
    }
    // A limited run has to know whether the limit came before the failure. Otherwise a task gives all or nothing.
    if (failure != nullptr && shared_.limit_ == UINT64_MAX ? !shared_.turns_.await(ticket_) : !drain()) return false;
    if (failure != nullptr) std::rethrow_exception(failure);
  } catch (...) {
    shared_.error_.capture(ticket);
    shared_.turns_.close();
    return false;
  }
  shared_.turns_.next();
  return true;
}

bool OrderedOutput::Writer::runTasks(size_t count, const std::function<void(size_t)>& produce) {
  for (size_t ticket = 0; (ticket = shared_.tickets_++) < count;) {
    if (!runTask(ticket, [&] { produce(ticket); })) return false;
  }
  return true;
}

bool OrderedOutput::Writer::add(Value document, const Place& place) {
  encodeDocument(bytes_, shared_.output_.encoding, document, place, previousFile_);
  if (place.file != previousFile_) previousFile_ = place.file;
  return endDocument();
}

bool OrderedOutput::Writer::addResult(Value key, Value value, const std::function<void()>& afterPiece) {
  if (shared_.output_.encoding != Output::Encoding::JsonLines) {
    const std::array<Field, 2> fields = {{{"_id", key}, {"value", value.exists() ? value : Value(nullptr)}}};
    return add(Value::objectOf(fields));
  }
  bytes_.append("{\"_id\":");
  appendJson(bytes_, key);
  bytes_.append(",\"value\":");
  if (value.isArray() && value.size() != 0) {
    char separator = '[';
    for (const Value element : value.elements()) {
      bytes_.push(std::exchange(separator, ','));
      appendJson(bytes_, element);
      if (bytes_.size() < shared_.runtime_.bufferBytes() / 8) continue;
      if (!drain()) return false;
      afterPiece();
    }
    bytes_.push(']');
  } else {
    appendJson(bytes_, value);
  }
  bytes_.append("}\n");
  return endDocument();
}

void OrderedOutput::Writer::skip(const std::function<std::string()>& explain) {
  skipped_.push_back({documents_, skipped_.size() < Skipped::kShown ? explain() : ""});
}

inline bool OrderedOutput::Writer::endDocument() {
  constexpr size_t kMostHeld = 4 << 20;
  ++documents_;
  if (shared_.limit_ != UINT64_MAX) ends_.push_back(bytes_.size());
  if (documents_ < shared_.limit_ && bytes_.size() < std::min(shared_.runtime_.bufferBytes(), kMostHeld)) return true;
  shared_.runtime_.interrupt.check();
  return drain();
}

/// Waits for the task's turn and writes what it has. False if the output has ended.
bool OrderedOutput::Writer::drain() {
  if (!shared_.turns_.await(ticket_)) return false;
  const uint64_t wanted = shared_.limit_ - shared_.written_;
  const uint64_t count = std::min(documents_, wanted);
  if (shared_.limit_ != UINT64_MAX) bytes_.truncate(count == 0 ? 0 : ends_[count - 1]);
  for (SkippedLine& line : skipped_) {
    if (line.documentsBefore >= wanted) break;
    if (shared_.skipped_.count++ < Skipped::kShown) shared_.skipped_.first.push_back(std::move(line.message));
  }
  try {
    if (!bytes_.empty()) shared_.output_.write(bytes_.view(), count);
  } catch (...) {
    // Caught here, so that no caller takes the output's failure for its functor's.
    shared_.error_.capture(ticket_);
    shared_.turns_.close();
    return false;
  }
  shared_.written_ += count;
  bytes_.clear();
  ends_.clear();
  skipped_.clear();
  documents_ = 0;
  if (count == wanted) shared_.turns_.close();
  return count != wanted;
}

}  // namespace mapfold
