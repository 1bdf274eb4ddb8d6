#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "input/bytes/compression.hpp"

namespace mapfold {

class Compressor {
 public:
  using Sink = std::function<void(std::string_view)>;

  virtual ~Compressor() = default;
  virtual void write(std::string_view bytes, bool last) = 0;
};

}  // namespace mapfold
