#include "js/bridge/boxes.hpp"

#include <js/Object.h>

#include <string>

#include "js/bridge/latin1.hpp"
#include "js/bridge/pending.hpp"
#include "value/values.hpp"

namespace mapfold::js {
namespace {

enum BoxSlot { kType, kHighOrSubtype, kLowOrBytes, kBoxSlots };
constexpr JSClass kBoxClass = {"Bson", JSCLASS_HAS_RESERVED_SLOTS(kBoxSlots), nullptr, nullptr, nullptr, nullptr};

Type boxedType(JSObject* box) { return static_cast<Type>(JS::GetReservedSlot(box, kType).toInt32()); }

int64_t boxedBits(JSObject* box) {
  const auto half = [box](BoxSlot slot) { return static_cast<uint32_t>(JS::GetReservedSlot(box, slot).toInt32()); };
  return static_cast<int64_t>(uint64_t{half(kHighOrSubtype)} << 32 | half(kLowOrBytes));
}

}  // namespace

void Boxes::connect(JS::HandleObject native) {
  JS::RootedValue value(cx_);
  check(JS_GetProperty(cx_, native, "prototypes", &value));
  const JS::RootedObject byName(cx_, &value.toObject());
  for (int type = 0; type <= static_cast<int>(Type::MaxKey); ++type) {
    check(JS_GetProperty(cx_, byName, std::string(typeName(static_cast<Type>(type))).c_str(), &value));
    check(prototypes_.append(value));
  }
}

JS::Value Boxes::box(Value value) {
  const JS::RootedObject prototype(cx_, &prototypes_[static_cast<size_t>(value.type())].toObject());
  const JS::RootedObject box(cx_, check(JS_NewObjectWithGivenProto(cx_, &kBoxClass, prototype)));
  JS::SetReservedSlot(box, kType, JS::Int32Value(static_cast<int>(value.type())));
  if (holdsBytes(value.type())) {
    JSString* bytes = check(JS_NewStringCopyN(cx_, value.bytes().data(), value.size()));
    JS::SetReservedSlot(box, kLowOrBytes, JS::StringValue(bytes));
    JS::SetReservedSlot(box, kHighOrSubtype, JS::Int32Value(value.binarySubtype()));
  } else {
    JS::SetReservedSlot(box, kLowOrBytes, JS::Int32Value(static_cast<int32_t>(value.bits())));
    JS::SetReservedSlot(box, kHighOrSubtype, JS::Int32Value(static_cast<int32_t>(value.bits() >> 32)));
  }
  return JS::ObjectValue(*box);
}

bool Boxes::number(JSContext* /*context*/, unsigned count, JS::Value* stack) {
  const JS::CallArgs call = JS::CallArgsFromVp(count, stack);
  JSObject* box = call.thisv().isObject() ? &call.thisv().toObject() : nullptr;
  const bool isInteger = box != nullptr && isBox(box) && !holdsBytes(boxedType(box));
  call.rval().setNumber(isInteger ? static_cast<double>(boxedBits(box)) : JS::GenericNaN());
  return true;
}

bool Boxes::isBox(const JSObject* object) { return JS::GetClass(object) == &kBoxClass; }

Value Boxes::unbox(JSObject* box, Arena& arena) {
  const Type type = boxedType(box);
  if (!holdsBytes(type)) return Value::fromBits(type, boxedBits(box));
  const auto subtype = static_cast<uint8_t>(JS::GetReservedSlot(box, kHighOrSubtype).toInt32());
  JSLinearString* bytes = check(JS::StringToLinearString(cx_, JS::GetReservedSlot(box, kLowOrBytes).toString()));
  const JS::AutoCheckCannotGC noGc;
  return Value::fromBytes(type, arena.copy(latin1Of(bytes, noGc)), subtype);
}

}  // namespace mapfold::js
