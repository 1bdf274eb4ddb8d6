#include "input/listing/dump_metadata.hpp"

#include <cctype>

#include "base/digits.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "input/listing/find_file.hpp"
#include "input/listing/open_input.hpp"
#include "mapfold/value.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kBuckets = "system.buckets.";

Error timeSeriesError(const fs::path& file, std::string_view name) {
  return Error(concat(file.string(), ": ", name, " is a time-series collection, which a dump holds in packed buckets: ",
                      "export its documents with mongoexport"));
}

std::string unescape(std::string_view stem) {
  std::string name;
  for (size_t at = 0; at < stem.size(); ++at) {
    const int byte = stem[at] == '%' && at + 2 < stem.size() ? hexPair(&stem[at + 1]) : -1;
    name += byte >= 0 ? static_cast<char>(byte) : stem[at] == '+' ? ' ' : stem[at];
    if (byte >= 0) at += 2;
  }
  return name;
}

}  // namespace

DumpMetadata::DumpMetadata(std::string_view json, fs::path path) : file(std::move(path)) {
  OwnedValue facts;
  try {
    facts = OwnedValue::parse(json.empty() ? "{}" : json);
  } catch (const Error& error) {
    throw Error(concat(file.string(), ": the dump's metadata cannot be read: ", error.what(), "\nMend or remove it."));
  }
  const auto textOf = [](Value value) { return std::string(value.isString() ? value.bytes() : ""); };
  const Value options = facts["options"];
  name = textOf(facts["collectionName"]);
  isTimeSeries = options["timeseries"].exists();
  if (!isTimeSeries) viewOn = textOf(options["viewOn"]);
  hasCollation = options["collation"]["locale"].exists() && options["collation"]["locale"] != "simple";
}

void DumpMetadata::refuseUnlessPlain() const {
  const std::string subject = name.empty() ? "this" : name;
  if (isTimeSeries) throw timeSeriesError(file, subject);
  if (!viewOn.empty()) {
    throw Error(concat(file.string(), ": ", subject, " is a view on ", viewOn,
                       ", so the dump has none of its documents: ", "run its pipeline on ", viewOn,
                       ", or dump with --viewsAsCollections"));
  }
  if (hasCollation) {
    throw Error(
        concat(file.string(), ": ", subject, " has a collation, by which MongoDB may take \"a\" and \"A\" as equal, ",
               "while mapfold compares bytes. If that will do, give the path of its .bson file with ",
               option("ReadOptions::format", "InputFormat::Bson"), ", or remove the collation from the metadata"));
  }
}

bool isNamedAsDumpMetadata(const fs::path& path) {
  const FileName name(path);
  return name.extension == ".json" && (name.collection.ends_with(".metadata") || name.collection == "prelude");
}

std::optional<DumpMetadata> findDumpMetadata(const fs::path& folder, const std::string& stem) {
  constexpr size_t kMostBytes = 16 << 20;
  for (const char* ending : {".metadata.json", ".metadata.json.gz"}) {
    if (const auto file = findInputFile(folder / (stem + ending))) {
      return DumpMetadata(InputOpener().open(*file).readStart(kMostBytes), file->path);
    }
  }
  return std::nullopt;
}

std::string dumpedName(const fs::path& file) {
  std::string stem = FileName(file).collection;
  if (stem.find_first_of("%+") == std::string::npos) return stem;
  const auto metadata = findDumpMetadata(file.parent_path(), stem);
  return !metadata ? stem : metadata->name.empty() ? unescape(stem) : metadata->name;
}

std::string escapeForDump(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string stem;
  for (const char c : name) {
    const auto byte = static_cast<uint8_t>(c);
    if ((byte < 0x80 && std::isalnum(byte) != 0) || std::string_view("-_.~ ").find(c) != std::string_view::npos) {
      stem += c == ' ' ? '+' : c;
    } else {
      stem += concat('%', kDigits[byte >> 4], kDigits[byte & 15]);
    }
  }
  return stem;
}

void checkDumpedCollection(const fs::path& file) {
  const std::string stem = FileName(file).collection;
  if (stem.starts_with(kBuckets)) throw timeSeriesError(file, unescape(stem.substr(kBuckets.size())));
  if (const auto metadata = findDumpMetadata(file.parent_path(), stem)) metadata->refuseUnlessPlain();
}

}  // namespace mapfold
