#include "server/parcel.hpp"

#include <algorithm>
#include <utility>

#include "server/limits.hpp"

namespace mapfold::server {

Parcel::Parcel(Budget& budget, size_t size) : budget_(budget), size_(size) {
  if (size <= kSmallMessageBytes) return;
  if (budget.reserve(size)) {
    reserved_ = size;
  } else {
    file_ = File::temporary(budget.tempDir());
  }
}

Parcel::Parcel(Budget& budget, Buffer whole) : Parcel(budget, whole.size()) {
  if (file_.isOpen()) {
    file_.write(whole.view());
  } else {
    bytes_ = std::move(whole);
  }
}

void Parcel::append(std::string_view bytes) {
  if (file_.isOpen()) return file_.write(bytes);
  bytes_.room(size_ - bytes_.size());
  bytes_.append(bytes);
}

std::string_view Parcel::piece(size_t offset, std::span<char> window) const {
  if (!file_.isOpen()) return bytes_.view().substr(offset);
  const size_t count = std::min(window.size(), size_ - offset);
  file_.readAt(offset, window.data(), count);
  return {window.data(), count};
}

Buffer Parcel::take() {
  if (file_.isOpen()) {
    file_.readAt(0, bytes_.room(size_), size_);
    bytes_.grow(size_);
  }
  return std::move(bytes_);
}

}  // namespace mapfold::server
