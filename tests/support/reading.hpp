#pragma once

#include <sys/mman.h>

#include <string>
#include <vector>

#include "base/file.hpp"
#include "engine/exec/pass.hpp"
#include "engine/exec/spool.hpp"
#include "input/tables.hpp"

namespace mapfold::testing {

/// Bytes that can be opened by a path.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content) : file_(::memfd_create("input", MFD_CLOEXEC), "memory") {
    file_.write(content);
  }
  std::string path() const { return concat("/proc/self/fd/", file_.descriptor()); }

 private:
  File file_;
};

/// All that reading a file named "in" shows.
struct Reading {
  std::vector<std::string> documents;  ///< "LINE JSON"
  Skipped skipped;
  std::string error;

  /// How many documents came before an error depends on the chunks, and so does how much text is shown around its
  /// fault.
  std::string summary() const {
    if (!error.empty()) return error.substr(0, error.find(": ", error.find(' ')));
    return concat(joined(documents, "\n"), "\nskipped ", skipped.count, '\n', joined(skipped.first, "\n"));
  }
};

inline Reading readAll(std::string_view content, const ReadOptions& options, size_t chunkBytes, unsigned threads = 1) {
  const MemoryFile file(content);
  const Runtime runtime({.threads = threads, .memory = 1 << 30, .chunkBytes = chunkBytes});
  const InputFormat format = options.format == InputFormat::Auto ? InputFormat::Json : options.format;
  Reading reading;
  const auto decode = [&](std::string_view bytes, uint64_t /*documents*/) {
    Arena arena;
    Place place;
    for (ByteReader packed(bytes); !packed.atEnd();) {
      const std::string json = decodeDocument(packed, arena, place).toString();
      reading.documents.push_back(concat(place.line, ' ', json));
    }
  };
  try {
    const auto source =
        openFiles(std::vector{InputFile{file.path(), "in", "in", format, content.size()}},
                  {options, chunkBytes, runtime.maxDocumentBytes(), runtime.interrupt, *runtime.tables});
    PlanRun run(runtime, 0);
    run.judges = false;
    writeInOrder(run, *source, {Output::Encoding::Packed, decode});
    reading.skipped = run.facts.skipped;
  } catch (const Error& error) {
    reading.error = error.what();
  }
  return reading;
}

}  // namespace mapfold::testing
