#include "engine/stages/facet_stage.hpp"

#include "engine/exec/gathering.hpp"
#include "engine/exec/pass.hpp"
#include "engine/exec/sources.hpp"

namespace mapfold {

std::unique_ptr<Source> facetStage(
    const std::vector<std::string>& names,
    const std::function<void(size_t branch, const OpenInput& input, const Output& output)>& runBranch,
    Opening opening) {
  PlanRun& run = opening.run;
  const auto input = spooled(run, std::move(opening.input));
  const auto results = std::make_shared<Gathering>(run.runtime, run.heldBytes());
  const auto gather = [&](std::string_view bytes, uint64_t /*documents*/) {
    Place unused;
    for (ByteReader packed(results->arena().copy(bytes)); !packed.atEnd();)
      results->add(decodeDocument(packed, results->arena(), unused));
  };
  std::vector<size_t> starts = {0};
  for (size_t branch = 0; branch < names.size(); ++branch) {
    runBranch(branch, Spool::opener(input), {Output::Encoding::Packed, gather});
    starts.push_back(results->size());
  }
  return oneChunk([&names, results, starts](BatchBuilder& batch) {
    const std::span<Field> fields = batch.arena().allocateArray<Field>(names.size());
    for (size_t i = 0; i < fields.size(); ++i)
      fields[i] = {names[i], Value::arrayOf(results->values().subspan(starts[i], starts[i + 1] - starts[i]))};
    batch.add(Value::objectOf(fields), 0);
    batch.flush(results->backing());
  });
}

}  // namespace mapfold
