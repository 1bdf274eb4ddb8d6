#include <cerrno>

#include "api/arrow/column_builder.hpp"
#include "api/collection_state.hpp"
#include "mapfold/arrow.hpp"
#include "value/packed_parts.hpp"

namespace mapfold::arrow {
namespace {

/// The documents of a spool as a stream. Each batch is a run of its blocks.
class SpoolStream {
 public:
  SpoolStream(std::shared_ptr<const Spool> spool, const Runtime& runtime, std::string zone)
      : spool_(std::move(spool)), threads_(runtime.threads), timezone_(std::move(zone)) {
    // Large enough for a data frame's chunk or a row group of Parquet.
    const size_t batchBytes = std::min(32 * runtime.chunkBytes, runtime.bufferBytes());
    // A new thread may take as long to start as a batch takes to make.
    atOnce_ = threads_ * std::min<size_t>(runtime.bufferBytes() / batchBytes, 16);
    for (size_t block = 0, bytes = 0; block < spool_->blocks().size(); ++block) {
      if ((bytes += spool_->blocks()[block].size) < batchBytes && block + 1 < spool_->blocks().size()) continue;
      starts_.push_back(block + 1);
      bytes = 0;
    }
    const auto judge = [this](size_t batch) {
      Shape shape;
      forEachDocument(batch,
                      [&](ByteReader& in, Arena& arena, uint64_t number) { shape.addPacked(in, arena, number); });
      return shape;
    };
    for (size_t batch = 0; batch + 1 < starts_.size(); batch += atOnce_) {
      runtime.interrupt.check();
      for (const Shape& shape : sideBySide(batch, judge)) shape_.merge(shape);
    }
    shape_.settle(spool_->size());
  }

  static ArrowArrayStream attach(std::unique_ptr<SpoolStream> state) {
    return {.get_schema = call<ArrowSchema, &SpoolStream::schema>,
            .get_next = call<ArrowArray, &SpoolStream::next>,
            .get_last_error = [](ArrowArrayStream* stream) { return of(stream).error_.c_str(); },
            .release =
                [](ArrowArrayStream* stream) {
                  delete &of(stream);
                  stream->release = nullptr;
                },
            .private_data = state.release()};
  }

 private:
  static SpoolStream& of(ArrowArrayStream* stream) { return *static_cast<SpoolStream*>(stream->private_data); }

  template <class Abi, Abi (SpoolStream::*kGet)()>
  static int call(ArrowArrayStream* stream, Abi* out) noexcept {
    try {
      *out = (of(stream).*kGet)();
      return 0;
    } catch (const std::exception& error) {
      of(stream).error_ = error.what();
      return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? ENOMEM : EIO;
    }
  }

  ArrowSchema schema() { return schemaOf(shape_, timezone_).give(); }

  ArrowArray next() {
    const auto build = [this](size_t batch) {
      ColumnBuilder rows(shape_, static_cast<double>(documentsBefore(batch + 1) - documentsBefore(batch)) /
                                     static_cast<double>(spool_->size()));
      forEachDocument(batch, [&](ByteReader& in, Arena& arena, uint64_t /*number*/) {
        if (ByteReader ahead = in; unpackObjectHead(ahead)) return rows.addPacked(in, arena);
        // A row cannot be null, so its fields are.
        const Field only("this", unpack(in, arena));
        rows.add(Value::objectOf({&only, shape_.wrapsDocuments() ? 1U : 0U}));
      });
      return std::move(rows).finish();
    };
    if (given_ + 1 == starts_.size()) return {};
    if (given_ % atOnce_ == 0) ready_ = sideBySide(given_, build);
    return ready_[given_++ % atOnce_].give();
  }

  uint64_t documentsBefore(size_t batch) const {
    return batch + 1 < starts_.size() ? spool_->blocks()[starts_[batch]].documentsBefore : spool_->size();
  }

  /// `visit` takes each packed value from the reader.
  template <class Visit>
  void forEachDocument(size_t batch, const Visit& visit) const {
    Buffer buffer;
    Arena arena;
    Place place;
    uint64_t number = documentsBefore(batch);
    for (size_t block = starts_[batch]; block < starts_[batch + 1]; ++block) {
      for (ByteReader packed(spool_->load(block, buffer)); !packed.atEnd(); arena.reset()) {
        decodePlace(packed, place);
        visit(packed, arena, ++number);
      }
    }
  }

  /// Of the batches that are made at once, from `first` on.
  template <class Make>
  std::vector<std::invoke_result_t<Make, size_t>> sideBySide(size_t first, const Make& make) const {
    std::vector<std::invoke_result_t<Make, size_t>> made(std::min(atOnce_, starts_.size() - 1 - first));
    std::atomic<size_t> taken = 0;
    runWorkers(std::min(threads_, made.size()), [&] {
      for (size_t own = 0; (own = taken++) < made.size();) made[own] = make(first + own);
    });
    return made;
  }

  const std::shared_ptr<const Spool> spool_;
  const size_t threads_;
  const std::string timezone_;
  size_t atOnce_;
  /// The first block of each batch, and the end.
  std::vector<size_t> starts_ = {0};
  Shape shape_;
  std::vector<Owned<ArrowArray>> ready_;
  size_t given_ = 0;
  std::string error_;
};

}  // namespace
}  // namespace mapfold::arrow

namespace mapfold {

ArrowArrayStream writeArrow(const Collection& documents, const ArrowOptions& options) {
  std::string zone = TimeZone(options.timezone).isUtc() ? "UTC" : options.timezone;
  // Arrow spells an offset only as +05:30.
  if (zone[0] == '+' || zone[0] == '-')
    zone = zone.substr(0, 3) + ':' + (zone.size() > 3 ? zone.substr(zone.size() - 2) : "00");
  const Collection kept = documents.knownSize()
                              ? documents
                              : documents.find({.execution = options.execution, .timezone = options.timezone});
  const Runtime runtime(options.execution);
  return arrow::SpoolStream::attach(std::make_unique<arrow::SpoolStream>(dataOf(kept).spool, runtime, zone));
}

}  // namespace mapfold
