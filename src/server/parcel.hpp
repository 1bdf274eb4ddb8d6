#pragma once

#include <span>
#include <string_view>

#include "base/bytes.hpp"
#include "base/file.hpp"
#include "server/budget.hpp"

namespace mapfold::server {

/// A message that waits for a worker or for its client. Past the budget it waits in a temporary file, so that slow
/// clients neither fill the memory nor hold up others.
class Parcel {
 public:
  /// To be filled by `append`.
  Parcel(Budget& budget, size_t size);
  Parcel(Budget& budget, Buffer whole);
  Parcel(const Parcel&) = delete;
  ~Parcel() { budget_.release(reserved_); }

  size_t size() const { return size_; }
  void append(std::string_view bytes);
  /// Some bytes from `offset` on. Those of a file are read into `window`.
  std::string_view piece(size_t offset, std::span<char> window) const;
  /// All bytes, which the parcel then has no more.
  Buffer take();

 private:
  Budget& budget_;
  size_t size_;
  size_t reserved_ = 0;
  Buffer bytes_;
  File file_;
};

}  // namespace mapfold::server
