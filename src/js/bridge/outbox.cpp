#include "js/bridge/outbox.hpp"

#include <js/ArrayBuffer.h>
#include <js/experimental/TypedData.h>

#include <utility>

#include "base/digits.hpp"
#include "js/bridge/latin1.hpp"
#include "js/bridge/pending.hpp"
#include "js/bridge/restore.hpp"
#include "value/values.hpp"

namespace mapfold::js {
namespace {

enum Kind { kArray, kObject, kHeld, kLiteral };

constexpr int32_t kItemsPerFlush = 384;
constexpr size_t kHeldBytesPerFlush = 256 << 10;

}  // namespace

Outbox::Outbox(JSContext* context, Exporter& exporter, JS::HandleObject native) : cx_(context), exporter_(exporter) {
  JS::RootedObject shared(cx_, check(JS::NewArrayBufferWithUserOwnedContents(cx_, sizeof cells, &cells)));
  shared = check(JS_NewInt32ArrayWithBuffer(cx_, shared, 0, -1));
  check(JS_DefineProperty(cx_, native, "cells", shared, 0));
  cells.flushAt = kItemsPerFlush;
}

[[gnu::always_inline]] inline std::string_view Outbox::text(JSString* string, Arena& arena) {
  if (!JS::shadow::AsShadowString(string)->isLinear() || !JS::StringHasLatin1Chars(string))
    return exporter_.text(string, arena);
  const JS::AutoCheckCannotGC noGc;
  const std::string_view characters = latin1Of(JS_ASSERT_STRING_IS_LINEAR(string), noGc);
  if (characters.size() > 16) return exporter_.text(string, arena);
  // Whole words, as a key is read by words at once, and a load cannot take its bytes from several stores.
  std::array<uint64_t, 2> words{};
  if (characters.size() >= 8) {
    words = {loadBytes<uint64_t>(characters.data()),
             loadBytes<uint64_t>(characters.end() - 8) >> 4 * (16 - characters.size()) >> 4 * (16 - characters.size())};
  } else {
    for (size_t i = 0; i < characters.size(); ++i) words[0] |= uint64_t{static_cast<uint8_t>(characters[i])} << 8 * i;
  }
  if (((words[0] | words[1]) & 0x80 * kEveryByte) != 0) return exporter_.text(string, arena);
  char* const copy = arena.allocate(sizeof words);
  storeBytes(copy, words[0]);
  storeBytes(copy + 8, words[1]);
  return {copy, characters.size()};
}

[[gnu::always_inline]] inline Value Outbox::read(const JS::Value*& item, Arena& arena) {
  if (item->isObject()) return readComposite(item, arena);
  if (item->isString()) return text((item++)->toString(), arena);
  return exporter_.fromJs(JS::HandleValue::fromMarkedLocation(item++), arena);
}

size_t Outbox::hold(JS::HandleValue value, int depth) {
  held_.push_back(exporter_.fromJs(value, heldArena_, depth));
  if (heldArena_.usedBytes() > kHeldBytesPerFlush) cells.flushAt = 0;
  return held_.size() - 1;
}

void Outbox::takeEmits(const JS::Value* tape, const Documents& documents, Emitter& emitter) {
  {
    const Restore closed(cells.mayEmit, 0);
    const Restore emitting(emitting_, true);
    const int32_t running = cells.document;
    for (const JS::Value *item = tape, *end = tape + std::exchange(cells.end, 0); item != end;) {
      cells.document = (item++)->toInt32();
      documents.select(static_cast<size_t>(cells.document));
      pair_.reset();
      const Value key = read(item, pair_);
      emitter(key.isNull() ? Value(nullptr) : key, read(item, pair_));
    }
    cells.document = running;
  }
  dropHeld();
}

void Outbox::takeResults(const JS::Value* tape, Arena& arena, std::vector<Value>& results) {
  const Restore notEmitted(exporter_.sawUndefined, false);
  for (const JS::Value *item = tape, *end = tape + std::exchange(cells.end, 0); item != end;) {
    const Value result = read(item, arena);
    results.push_back(result.isNull() ? Value(nullptr) : held_.empty() ? result : deepCopy(result, arena));
  }
  dropHeld();
}

OwnedValue Outbox::takeResult(const JS::Value* tape) {
  const Restore notEmitted(exporter_.sawUndefined, false);
  result_.reset();
  OwnedValue copy = read(tape, result_);
  if (!emitting_) dropHeld();
  return copy;
}

Value Outbox::readComposite(const JS::Value*& item, Arena& arena) {
  const int32_t code = item[1].toInt32();
  const auto count = static_cast<size_t>(code >> 2);
  item += 2;
  if ((code & 3) == kHeld) return held_[count];
  if ((code & 3) == kLiteral) {
    const std::span<const Value> names = literalNames_.elements();
    const std::span<Field> fields = arena.allocateArray<Field>(names.size());
    for (size_t i = 0; i < names.size(); ++i) fields[i] = {names[i].bytes(), read(item, arena)};
    return Value::objectOf(fields);
  }
  if ((code & 3) == kArray) {
    const std::span<Value> elements = arena.allocateArray<Value>(count);
    for (Value& element : elements) element = read(item, arena);
    return Value::arrayOf(elements);
  }
  const std::span<Field> fields = arena.allocateArray<Field>(count);
  for (Field& field : fields) {
    field.name = text((item++)->toString(), arena);
    field.value = read(item, arena);
  }
  return Exporter::objectOf(fields);
}

void Outbox::dropHeld() {
  held_.clear();
  heldArena_.reset();
  cells.flushAt = kItemsPerFlush;
}

}  // namespace mapfold::js
