#include "engine/stages/sample_stage.hpp"

#include "base/mixing.hpp"
#include "engine/exec/pass.hpp"

// A reservoir: document n takes the place of an earlier one with the chance count / (n + 1). Those that ever do go to a
// spool, and since the choices can be made again, going through them backwards tells which of them stayed.

namespace mapfold {
namespace {

/// Passes on those packed documents for which `keeps`, which is asked once for each, in order.
Output keeping(const Output& to, const std::function<bool()>& keeps) {
  return {Output::Encoding::Packed, [&to, &keeps](std::string_view bytes, uint64_t documents) {
            std::vector<uint64_t> kept;
            for (uint64_t number = 0; number < documents; ++number) {
              if (keeps()) kept.push_back(number);
            }
            Arena arena;
            Place place;
            Buffer packed;
            ByteReader in(bytes);
            for (uint64_t number = 0, next = 0; next < kept.size(); ++number, arena.reset()) {
              const Value document = decodeDocument(in, arena, place);
              if (number != kept[next]) continue;
              encodeDocument(packed, Output::Encoding::Packed, document, place);
              ++next;
            }
            if (!kept.empty()) to.write(packed.view(), kept.size());
          }};
}

}  // namespace

std::unique_ptr<Source> sampleStage(const Sample& sample, Opening opening) {
  PlanRun& run = opening.run;
  const auto slotOf = [&sample, start = mixedBits(sample.seed)](uint64_t number) {
    const uint64_t random = mixedBits(start + number * 0x9e3779b97f4a7c15);
    return number < sample.count ? number : static_cast<uint64_t>(Uint128{random} * (number + 1) >> 64);
  };
  const auto filtered = [&run](std::unique_ptr<Source> source, const std::function<bool()>& keeps) {
    return spooled(run.runtime, "",
                   [&](const Output& to) { writeToSpool(run, std::move(source), keeping(to, keeps)); });
  };
  uint64_t count = 0;
  const auto candidates = filtered(std::move(opening.input), [&] { return slotOf(count++) < sample.count; });
  std::vector<bool> isFilled(std::min(sample.count, count));
  std::vector<bool> stayed;
  while (count-- > 0) {
    const uint64_t slot = slotOf(count);
    if (slot >= sample.count) continue;
    stayed.push_back(!isFilled[slot]);
    isFilled[slot] = true;
  }
  auto next = stayed.rbegin();
  return Spool::source(filtered(Spool::source(candidates), [&]() -> bool { return *next++; }));
}

}  // namespace mapfold
