#include "api/collection_state.hpp"
#include "engine/exec/spool.hpp"
#include "input/chunks/lines.hpp"
#include "value/failure.hpp"
#include "value/json/json_reader.hpp"

namespace mapfold {

struct CollectionBuilder::State {
  /// Building takes no threads, and must not hold up the jobs of a shared budget.
  State(std::string title, const Execution& execution)
      : name(std::move(title)),
        runtime({.memory = execution.memory, .tempDir = execution.tempDir, .chunkBytes = execution.chunkBytes}) {}

  std::string name;
  Runtime runtime;
  std::shared_ptr<Spool> spool = std::make_shared<Spool>(runtime, name);
};

CollectionBuilder::CollectionBuilder(std::string name, const Execution& execution)
    : state_(std::make_unique<State>(std::move(name), execution)) {}
CollectionBuilder::CollectionBuilder(CollectionBuilder&& other) noexcept = default;
CollectionBuilder& CollectionBuilder::operator=(CollectionBuilder&& other) noexcept = default;
CollectionBuilder::~CollectionBuilder() = default;

CollectionBuilder& CollectionBuilder::add(const ValueArgument& document) {
  if (!document.exists()) throw Error::usage("a missing value is no document");
  state_->spool->add(document);
  return *this;
}

CollectionBuilder& CollectionBuilder::addLines(std::string_view text) {
  text = withoutUtf8Mark(text);
  // A spool cannot take documents back, so they wait in one of their own.
  Spool lines(state_->runtime, "");
  Arena arena;
  try {
    for (JsonReader reader(text, arena); reader.skipSpace(); arena.reset()) lines.add(reader.readValue());
  } catch (const SyntaxError& fault) {
    const Place place{state_->name, "", 1 + countLineEnds(text.substr(0, fault.offset))};
    throw PlacedError(place.toString(), "", fault.explain(text), Error::Kind::Job, 0);
  }
  lines.finish();
  Spool::Cursor cursor(lines);
  for (Value document = cursor.next(); document.exists(); document = cursor.next()) state_->spool->add(document);
  return *this;
}

Collection CollectionBuilder::finish() {
  state_->spool->finish();
  return collectionOf({.spool = std::exchange(state_->spool, std::make_shared<Spool>(state_->runtime, state_->name))});
}

}  // namespace mapfold
