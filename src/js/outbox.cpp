#include "js/outbox.hpp"

#include <js/Array.h>
#include <js/ArrayBuffer.h>
#include <js/experimental/TypedData.h>
#include <jsfriendapi.h>

#include <utility>

#include "js/pending.hpp"
#include "js/restore.hpp"

namespace mapfold::js {
namespace {

enum Kind { kArray, kObject, kHeld };

constexpr int32_t kItemsPerFlush = 2048;
constexpr size_t kHeldBytesPerFlush = 256 << 10;

}  // namespace

Outbox::Outbox(JSContext* context, Exporter& exporter, JS::HandleObject native)
    : cx_(context), exporter_(exporter), tape_(context, check(JS::NewArrayObject(context, 0))) {
  JS::RootedObject shared(cx_, check(JS::NewArrayBufferWithUserOwnedContents(cx_, sizeof cells, &cells)));
  shared = check(JS_NewInt32ArrayWithBuffer(cx_, shared, 0, -1));
  check(JS_DefineProperty(cx_, native, "cells", shared, 0) && JS_DefineProperty(cx_, native, "output", tape_, 0));
  cells.flushAt = kItemsPerFlush;
}

size_t Outbox::hold(JS::HandleValue value, int depth) {
  held_.push_back(exporter_.fromJs(value, heldArena_, depth));
  if (heldArena_.usedBytes() > kHeldBytesPerFlush) cells.flushAt = 0;
  return held_.size() - 1;
}

void Outbox::flush(const Documents& documents, Emitter& emitter) {
  JS::RootedValueVector items(cx_);
  takeTape(&items);
  {
    const Restore closed(cells.mayEmit, 0);
    const Restore flushing(flushing_, true);
    const int32_t running = cells.document;
    for (const JS::Value* item = items.begin(); item != items.end();) {
      cells.document = (item++)->toInt32();
      documents.select(static_cast<size_t>(cells.document));
      pair_.reset();
      const Value key = read(item, pair_);
      emitter.emit(key.isNull() ? Value(nullptr) : key, read(item, pair_));
    }
    cells.document = running;
  }
  dropHeld();
}

OwnedValue Outbox::takeResult(JS::HandleValue result) {
  const Restore notEmitted(exporter_.sawUndefined, false);
  result_.reset();
  if (!result.isObject() || &result.toObject() != tape_) return exporter_.fromJs(result, result_);
  JS::RootedValueVector items(cx_);
  takeTape(&items);
  const JS::Value* item = items.begin();
  OwnedValue copy = read(item, result_);
  if (!flushing_) dropHeld();
  return copy;
}

void Outbox::takeTape(JS::MutableHandleValueVector items) {
  const auto length = static_cast<uint32_t>(std::exchange(cells.end, 0));
  check(items.resize(length));
  ::js::ElementAdder adder(cx_, items.begin(), length, ::js::ElementAdder::GetElement);
  check(::js::GetElementsWithAdder(cx_, tape_, tape_, 0, length, &adder));
  if (length > 8 * kItemsPerFlush) check(JS::SetArrayLength(cx_, tape_, 0));
}

inline Value Outbox::read(const JS::Value*& item, Arena& arena) {
  if (item->isObject()) return readComposite(item, arena);
  if (item->isString()) return exporter_.text((item++)->toString(), arena);
  return exporter_.fromJs(JS::HandleValue::fromMarkedLocation(item++), arena);
}

Value Outbox::readComposite(const JS::Value*& item, Arena& arena) {
  const int32_t code = item[1].toInt32();
  const auto count = static_cast<size_t>(code >> 2);
  item += 2;
  if ((code & 3) == kHeld) return held_[count];
  if ((code & 3) == kArray) {
    const std::span<Value> elements = arena.allocateArray<Value>(count);
    for (Value& element : elements) element = read(item, arena);
    return Value::arrayOf(elements);
  }
  const std::span<Field> fields = arena.allocateArray<Field>(count);
  for (Field& field : fields) {
    field.name = exporter_.text((item++)->toString(), arena);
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
