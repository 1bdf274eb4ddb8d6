#include "input/format.hpp"

#include <algorithm>
#include <array>

namespace mapfold {

std::span<const Format> formats() {
  static const std::array kFormats = {kJsonFormat, kBsonFormat, kCsvFormat, kTextFormat};
  return kFormats;
}

const Format& formatOf(InputFormat id) { return *std::ranges::find(formats(), id, &Format::id); }

}  // namespace mapfold
