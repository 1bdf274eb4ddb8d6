#pragma once

#include <functional>
#include <memory>
#include <string>

#include "input/bytes/steady_file.hpp"
#include "mapfold/skipped.hpp"
#include "store/collection_data.hpp"

namespace mapfold {

/// One mapper's input: whole lines of one file.
struct Split {
  const InputFile* input = nullptr;
  /// Where it starts in the file's text.
  uint64_t offset = 0;
  /// Its text is in the input itself, from `start` on, if that is plain, and otherwise in a temporary file.
  std::shared_ptr<const SteadyFile> plain{};
  std::shared_ptr<const File> staged{};
  uint64_t start = 0;
  uint64_t size = 0;

  /// Gives `write` the lines in blocks, each line ended by LF, until it returns false.
  void read(const std::function<bool(std::string_view)>& write) const;
};

/// The files as Hadoop would list them. Their format is text, but for `.json` and `.bson`.
std::vector<InputFile> listStreamInputs(const CollectionData& data);

/// Cuts each file after the first LF that gives a split `splitBytes`. `take` gets the splits in order, and may block.
Skipped cutSplits(const Runtime& runtime, const CollectionData& data, const std::vector<InputFile>& files,
                  uint64_t splitBytes, const std::function<void(Split)>& take);

}  // namespace mapfold
