#pragma once

#include <atomic>
#include <optional>

#include "base/parallel.hpp"
#include "base/scratch_folder.hpp"
#include "engine/exec/runtime.hpp"
#include "mapfold/streaming.hpp"

namespace mapfold {

/// A streaming job's output: numbered parts, which are written at the same time, for a new folder or for one writer.
class Parts {
 public:
  /// Refuses a folder that exists.
  Parts(const Runtime& runtime, const StreamJob& job);

  /// Numbers have no gaps, and parts are begun in their order.
  class Part {
   public:
    Part(Parts& parts, uint64_t number);
    void write(std::string_view text);
    void finish();

   private:
    void passOnHeldText();

    Parts& parts_;
    uint64_t number_;
    /// The part's file, or what has to wait for the earlier parts.
    File file_;
  };

  /// Wakes the parts that wait, after a failure.
  void abandon() { turns_.close(); }
  void commit();

 private:
  std::filesystem::path staged() const { return staging_->path() / "output"; }

  const Runtime& runtime_;
  const StreamJob& job_;
  std::filesystem::path folder_;
  std::optional<ScratchFolder> staging_;
  Turnstile turns_;
  std::atomic<uint64_t> finished_ = 0;
};

}  // namespace mapfold
