#include "engine/stages/growth_limit.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "value/limits.hpp"

namespace mapfold {

GrowthLimit::GrowthLimit(const Runtime& runtime)
    : most_(std::max<size_t>(runtime.maxDocumentBytes(), runtime.memory / 4)) {}

size_t GrowthLimit::weigh(Value value, size_t most, int depth) {
  size_t bytes = 0;
  const auto fits = [&](size_t own, Value inner) {
    bytes += own;
    if (bytes <= most)
      bytes += inner.isObject() || inner.isArray() ? weigh(inner, most - bytes, depth + 1) : inner.size();
    return bytes <= most;
  };
  if (depth > kMaxNesting) return 0;
  if (value.isArray()) {
    for (const Value element : value.elements()) {
      if (!fits(sizeof element, element)) break;
    }
  } else if (value.isObject()) {
    for (const Field& field : value.fields()) {
      if (!fits(sizeof field + field.name.size(), field.value)) break;
    }
  }
  return bytes;
}

void GrowthLimit::check(Value before, Value after) const {
  const size_t most = weigh(before, SIZE_MAX, 0) + most_;
  if (weigh(after, most, 0) <= most) return;
  throw Error(concat("it adds over ", most_ >> 20, " MiB to one document, and a stage may add a quarter of ",
                     option("Execution::memory"), ": copy less of the document into itself, or raise that"));
}

}  // namespace mapfold
