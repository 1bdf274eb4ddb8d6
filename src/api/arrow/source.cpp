#include <cstring>
#include <mutex>

#include "api/arrow/column_reader.hpp"
#include "api/arrow/owned.hpp"
#include "api/collection_state.hpp"
#include "input/chunks/batch_builder.hpp"
#include "input/tables.hpp"
#include "mapfold/arrow.hpp"
#include "value/failure.hpp"

namespace mapfold::arrow {
namespace {

ArrowTable::Columns columnsOf(const PathSet& wanted) {
  if (wanted.isAll()) return std::nullopt;
  std::vector<std::string> names;
  for (const PathSet::Branch& branch : wanted.branches()) names.push_back(branch.name);
  return names;
}

/// One pass over a table.
struct OpenTable {
  OpenTable(const ArrowTable& table, const PathSet& paths, const TimeZone& zone)
      : name(table.name),
        collection(std::filesystem::path(name).stem()),
        stream(table.open(columnsOf(paths))),
        schema(fetch(stream.get_schema)),
        wanted(schema, paths, zone),
        whole(schema, PathSet::all(), zone) {}

  template <class Abi>
  Owned<Abi> fetch(int (*get)(ArrowArrayStream*, Abi*)) {
    if (stream.release == nullptr) throw Error::usage(name + ": the Arrow stream has been released");
    Abi part{};
    const int code = get(&stream, &part);
    if (code == 0) return Owned<Abi>(part);
    const char* text = stream.get_last_error(&stream);
    throw Error(concat(name, ": the Arrow stream failed: ", text != nullptr ? text : std::strerror(code)));
  }

  const std::string name;
  const std::string collection;
  Owned<ArrowArrayStream> stream;
  const Owned<ArrowSchema> schema;
  const ColumnReader wanted;
  const ColumnReader whole;
  uint64_t rowsFetched = 0;
};

/// Rows of one batch.
struct Slice {
  std::shared_ptr<OpenTable> table;
  std::shared_ptr<const Owned<ArrowArray>> batch;
  /// Of the batch's first row in its table, from 1.
  uint64_t firstNumber = 0;
  int64_t start = 0;
  int64_t end = 0;
};

class TableSource final : public Source {
 public:
  TableSource(std::vector<ArrowTable> tables, const Runtime& runtime, PathSet wanted)
      : tables_(std::move(tables)), runtime_(runtime), wanted_(std::move(wanted)) {}

  std::unique_ptr<ChunkReader> reader() override;
  uint64_t mostChunks() const override { return UINT64_MAX; }
  void stop() override { stopped_ = true; }

 private:
  class Reader;

  /// A slice is empty if its batch is, so that a stream of those can be cancelled.
  bool deal(Slice& slice, uint64_t& ticket) {
    constexpr size_t kBytesPerRow = 16;
    const std::lock_guard lock(mutex_);
    ticket = tickets_++;
    // A stream that has failed must not be asked again.
    if (stopped_ || std::exchange(failed_, true)) return false;
    const bool more = (last_.batch != nullptr && last_.end < last_.batch->length) || fetchBatch();
    failed_ = false;
    if (!more) return false;
    last_.start = last_.end;
    last_.end = std::min(last_.batch->length, last_.end + 1 + static_cast<int64_t>(runtime_.chunkBytes / kBytesPerRow));
    slice = last_;
    return true;
  }

  bool fetchBatch() {
    for (last_.batch = nullptr; last_.table != nullptr || opened_ < tables_.size(); last_.table = nullptr) {
      if (last_.table == nullptr)
        last_.table = std::make_shared<OpenTable>(tables_[opened_++], wanted_, runtime_.strictness.zone);
      OpenTable& table = *last_.table;
      auto batch = std::make_shared<const Owned<ArrowArray>>(table.fetch(table.stream.get_next));
      if (batch->release == nullptr) continue;
      table.whole.check(*batch);
      last_.firstNumber = table.rowsFetched + 1;
      table.rowsFetched += static_cast<uint64_t>(batch->length);
      last_.batch = std::move(batch);
      last_.end = 0;
      return true;
    }
    return false;
  }

  const std::vector<ArrowTable> tables_;
  const Runtime& runtime_;
  const PathSet wanted_;
  std::atomic<bool> stopped_ = false;
  std::mutex mutex_;
  bool failed_ = false;
  size_t opened_ = 0;
  uint64_t tickets_ = 0;
  Slice last_;
};

class TableSource::Reader final : public ChunkReader {
 public:
  explicit Reader(TableSource& source) : source_(source), rows_(source.wanted_, *this) {}

  bool next() override { return source_.deal(slice_, ticket_); }
  uint64_t ticket() const override { return ticket_; }
  Place locate(uint64_t mark) const override { return {slice_.table->name, slice_.table->collection, mark}; }

  void read(DocumentSink& sink) override {
    source_.runtime_.report({});
    rows_.readChunk(sink, [this] {
      for (int64_t row = slice_.start; row < slice_.end; ++row) {
        const uint64_t number = slice_.firstNumber + static_cast<uint64_t>(row);
        if (!rows_.add(document(row, number), number)) return;
      }
    });
  }

 private:
  Value document(int64_t row, uint64_t number) {
    try {
      if (rows_.wantsWhole()) return slice_.table->whole.read(*slice_.batch, row, rows_.arena());
    } catch (const Error&) {  // the fault may be in a column that the job does not read
    }
    try {
      return slice_.table->wanted.read(*slice_.batch, row, rows_.arena());
    } catch (...) {
      rethrowAt(locate(number).toString(), "");
    }
  }

  TableSource& source_;
  Slice slice_;
  uint64_t ticket_ = 0;
  BatchBuilder rows_;
};

std::unique_ptr<ChunkReader> TableSource::reader() { return std::make_unique<Reader>(*this); }

Collection collectionOfTables(std::vector<ArrowTable> tables, bool once) {
  std::vector<std::string> names;
  names.reserve(tables.size());
  for (const ArrowTable& table : tables) names.push_back(table.name);
  const auto open = [all = std::move(tables), once](const Runtime& runtime, const PathSet& wanted) {
    if (once) runtime.tables->commit();
    return std::make_unique<TableSource>(all, runtime, wanted);
  };
  return collectionOf({.foreign = {joined(names, " "), open}, .exactDates = true});
}

}  // namespace
}  // namespace mapfold::arrow

namespace mapfold {

Collection readArrow(std::vector<ArrowTable> tables) { return arrow::collectionOfTables(std::move(tables), false); }

Collection readArrow(ArrowArrayStream* stream, std::string name) {
  struct Once {
    arrow::Owned<ArrowArrayStream> stream;
    std::atomic<bool> taken = false;
  };
  const auto once = std::make_shared<Once>();
  once->stream = arrow::Owned<ArrowArrayStream>(std::exchange(*stream, {}));
  const auto open = [once, name](const ArrowTable::Columns& /*columns*/) {
    if (!once->taken.exchange(true)) return once->stream.give();
    throw Error::usage(name + ": an Arrow stream can be read only once: read it into a table first");
  };
  return arrow::collectionOfTables({{std::move(name), open}}, true);
}

}  // namespace mapfold
