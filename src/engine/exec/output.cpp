#include "engine/exec/output.hpp"

#include <algorithm>
#include <array>

#include "value/bson.hpp"
#include "value/json/json_writer.hpp"
#include "value/packed.hpp"
#include "value/partial.hpp"

namespace mapfold {

void encodeDocument(Buffer& out, Output::Encoding encoding, Value document, const Place& place,
                    std::string_view previousFile) {
  switch (encoding) {
    case Output::Encoding::Nothing:
    case Output::Encoding::Own:
      return;
    case Output::Encoding::Lines:
      out.append(document.bytes());
      return out.push('\n');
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

Value completed(Value value, Arena& arena) {
  if (!isPartial(value)) return value;
  const std::span<Field> fields = arena.allocateArray<Field>(heldFields(value).size());
  size_t count = 0;
  for (const Field& field : heldFields(value)) {
    if (field.value.exists()) fields[count++] = {field.name, completed(field.value, arena)};
  }
  return Value::objectOf(fields.first(count));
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
    if (failure == nullptr && leaveToOthers()) return !shared_.turns_.closed();
    // A limited run has to know whether the limit came before the failure. Otherwise a task gives all or nothing.
    if (failure != nullptr && shared_.limit_ == UINT64_MAX ? !shared_.turns_.await(ticket_) : !drain()) return false;
    if (failure != nullptr) std::rethrow_exception(failure);
  } catch (...) {
    shared_.error_.capture(ticket);
    shared_.turns_.close();
    return false;
  }
  shared_.endTurn();
  return true;
}

/// Before the task's turn, its bytes may be left to the worker ahead. So one slow task does not hold up the others.
bool OrderedOutput::Writer::leaveToOthers() {
  constexpr size_t kMostTasks = 64;
  if (shared_.limit_ != UINT64_MAX || encoder_ != nullptr || !skipped_.empty()) return false;
  const std::lock_guard lock(shared_.mutex_);
  if (shared_.turns_.turn() == ticket_ || shared_.left_.size() == kMostTasks ||
      shared_.leftBytes_ + bytes_.capacity() > shared_.mostHeldBytes())
    return false;
  shared_.leftBytes_ += bytes_.capacity();
  shared_.left_.emplace(ticket_, Left{std::move(bytes_), std::exchange(documents_, 0)});
  if (shared_.spare_.empty()) return true;
  bytes_.swap(shared_.spare_.back());
  shared_.spare_.pop_back();
  return true;
}

/// Also takes the turns of the next tasks that have left their bytes.
void OrderedOutput::endTurn() {
  for (std::unique_lock lock(mutex_);;) {
    turns_.next();
    const uint64_t ticket = turns_.turn();
    auto next = left_.extract(ticket);
    if (next.empty()) return;
    Left& left = next.mapped();
    lock.unlock();
    write(ticket, left.bytes.view(), left.documents, nullptr);
    lock.lock();
    leftBytes_ -= left.bytes.capacity();
    left.bytes.clear();
    spare_.push_back(std::move(left.bytes));
  }
}

/// False if the output has failed.
bool OrderedOutput::write(uint64_t ticket, std::string_view bytes, uint64_t documents, Encoder* encoder) {
  try {
    if (!bytes.empty()) output_.write(bytes, documents);
    if (!bytes.empty() && encoder != nullptr) encoder->wrote(bytes.size());
  } catch (...) {
    // Caught here, so that no caller takes the output's failure for its functor's.
    error_.capture(ticket);
    turns_.close();
    return false;
  }
  written_ += documents;
  return true;
}

bool OrderedOutput::Writer::take(const Batch& batch) {
  const bool inPieces = batch.backing != nullptr && shared_.output_.encoding == Output::Encoding::JsonLines &&
                        shared_.limit_ == UINT64_MAX;
  const size_t mostBytes = shared_.mostHeldBytes();
  return std::ranges::all_of(batch.rows, [&](size_t row) {
    if (!inPieces) return add(batch.document(row)) && endDocument(mostBytes);
    if (!addInPieces(batch.document(row), *batch.backing)) return false;
    bytes_.push('\n');
    return endDocument(mostBytes);
  });
}

inline bool OrderedOutput::Writer::add(const Document& document) {
  if (shared_.output_.encoding == Output::Encoding::Packed) {
    const Place place = document.place();
    encodeDocument(bytes_, Output::Encoding::Packed, document, place, previousFile_);
    if (place.file != previousFile_) previousFile_ = place.file;
  } else if (encoder_ != nullptr) {
    while (!encoder_->append(bytes_, document)) {
      if (!drain()) return false;
    }
  } else {
    encodeDocument(bytes_, shared_.output_.encoding, document);
  }
  return true;
}

/// Writes as it goes, so that neither the value nor its text has to be in memory at once.
bool OrderedOutput::Writer::addInPieces(Value value, const Values::Backing& backing) {
  if ((!value.isObject() && !value.isArray()) || value.size() == 0) {
    appendJson(bytes_, value);
    if (bytes_.size() < shared_.runtime_.bufferBytes() / 8) return true;
    backing.dropPages();
    return drain();
  }
  for (size_t i = 0; i < value.size(); ++i) {
    bytes_.push(i != 0 ? ',' : value.isArray() ? '[' : '{');
    if (value.isObject()) {
      appendJsonString(bytes_, value.fields()[i].name);
      bytes_.push(':');
    }
    if (!addInPieces(value.isArray() ? value[i] : value.fields()[i].value, backing)) return false;
  }
  bytes_.push(value.isArray() ? ']' : '}');
  return true;
}

void OrderedOutput::Writer::skip(const std::function<std::string()>& explain) {
  skipped_.push_back({documents_, skipped_.size() < Skipped::kShown ? explain() : ""});
}

inline bool OrderedOutput::Writer::endDocument(size_t mostBytes) {
  ++documents_;
  if (shared_.limit_ != UINT64_MAX) ends_.push_back(bytes_.size());
  if (documents_ < shared_.limit_ && bytes_.size() < mostBytes) return true;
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
  if (!shared_.write(ticket_, bytes_.view(), count, encoder_.get())) return false;
  bytes_.clear();
  ends_.clear();
  skipped_.clear();
  documents_ = 0;
  if (count == wanted) shared_.turns_.close();
  return count != wanted;
}

}  // namespace mapfold
