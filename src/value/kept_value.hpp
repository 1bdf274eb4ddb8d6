#pragma once

#include <utility>

#include "base/arena.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

/// A copy of a value for a state that only keeps it. It is packed, and a small one lies in the thread's `Home` if there
/// is one: millions of states then take no allocation each.
class KeptValue {
 public:
  /// While it lives, what this thread keeps or gets goes into the arena, which must outlive that and its copies.
  class Home {
   public:
    explicit Home(Arena& arena);
    Home(const Home&) = delete;
    ~Home();

   private:
    Arena* outer_;
  };

  KeptValue() = default;
  KeptValue(const KeptValue& other) { *this = other; }
  ~KeptValue() { release(); }
  KeptValue& operator=(const KeptValue& other);
  KeptValue& operator=(Value value) {
    value.size() == 0 && !isPacked() ? void(value_ = value) : keep(value);
    return *this;
  }

  bool exists() const { return value_.exists(); }
  OwnedValue get() const;
  size_t heapBytes() const { return isOnHeap() ? value_.size() : 0; }

 private:
  static constexpr uint8_t kOnHeap = UINT8_MAX;

  bool isPacked() const { return !value_.bytes().empty(); }
  bool isOnHeap() const { return isPacked() && value_.binarySubtype() == kOnHeap; }
  void keep(Value value);
  void keepPacked(std::string_view packed);
  void release() {
    if (isOnHeap()) delete[] value_.bytes().data();
  }

  /// A value with no content, or else packed bytes. Their subtype is `kOnHeap`, or the words in a `Home` that may be
  /// overwritten.
  Value value_;
};

}  // namespace mapfold
