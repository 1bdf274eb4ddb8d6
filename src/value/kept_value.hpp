#pragma once

#include <utility>

#include "base/arena.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

/// A copy of a value for a state that only keeps it. It is packed, and a small one lies in the thread's `Home` if there
/// is one: millions of states then take no allocation each.
class KeptValue {
 public:
  /// While it lives, this thread's values go into the arena, which must outlive them and their copies.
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
    value.size() == 0 && !isPacked_ ? void(value_ = value) : keep(value);
    return *this;
  }

  bool exists() const { return value_.exists(); }
  OwnedValue get() const;
  size_t heapBytes() const { return isOnHeap_ ? value_.size() : 0; }

 private:
  void keep(Value value);
  void keepPacked(std::string_view packed);
  void release() {
    if (isOnHeap_) delete[] value_.bytes().data();
  }

  /// The value itself, or else its packed bytes.
  Value value_;
  /// Of those bytes in a `Home`, if they may be overwritten.
  uint16_t capacity_ = 0;
  bool isPacked_ = false;
  bool isOnHeap_ = false;
};

}  // namespace mapfold
