#include <map>

#include "cli/session.hpp"

namespace mapfold::cli {

std::vector<Option> readOptions() {
  return {
      {"--db", "DIR", "The folder of the collections, or a dump's archive (default .)"},
      {"--records", "PATH",
       "The documents are in the array at this path, such as data.rows, or keyed by id at orders.*"},
      {"--input-format",
       "FORMAT",
       "By default .csv, .tsv, .txt and .bson say it, and all else is JSON",
       {"json", "jsonl", "csv", "tsv", "text", "bson"}},
      {"--delimiter", "CHAR", "Between the cells of CSV (default: the header's comma, semicolon or tab)"},
      {"--types", "LIST", "Types for columns of CSV, such as 'zip=text,n=number' (default: as all their cells say)"},
      {"--decimal", "MARK", "The decimal mark of CSV's numbers: . for 1,200.5 or , for 1.200,5"},
      {"--header", "LINE", "The line of CSV's header (default: the first that is no title or comment)"},
      {"--columns", "NAMES", "For CSV that has no header, such as a,b,c"},
      {"--encoding", "NAME", "Of input that is not UTF-8 and has no byte-order mark, such as windows-1252"},
      {"--skip-bad", "", "Count and pass over bad lines, where they would stop the job"}};
}

ReadOptions Session::read() const {
  static const std::map<std::string, InputFormat> kFormats = {
      {"", InputFormat::Auto},   {"json", InputFormat::Json}, {"jsonl", InputFormat::Json}, {"csv", InputFormat::Csv},
      {"tsv", InputFormat::Csv}, {"text", InputFormat::Text}, {"bson", InputFormat::Bson}};
  const std::string format = flags_.text("--input-format");
  return {.format = kFormats.at(format),
          .records = flags_.text("--records"),
          .encoding = flags_.text("--encoding"),
          .skipBad = flags_.has("--skip-bad"),
          .delimiter = flags_.text("--delimiter", format == "tsv" ? "tab" : ""),
          .types = flags_.text("--types"),
          .decimal = flags_.text("--decimal"),
          .header = flags_.count("--header"),
          .columns = flags_.text("--columns")};
}

}  // namespace mapfold::cli
