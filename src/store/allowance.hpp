#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <utility>

namespace mapfold {

/// Memory that several holders share, and the folder for what does not fit. Any thread may use it.
class Allowance {
 public:
  /// Gives its bytes back when it goes.
  class Lease {
   public:
    Lease() = default;
    Lease(Lease&& other) noexcept : from_(std::exchange(other.from_, nullptr)), bytes_(other.bytes_) {}
    Lease& operator=(Lease other) noexcept {
      std::swap(from_, other.from_);
      std::swap(bytes_, other.bytes_);
      return *this;
    }
    ~Lease() {
      if (from_ != nullptr) from_->left_ += bytes_;
    }
    explicit operator bool() const { return from_ != nullptr; }

   private:
    friend class Allowance;
    Lease(Allowance* from, size_t bytes) : from_(from), bytes_(bytes) {}

    Allowance* from_ = nullptr;
    size_t bytes_ = 0;
  };

  Allowance(size_t bytes, std::filesystem::path folder) : left_(bytes), folder_(std::move(folder)) {}

  /// False if so many bytes are not left.
  Lease take(size_t bytes) {
    for (size_t left = left_; left >= bytes;) {
      if (left_.compare_exchange_weak(left, left - bytes)) return {this, bytes};
    }
    return {};
  }
  const std::filesystem::path& folder() const { return folder_; }

 private:
  std::atomic<size_t> left_;
  std::filesystem::path folder_;
};

}  // namespace mapfold
