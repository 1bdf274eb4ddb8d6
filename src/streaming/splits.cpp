#include "streaming/splits.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "engine/plan/lowering.hpp"
#include "input/listing/open_input.hpp"
#include "input/tables.hpp"
#include "streaming/line_splitter.hpp"

namespace mapfold {
namespace {

constexpr size_t kBlockBytes = 128 << 10;

using Take = std::function<void(Split)>;

/// Cuts text that can only be read once, by way of a temporary file for each split.
class StagedText {
 public:
  StagedText(const Runtime& runtime, const InputFile& input, uint64_t splitBytes, const Take& take)
      : runtime_(runtime), splitBytes_(splitBytes), take_(take), split_{&input} {}

  void write(std::string_view text) {
    while (!text.empty()) {
      const size_t end = text.find('\n', splitBytes_ - std::min(splitBytes_, split_.size + 1));
      const std::string_view taken = text.substr(0, end == kNone ? end : end + 1);
      if (split_.staged == nullptr) split_.staged = std::make_shared<File>(File::temporary(runtime_.tempDir));
      split_.staged->write(taken);
      split_.size += taken.size();
      text.remove_prefix(taken.size());
      if (end != kNone) take_(std::exchange(split_, {split_.input, split_.offset + split_.size}));
    }
  }
  void finish() {
    if (split_.size != 0 || split_.offset == 0) take_(split_);
  }

 private:
  const Runtime& runtime_;
  uint64_t splitBytes_;
  const Take& take_;
  Split split_;
};

uint64_t afterNextLineFeed(const Runtime& runtime, const SteadyFile& file, uint64_t from, uint64_t end) {
  for (std::string block; from < end; from += block.size()) {
    runtime.interrupt.check();
    block.resize(std::min<uint64_t>(4096, end - from));
    file.readAt(from, block.data(), block.size());
    if (const size_t at = block.find('\n'); at != kNone) return from + at + 1;
  }
  return end;
}

void cutTextFile(const Runtime& runtime, const InputFile& input, const OpenedInput& opened, uint64_t splitBytes,
                 const Take& take) {
  if (opened.stream != nullptr) {
    StagedText staged(runtime, input, splitBytes, take);
    std::string block(kBlockBytes, '\0');
    while (const size_t size = opened.stream->read(block.data(), block.size())) {
      runtime.interrupt.check();
      staged.write({block.data(), size});
    }
    return staged.finish();
  }
  uint64_t start = opened.start;
  do {
    const uint64_t end = afterNextLineFeed(runtime, *opened.file, start + splitBytes - 1, opened.end);
    take({.input = &input, .offset = start - opened.start, .plain = opened.file, .start = start, .size = end - start});
    start = end;
  } while (start < opened.end);
}

}  // namespace

void Split::read(const std::function<bool(std::string_view)>& write) const {
  LineEndFixer ends;
  std::string block;
  for (uint64_t done = 0; done < size; done += block.size()) {
    block.resize(std::min<uint64_t>(kBlockBytes, size - done));
    plain != nullptr ? plain->readAt(start + done, block.data(), block.size())
                     : staged->readAt(done, block.data(), block.size());
    if (!write(ends.fix(block))) return;
  }
  if (!block.empty() && !isLineEnd(block.back())) write("\n");
}

std::vector<InputFile> listStreamInputs(const CollectionData& data) {
  if (!data.hasFiles()) return {{"-", "memory", "memory"}};
  std::vector<InputFile> files;
  const auto paths = data.inputPaths();
  for (InputFile& file :
       listInputFiles(paths, data.read.format == InputFormat::Bson ? InputFormat::Bson : InputFormat::Text, {})) {
    const std::filesystem::path path = file.path;
    if (path.filename().native().starts_with('_') && std::ranges::count(paths, path) == 0) continue;
    const std::string extension = FileName(file.path).extension;
    file.format = data.read.format != InputFormat::Auto                ? data.read.format
                  : extension == ".bson"                               ? InputFormat::Bson
                  : extension == ".json" || !data.read.records.empty() ? InputFormat::Json
                                                                       : InputFormat::Text;
    files.push_back(std::move(file));
  }
  return files;
}

Skipped cutSplits(const Runtime& runtime, const CollectionData& data, const std::vector<InputFile>& files,
                  uint64_t splitBytes, const Take& take) {
  PlanRun run(runtime, 0);
  run.judges = false;  // one file may have only bad lines
  InputOpener opener({data.read.encoding, runtime.memory, [&] { runtime.interrupt.check(); }});
  // Files are cut one by one, but a column of CSV has one type in all.
  CollectionData part = data;
  if (data.read.format == InputFormat::Csv && files.size() > 1) {
    CollectionData whole = data;
    whole.evidence.take = [&](std::string_view line) { part.evidence.known = line; };
    whole.open(runtime, files);
  }
  for (std::span rest(files); !rest.empty(); rest = rest.subspan(1)) {
    const InputFile& input = rest[0];
    if (input.format == InputFormat::Text) {
      cutTextFile(runtime, input, opener.open(rest), splitBytes, take);
      continue;
    }
    StagedText staged(runtime, input, splitBytes, take);
    const Output lines{Output::Encoding::JsonLines, [&](std::string_view text, uint64_t) { staged.write(text); }};
    writePlan(Plan(), run, part.opener(runtime, std::vector{input}), lines);
    if (&input == files.data()) runtime.tables->commit();  // which checks the headers
    staged.finish();
  }
  return std::move(run.facts.skipped);
}

}  // namespace mapfold
