// [STAGES, DOCUMENTS]: any pipeline gives an answer or an Error, and the strict checks change no answer.
#include "api/aggregate.hpp"
#include "fuzz.hpp"

using namespace mapfold;

void fuzz(std::string_view input) {
  // JavaScript may loop, and a range or a few more stages can make documents without end.
  if (input.find("lang") != std::string_view::npos || input.find("$range") != std::string_view::npos) return;
  try {
    const OwnedValue parts = OwnedValue::parse(input);
    if (parts[0].size() > 6 || parts[1].size() > 6) return;
    const Runtime runtime({.threads = 1, .memory = 16 << 20});
    const auto spool = std::make_shared<Spool>(runtime, "memory");
    const Value documents = parts[1];
    for (const Value document : documents.elements()) spool->add(document);
    spool->finish();
    const auto answer = [&](bool lenient) {
      std::string lines;
      pipelineJob(parts[0],
                  {.lenient = lenient,
                   .execution = {.threads = 1, .memory = runtime.memory},
                   .read = [&](const std::string&, const std::string&) { return CollectionData{.spool = spool}; },
                   .write = [](const std::string&, const std::string&) -> CollectionName { throw Error("no writes"); }},
                  Output{Output::Encoding::TypedJsonLines, [&](std::string_view text, uint64_t) { lines += text; }})
          .run({.spool = spool});
      return lines;
    };
    const std::string lenient = answer(true);
    require(answer(false) == lenient, "the strict checks change an answer");
  } catch (const Error& error) {
    require(*error.what() != '\0', "an error has no text");
  }
}
