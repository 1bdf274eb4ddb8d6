#include <unistd.h>

#include <charconv>
#include <utility>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/session.hpp"

namespace mapfold::cli {
namespace {

std::chrono::milliseconds intervalOf(const std::string& text) {
  static const std::map<std::string_view, double> kUnits = {
      {"ms", 1}, {"", 1e3}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}};
  double count = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  const auto unit = kUnits.find(end);
  const double millis = unit != kUnits.end() ? count * unit->second : 0;
  if (millis >= 1 && millis < 1e11) return std::chrono::milliseconds(static_cast<int64_t>(millis));
  throw Error::usage(
      concat(option("Follow::every"), " takes a time such as 250ms, 5s, 1m or 1h, not ", printable(text)));
}

void checkFormatOfMatches(const Flags& flags) {
  if (flags.text("--format", "jsonl") == "jsonl") return;
  throw Error::usage("with --follow, a job with no group prints JSON lines: drop --format");
}

}  // namespace

std::vector<Option> cacheOptions() {
  return {{"--cache", "DIR", "Keep each file's states here, so that the next run reads only what is new"},
          {"--cache-size", "SIZE", "Past this, the cache loses what was used longest ago (default: 1GiB)"}};
}

std::vector<Option> followOptions() {
  return {{"--follow", "", "Keep running on files that grow, new files in a folder, or a pipe"},
          {"--every", "TIME", "How often to look for more, such as 250ms or 1m (default: 1s; in find, 100ms)"}};
}

Cache Session::cache() const {
  if (flags_.has("--cache") ? flags_.text("--cache").empty() : flags_.has("--cache-size"))
    throw Error::usage(concat(option("Options::cache"), " needs a folder"));
  return {.folder = flags_.text("--cache"), .bytes = flags_.size("--cache-size")};
}

Follow Session::follow() const {
  if (!follows() && flags_.has("--every"))
    throw Error::usage(concat(option("Follow::every"), " goes with ", option("Options::follow")));
  if (!follows()) return {};
  if (host_ != nullptr) throw Error::usage(concat(option("Options::follow"), " is for the command line and C++"));
  const auto update = [this, skipped = uint64_t{0}](const Response& response) mutable {
    const uint64_t before = std::exchange(skipped, response.skipped.count);
    printUpdate(response);
    if (skipped != before) reportSkipped(response.skipped);
    return true;
  };
  const bool hasGroup = flags_.has("--reduce") || flags_.has("--pipeline") || !flags_.then.empty();
  if (!hasGroup) checkFormatOfMatches(flags_);
  return {update, intervalOf(flags_.text("--every", hasGroup ? "1s" : "100ms"))};
}

void Session::printUpdate(const Response& response) const {
  const std::string format = flags_.text("--format");
  const FindOptions all{.execution = execution()};
  if (flags_.has("--full-response")) {
    response.write(writeOut);
    return writeOut("\n");
  }
  if (!response.collection.empty()) return;
  if (response.onlyNew) {
    checkFormatOfMatches(flags_);
    return void(response.results.writeLines(writeOut, all));
  }
  const bool isTerminal = Screen::of(STDOUT_FILENO).terminal;
  if (format.starts_with("json") || (format.empty() && !isTerminal)) {
    response.results.writeArray(writeOut, all);
    return writeOut("\n");
  }
  if (isTerminal) writeOut("\x1b[H\x1b[2J");
  // The window may have another size by now.
  Printer(flags_).print(response.results, all);
  if (!isTerminal) writeOut("\n");
  noteCounters(response.counters);
}

void Session::noteCacheUse(const CacheUse& use) const {
  if (!flags_.has("--cache")) return;
  note(concat("cache: read ", use.filesRead, " of ", use.files, use.files == 1 ? " file, " : " files, ",
              sizeText(static_cast<double>(use.bytesRead)), " of ", sizeText(static_cast<double>(use.bytes))));
}

}  // namespace mapfold::cli
