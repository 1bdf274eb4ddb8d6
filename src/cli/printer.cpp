#include "cli/printer.hpp"

#include <unistd.h>

#include "api/collection_state.hpp"
#include "api/steps.hpp"
#include "base/text.hpp"
#include "cli/views.hpp"
#include "mapfold/csv.hpp"

namespace mapfold::cli {
namespace {

void writeCsvToTerminal(std::string_view text) {
  std::string safe;
  for (std::string_view line : split(text, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    safe += printableLines(line);
  }
  safe.pop_back();
  writeOut(safe);
}

}  // namespace

Printer::Printer(const Flags& flags)
    : screen_(Screen::of(STDOUT_FILENO)),
      format_(flags.text("--format", screen_.terminal ? "table" : "jsonl")),
      by_(flags.last().text("--by")),
      timezone_(flags.text("--timezone")),
      csv_{flags.has("--verbatim"), format_ == "tsv"} {
  if (csv_.verbatim && !printsCsv()) throw Error::usage("--verbatim goes with --format csv or tsv");
  constexpr uint64_t kLeastRows = 20;
  constexpr uint64_t kMarginRows = 4;  // the header, its rule, the note and the prompt
  if (screen_.terminal && flags.text("--format") != "table" && !flags.last().has("--top")) {
    mostRows_ = std::max(screen_.rows, kLeastRows + kMarginRows) - kMarginRows;
  }
}

Out Printer::directOut() const {
  if (printsCsv()) return Out::csv(screen_.terminal ? writeCsvToTerminal : writeOut, csv_);
  return printsLines() ? Out::lines(writeOut) : Out();
}

Skipped Printer::print(const Collection& documents, FindOptions options) const {
  options.timezone = timezone_;
  if (printsLines()) return documents.writeLines(writeOut, options);
  if (printsCsv()) return writeCsv(documents, screen_.terminal ? writeCsvToTerminal : writeOut, options, csv_);
  if (format_ != "json") return printView(documents, std::move(options));
  Skipped skipped = documents.writeArray(writeOut, options);
  writeOut("\n");
  return skipped;
}

Skipped Printer::printView(const Collection& documents, FindOptions options) const {
  // A chart of a year's days is still worth scrolling through.
  constexpr uint64_t kMostBars = 400;
  const uint64_t mostRows = options.limit != 0 || mostRows_ == 0 ? 0 : printsChart() ? kMostBars : mostRows_;
  // A loop gives some documents no row, so then only rows can be counted. A limit on documents makes a sort cheaper.
  const bool mayLoop = options.select.find('[') != kNone || options.select.find(".*") != kNone;
  if (mostRows != 0 && !mayLoop) options.limit = mostRows + 1;
  Job job = findJob(options, {});
  if (mostRows != 0 && mayLoop) job.plan.slice(0, mostRows + 1);
  const Response response = job.run(dataOf(documents));
  const Collection& rows = response.results;
  const FindOptions shown{.limit = mostRows, .execution = options.execution, .timezone = timezone_};
  printsChart() ? printChart(rows, shown, by_, screen_) : printTable(rows, shown, screen_);

  const uint64_t found = rows.knownSize().value();
  if (found == 0 && screen_.terminal) writeOut(screen_.styled("2", "no results") + '\n');
  if (mostRows != 0 && found > mostRows) {
    // Files are read only as far as the screen goes, so only results have a known count.
    const auto all = documents.knownSize();
    writeOut(screen_.styled("2", concat("… ", all ? concat(*all - mostRows, ' ') : "",
                                        "more: --format table or jsonl gives all rows")) +
             '\n');
  }
  return response.skipped;
}

}  // namespace mapfold::cli
