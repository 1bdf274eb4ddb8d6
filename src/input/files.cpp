#include "input/files.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

std::string lowerExtension(const fs::path& path) {
  std::string extension = path.extension();
  for (char& c : extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
  return extension;
}

InputFile describeFile(const fs::path& path, InputFormat format) {
  const bool standardInput = path == "-";
  struct stat status {};
  if ((standardInput ? ::fstat(0, &status) : ::stat(path.c_str(), &status)) != 0) {
    throw systemError("open " + path.string());
  }
  const FileName name(standardInput ? "stdin" : path);
  if (format == InputFormat::Auto) {
    format = name.extension == ".txt"    ? InputFormat::Text
             : name.extension == ".bson" ? InputFormat::Bson
                                         : InputFormat::Json;
  }
  return {path, standardInput ? "stdin" : path.string(), name.collection, format,
          S_ISREG(status.st_mode) ? static_cast<uint64_t>(status.st_size) : 0};
}

/// Hidden files, the markers of Hadoop and Spark, and what mongodump writes beside its .bson files.
bool isBookkeeping(const fs::path& path) {
  const std::string name = path.filename();
  const FileName parts(path);
  return name.starts_with('.') || name == "_SUCCESS" || name == "_temporary" || name == "__MACOSX" ||
         (parts.extension == ".json" && (parts.collection.ends_with(".metadata") || parts.collection == "prelude"));
}

std::vector<fs::path> listFolder(const fs::path& folder, InputFormat format,
                                 const std::function<void(std::string_view)>& note) {
  std::vector<fs::path> files;
  try {
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink), end;
         entry != end; ++entry) {
      if (isBookkeeping(entry->path())) {
        entry.disable_recursion_pending();
      } else if (!entry->is_directory()) {
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw Error(concat("cannot list ", folder.string(), ": ", error.code().message()));
  }
  std::ranges::sort(files, {}, &fs::path::native);
  if (format != InputFormat::Auto) return files;

  const auto isData = [](const fs::path& path) {
    const FileName name(path);
    return name.isCollection() || (name.extension.empty() && name.collection.starts_with("part-"));
  };
  const bool text = std::ranges::none_of(files, isData);
  const auto others = std::stable_partition(files.begin(), files.end(), [&](const fs::path& path) {
    return text ? FileName(path).extension == ".txt" : isData(path);
  });
  if (others == files.begin()) {
    throw Error(concat("the folder ", folder.string(), " has no .json, .jsonl, .ndjson, .bson or .txt file",
                       files.empty() ? "" : ": to read every file in it, give " + option("--input-format")));
  }
  if (const auto count = files.end() - others; count != 0 && note) {
    note(concat("left out ", others->string(), count > 1 ? concat(" and ", count - 1, " more") : "",
                ": to read every file of a folder, give ", option("--input-format")));
  }
  files.erase(others, files.end());
  return files;
}

}  // namespace

FileName::FileName(const fs::path& path) {
  fs::path rest = path.filename();
  const std::string last = lowerExtension(rest);
  compression = last == ".gz" ? Compression::Gzip : last == ".zst" ? Compression::Zstd : Compression::None;
  if (compression != Compression::None) rest = rest.stem();
  extension = lowerExtension(rest);
  collection = rest.stem();
}

bool FileName::isCollection() const {
  if (extension == ".json") return !collection.ends_with(".metadata");
  return extension == ".jsonl" || extension == ".ndjson" || extension == ".bson";
}

std::vector<InputFile> listInputFiles(std::span<const fs::path> paths, InputFormat format,
                                      const std::function<void(std::string_view)>& note) {
  std::vector<InputFile> files;
  for (const fs::path& path : paths) {
    std::error_code missing;
    if (path != "-" && fs::is_directory(path, missing)) {
      for (const fs::path& inside : listFolder(path, format, note)) files.push_back(describeFile(inside, format));
    } else {
      files.push_back(describeFile(path, format));
    }
  }
  return files;
}

}  // namespace mapfold
