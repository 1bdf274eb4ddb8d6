#include "value/kept_value.hpp"

#include <algorithm>

#include "value/packed.hpp"

namespace mapfold {
namespace {

thread_local Arena* currentHome = nullptr;

}  // namespace

KeptValue::Home::Home(Arena& arena) : outer_(std::exchange(currentHome, &arena)) {}
KeptValue::Home::~Home() { currentHome = outer_; }

KeptValue& KeptValue::operator=(const KeptValue& other) {
  if (this == &other) return *this;
  if (other.isOnHeap()) {
    keepPacked(other.value_.bytes());
    return *this;
  }
  release();
  value_ = other.isPacked() ? Value::fromBytes(Type::Binary, other.value_.bytes()) : other.value_;
  return *this;
}

void KeptValue::keep(Value value) {
  constexpr size_t kMostKept = 64 << 10;
  thread_local Buffer packed;
  packed.clear();
  pack(packed, value);
  keepPacked(packed.view());
  if (packed.size() > kMostKept) packed = Buffer();
}

void KeptValue::keepPacked(std::string_view packed) {
  // What a home has is not freed one by one, so each new place is twice as large as the last.
  constexpr size_t kMostAtHome = 1 << 10;
  size_t capacity = isPacked() && !isOnHeap() ? 8 * size_t{value_.binarySubtype()} : 0;
  char* to = nullptr;
  if (packed.size() <= capacity) {
    to = const_cast<char*>(value_.bytes().data());
  } else {
    const bool goesHome = currentHome != nullptr && packed.size() <= kMostAtHome && !isOnHeap();
    capacity = goesHome ? roundUpTo8(std::clamp(2 * capacity, packed.size(), kMostAtHome)) : 8 * size_t{kOnHeap};
    to = goesHome ? currentHome->allocate(capacity) : new char[packed.size()];
    release();
  }
  value_ = Value::fromBytes(Type::Binary, {to, packed.copy(to, packed.size())}, static_cast<uint8_t>(capacity / 8));
}

OwnedValue KeptValue::get() const {
  if (!isPacked()) return value_;
  ByteReader packed(value_.bytes());
  if (currentHome != nullptr) return OwnedValue::borrowing(unpack(packed, *currentHome));
  thread_local Arena parts;
  parts.reset();
  const Value value = unpack(packed, parts);
  return value.isObject() || value.isArray() ? OwnedValue(value) : OwnedValue::borrowing(value);
}

}  // namespace mapfold
