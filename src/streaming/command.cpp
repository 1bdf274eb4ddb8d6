#include "streaming/command.hpp"

#include <charconv>

namespace mapfold {
namespace {

constexpr size_t kLongestMessage = 64 << 10;

/// "GROUP,NAME,AMOUNT". False if it is something else.
bool addCounter(std::string_view text, JobFacts& facts) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  const std::vector<std::string_view> parts = split(text, ',');
  if (parts.size() != 3) return false;
  const std::string_view digits = parts[2].substr(parts[2].starts_with('+') ? 1 : 0);
  int64_t amount = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), amount);
  if (error != std::errc() || end != digits.end()) return false;
  facts.count(concat(parts[0], '.', parts[1]), amount);
  return true;
}

}  // namespace

void LastWords::add(std::string_view line) {
  if (line.empty()) return;
  if (lines_.size() == most_) lines_.pop_front();
  lines_.push_back(printable(shortened(line, 1000)));
}

std::string LastWords::toString() const {
  std::string text = lines_.empty() ? "" : ":";
  for (const std::string& line : lines_) text += "\n  " + line;
  return text;
}

JobFacts StreamCommand::run(const Runtime& runtime, const std::function<void(const TextSink&)>& feed,
                            const std::function<void(std::string_view)>& output) const {
  const std::string counter = reporterPrefix + "counter:";
  const std::string status = reporterPrefix + "status:";
  JobFacts facts;
  LastWords lastWords(3);
  const auto hear = [&](std::string_view line) {
    if (line.starts_with(counter)) {
      if (!addCounter(line.substr(counter.size()), facts)) runtime.log(concat("not GROUP,NAME,AMOUNT: ", line));
    } else if (line.starts_with(status)) {
      runtime.log(concat("status: ", line.substr(status.size())));
    } else {
      runtime.log(line);
      lastWords.add(line);
    }
  };
  LineSplitter messages;
  const auto errors = [&](std::string_view bytes) {
    messages.take(bytes, hear);
    if (messages.openBytes() > kLongestMessage) messages.finish(hear);
  };
  Process process(launch, {output, errors, [&] { runtime.interrupt.check(); }});
  feed([&](std::string_view text) { return process.write(text); });
  const ExitStatus exit = process.finish();
  messages.finish(hear);
  if (!exit.succeeded() && exitStatusMatters) throw Error(concat(label, ' ', exit.toString(), lastWords.toString()));
  return facts;
}

}  // namespace mapfold
