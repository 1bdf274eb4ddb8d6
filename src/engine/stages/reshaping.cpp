#include "engine/stages/reshaping.hpp"

#include <algorithm>

#include "base/lasting.hpp"
#include "value/values.hpp"

namespace mapfold {

const PathSet* wantedOf(const PathSet& wanted, std::string_view name) {
  static const PathSet& kAll = lasting(PathSet::all());
  if (wanted.isAll()) return &kAll;
  const auto branch = std::ranges::find(wanted.branches(), name, &PathSet::Branch::name);
  if (branch == wanted.branches().end()) return nullptr;
  const auto isIndex = [](const PathSet::Branch& inner) { return arrayIndex(inner.name).has_value(); };
  return std::ranges::any_of(branch->inner.branches(), isIndex) ? &kAll : &branch->inner;
}

const PathSet* wantedOf(const PathSet& wanted, PathView path) {
  const PathSet* inner = &wanted;
  for (size_t i = 0; inner != nullptr && i < path.size(); ++i) inner = wantedOf(*inner, path[i].name.text());
  return inner;
}

Value withField(Value object, PathView path, Value value, Arena& arena) {
  if (path.empty()) return value;
  const std::span<const Field> old = object.isObject() ? object.fields() : std::span<const Field>();
  const std::span<Field> fields = arena.allocateArray<Field>(old.size() + 1);
  size_t count = 0;
  bool found = false;
  const auto put = [&](Value before) {
    const Value after = path.size() == 1 ? value : withField(before, path.subspan(1), value, arena);
    if (after.exists()) fields[count++] = {path[0].name.text(), after};
    found = true;
  };
  for (const Field& field : old) {
    if (!found && path[0].name.equals(field.name)) {
      put(field.value);
    } else {
      fields[count++] = field;
    }
  }
  if (!found) put({});
  return Value::objectOf(fields.first(count));
}

Value withIdFirst(Value document, Value id, Arena& arena) {
  if (document.size() != 0 && document.fields()[0].name == "_id") return document;
  const std::span<Field> fields = arena.allocateArray<Field>(document.size() + 1);
  fields[0] = {"_id", id};
  const auto isOther = [](const Field& field) { return field.name != "_id"; };
  return Value::objectOf({fields.begin(), std::ranges::copy_if(document.fields(), fields.begin() + 1, isOther).out});
}

Value fieldAt(Value object, PathView path) {
  const Value value = walk(object, path);
  return path.empty() ? value : Value();
}

Value expectDocument(Value document) {
  if (!document.isObject()) throw Error(concat("it takes objects, but this document is ", describe(document)));
  return document;
}

Value editable(Value document, Arena& arena) { return completed(expectDocument(document), arena); }

bool FieldSetter::addBuilt(Value document, Value value, uint64_t mark) const {
  return builder_.add(withField(completed(document, builder_.arena()), path_, value, builder_.arena()), mark);
}

bool ReshapingStep::take(const Batch& batch, DocumentSink& next) {
  arena_.reset();
  return builder_.readChunk(next, [&] {
    if (reshape(batch, builder_, arena_)) builder_.flush(batch.backing);
  });
}

}  // namespace mapfold
