#include "cli/session.hpp"

namespace mapfold::cli {

std::vector<Option> readOptions() {
  return {{"--db", "DIR", "The folder of the collections (default .)"},
          {"--records", "PATH", "The documents are in the array at this path, such as data.rows"},
          {"--input-format",
           "FORMAT",
           "By default .txt is text, .bson is BSON and all else JSON",
           {"json", "jsonl", "text", "bson"}},
          {"--encoding", "NAME", "Of input that is not UTF-8 and has no byte-order mark, such as windows-1252"},
          {"--skip-bad", "", "Count and pass over bad lines, where they would stop the job"}};
}

ReadOptions Session::read() const {
  const std::string format = flags_.text("--input-format");
  return {.format = format.empty()     ? InputFormat::Auto
                    : format == "text" ? InputFormat::Text
                    : format == "bson" ? InputFormat::Bson
                                       : InputFormat::Json,
          .records = flags_.text("--records"),
          .encoding = flags_.text("--encoding"),
          .skipBad = flags_.has("--skip-bad")};
}

}  // namespace mapfold::cli
