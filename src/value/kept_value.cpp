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
  if (other.isOnHeap_) {
    keepPacked(other.value_.bytes());
    return *this;
  }
  release();
  value_ = other.value_;
  capacity_ = 0;
  isPacked_ = other.isPacked_;
  isOnHeap_ = false;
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
  char* to = nullptr;
  if (packed.size() <= capacity_) {
    to = const_cast<char*>(value_.bytes().data());
  } else {
    const bool goesHome = currentHome != nullptr && packed.size() <= kMostAtHome && !isOnHeap_;
    const size_t capacity = goesHome ? roundUpTo8(std::max<size_t>(packed.size(), 2 * size_t{capacity_})) : 0;
    to = goesHome ? currentHome->allocate(capacity) : new char[packed.size()];
    release();
    capacity_ = static_cast<uint16_t>(capacity);
    isOnHeap_ = !goesHome;
  }
  value_ = Value::fromBytes(Type::Binary, {to, packed.copy(to, packed.size())});
  isPacked_ = true;
}

OwnedValue KeptValue::get() const {
  if (!isPacked_) return value_;
  thread_local Arena parts;
  parts.reset();
  ByteReader packed(value_.bytes());
  const Value value = unpack(packed, parts);
  return value.isObject() || value.isArray() ? OwnedValue(value) : OwnedValue::borrowing(value);
}

}  // namespace mapfold
