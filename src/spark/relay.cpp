#include "spark/relay.hpp"

#include "engine/exec/spool.hpp"
#include "streaming/line_splitter.hpp"

namespace mapfold {

void relayTask(const ClusterJob& job, const CollectionData& lines, std::string_view form, const LineWriter& writer) {
  const Output packed{Output::Encoding::Packed,
                      [&](std::string_view bytes, uint64_t) { writer(toBase64(bytes) + '\n'); }};
  Buffer facts;
  job.reduce(lines, form == "json" ? linesTo(writer) : packed, form == "resumable").save(facts);
  writer(concat(StateLines::kFactsKey, toBase64(facts.view()), '\n'));
}

JobFacts readRelayed(const Runtime& runtime, const std::filesystem::path& file, const Output& output) {
  JobFacts total;
  Arena arena;
  Buffer encoded;
  const auto readLine = [&](std::string_view line) {
    const bool isFacts = line.starts_with(StateLines::kFactsKey);
    const std::optional<std::string> bytes = fromBase64(line.substr(isFacts ? StateLines::kFactsKey.size() : 0));
    if (!bytes) throw Error(concat("a reduce task wrote a line that is no result: ", printable(shortened(line))));
    ByteReader in(*bytes);
    if (isFacts) return total.merge(JobFacts::load(in));
    uint64_t documents = 0;
    encoded.clear();
    for (Place place; !in.atEnd(); ++documents, arena.reset()) {
      encodeDocument(encoded, output.encoding, decodeDocument(in, arena, place));
    }
    output.write(encoded.view(), documents);
  };
  const File relayed = openForReading(file);
  LineSplitter lines;
  std::string block(runtime.chunkBytes, '\0');
  while (const size_t size = relayed.read(block.data(), block.size())) {
    runtime.interrupt.check();
    lines.take({block.data(), size}, readLine);
  }
  lines.finish(readLine);
  return total;
}

}  // namespace mapfold
