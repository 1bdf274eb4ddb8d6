#include "js/slices.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace mapfold::js {
namespace {

using Reducer = std::function<OwnedValue(std::span<const Value>)>;

/// Equal, but for the rounding of floats. A sum that cancels out has the error of its terms, such as `part`.
bool agree(Value left, Value right, Value part) {
  if (left.isNumber() && right.isNumber() && left != right) {
    const double a = left.asDouble();
    const double b = right.asDouble();
    const bool exact = std::abs(a) < 0x1p53 && a == std::trunc(a) && b == std::trunc(b);
    const double scale = std::max(std::abs(a), part.isNumber() ? std::abs(part.asDouble()) : 0);
    return !exact && a != b && std::isfinite(scale) && std::abs(a - b) <= 1e-9 * scale;
  }
  if (left.type() != right.type() || left.size() != right.size()) return left == right;
  if (left.isObject()) {
    return std::ranges::equal(left.fields(), right.fields(), [&](const Field& a, const Field& b) {
      return a.name == b.name && agree(a.value, b.value, part.size() <= 64 ? part[a.name] : Value());
    });
  }
  if (!left.isArray()) return left == right;
  for (size_t i = 0; i < left.size(); ++i) {
    if (!agree(left[i], right[i], part[i])) return false;
  }
  return true;
}

class Slicer {
 public:
  Slicer(size_t count, size_t sliceBytes, const Reducer& reduce)
      : count_(count), sliceBytes_(sliceBytes), reduce_(reduce) {}

  OwnedValue reduceAll(const Values& values) {
    testAcross(values);
    std::vector<OwnedValue> partials;
    size_t partialBytes = 0;
    const auto addPartial = [&](OwnedValue partial) {
      partialBytes += heapBytesOf(partial);
      partials.push_back(std::move(partial));
    };
    const auto reducePartials = [&] {
      const std::vector<OwnedValue> taken = std::exchange(partials, {});
      partialBytes = 0;
      return reduceTested(std::vector<Value>(taken.begin(), taken.end()));
    };

    const std::span<const Value> all = values.asArray().elements();
    size_t start = 0;
    size_t end = 0;
    size_t bytes = 0;
    for (const Value value : values) {
      bytes += heapBytesOf(value);
      // Half is for the partial results, which are in memory too.
      if (++end < all.size() && bytes < sliceBytes_ / 2) continue;
      addPartial(reduceTested(all.subspan(start, end - start)));
      start = end;
      bytes = 0;
      if (partialBytes <= sliceBytes_) continue;
      addPartial(reducePartials());
      if (partialBytes > sliceBytes_) throw cannotSlice(count_, "the result of reduce outgrows memory too");
    }
    return reducePartials();
  }

 private:
  /// Each slice alone may hide a fault, as when sorted values are averaged.
  void testAcross(const Values& values) {
    constexpr size_t kSample = 1000;
    std::vector<Value> sample;
    size_t index = 0;
    size_t bytes = 0;
    // It goes through the iterator, which drops the pages that it has read.
    for (const Value value : values) {
      if (index++ % (values.size() / kSample + 1) != 0 || bytes > sliceBytes_ / 2) continue;
      sample.push_back(value);
      bytes += heapBytesOf(value);
    }
    reduceTested(sample);
  }

  OwnedValue reduceTested(std::span<const Value> values) {
    OwnedValue whole = reduce_(values);
    // Unequal parts, since the average of equal parts' averages is right.
    const size_t third = values.size() / 3;
    const size_t one = std::min<size_t>(third, 1);
    std::vector<OwnedValue> parts;
    for (const auto part : {values.first(one), values.subspan(one, third - one), values.subspan(third)}) {
      if (!part.empty()) parts.push_back(reduce_(part));
    }
    expectSame(whole, std::vector<Value>(parts.begin(), parts.end()), values.size());
    expectSame(whole, {static_cast<const Value*>(&whole), 1}, values.size());
    return whole;
  }

  void expectSame(Value whole, std::span<const Value> partials, size_t count) {
    constexpr std::string_view kRule =
        ". It must take its own results as values: to count, emit 1 and return Array.sum(values), not values.length; "
        "to average, emit {sum, count} and divide in finalize";
    OwnedValue again;
    try {
      again = reduce_(partials);
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::Cancelled) throw;
      throw cannotSlice(count_, concat("reduce fails on partial results (", error.what(), ")", kRule));
    }
    if (agree(whole, again, partials.back())) return;
    throw cannotSlice(count_,
                      concat("reduce gives ", shortened(whole.toString()), " for ", count, " of them at once, but ",
                             shortened(again.toString()), " from their partial results", kRule));
  }

  size_t count_;
  size_t sliceBytes_;
  const Reducer& reduce_;
};

}  // namespace

size_t heapBytesOf(Value value) {
  constexpr size_t kSlot = 16;
  constexpr size_t kCell = 48;
  if (value.type() == Type::Int32 || value.type() == Type::Double || value.type() == Type::Bool || value.isNull()) {
    return kSlot;
  }
  size_t bytes = kSlot + kCell;
  if (value.isObject()) {
    for (const Field& field : value.fields()) bytes += heapBytesOf(field.value);
  } else if (value.isArray()) {
    for (const Value element : value.elements()) bytes += heapBytesOf(element);
  } else {
    bytes += value.size();
  }
  return bytes;
}

OwnedValue reduceInSlices(const Values& values, size_t sliceBytes, const Reducer& reduce) {
  return Slicer(values.size(), sliceBytes, reduce).reduceAll(values);
}

Error cannotSlice(size_t count, std::string_view reason) {
  return Error(concat("its ", count, " values do not fit in memory and cannot be reduced in slices: ", reason,
                      ". With more --memory, reduce gets them all at once"));
}

}  // namespace mapfold::js
