#pragma once

#include <functional>
#include <memory>
#include <string>

#include "value/batch.hpp"

namespace mapfold {

class DocumentSink {
 public:
  /// False ends the chunk early.
  virtual bool take(const Batch& batch) = 0;
  /// A bad line was passed over, after all documents that were taken. `explain` gives "file:line: cause".
  virtual void skip(const std::function<std::string()>& explain) = 0;
  /// Shows all of one of a reader's first documents, for suggestions. It comes in a batch too.
  virtual void sample(Value /*document*/) {}

 protected:
  ~DocumentSink() = default;
};

/// One worker's share of a source: chunk after chunk. A mark can be located while its batch lasts.
class ChunkReader : public Locator {
 public:
  virtual ~ChunkReader() = default;
  /// Fetches a chunk, which may be empty. False at the end. A failure has a ticket too.
  virtual bool next() = 0;
  /// Numbers the chunks of all readers in input order, from 0 and with no gaps.
  virtual uint64_t ticket() const = 0;
  /// Before it throws for a bad document, it gives the sink all earlier ones. If the sink ends the chunk, it returns.
  virtual void read(DocumentSink& sink) = 0;
  /// Called on the worker's thread after its last chunk, unless the pass has failed.
  virtual void finish() {}
};

/// One pass over documents, shared by the workers.
class Source {
 public:
  virtual ~Source() = default;
  virtual std::unique_ptr<ChunkReader> reader() = 0;
  /// More workers than this would have nothing to do.
  virtual uint64_t mostChunks() const = 0;
  /// Makes readers end soon, even one that waits on a pipe.
  virtual void stop() = 0;
};

/// Set in the mark of a file's last row, if that looks like the total of the others. It ends its batch.
inline constexpr uint64_t kTotalsMark = uint64_t{1} << 63;

}  // namespace mapfold
