#include "js/slices.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "store/splice.hpp"

namespace mapfold::js {
namespace {

using Reducer = std::function<OwnedValue(std::span<const Value>)>;

class Slicer {
 public:
  Slicer(size_t count, size_t sliceBytes, const Reducer& reduce)
      : count_(count), sliceBytes_(sliceBytes), reduce_(reduce) {}

  OwnedValue reduceAll(const Values& values) {
    testAcross(values);
    OwnedValue result;
    std::vector<Value> slice;
    size_t bytes = 0;
    size_t left = values.size();
    for (const Value value : values) {
      slice.push_back(value);
      bytes += heapBytesOf(value) + sizeof(Value);
      // Half is for the result so far.
      if (--left != 0 && bytes < sliceBytes_ / 2) continue;
      result = reduceTested(slice, slice.size() / 3);
      if (left != 0 && heapBytesOf(result) > sliceBytes_ / 2) {
        throw cannotSlice(count_, "the result of reduce outgrows memory too");
      }
      slice.assign(1, result);
      bytes = 0;
    }
    return result;
  }

 private:
  /// Each slice alone may hide a fault, as when sorted values are averaged. And one test may pass by luck, where a
  /// reducer rounds in another order. So a sample of all values is cut in many places.
  void testAcross(const Values& values) {
    constexpr size_t kSample = 1000;
    std::vector<Value> sample;
    size_t index = 0;
    size_t bytes = 0;
    // It goes through the iterator, which drops the pages that it has read.
    for (const Value value : values) {
      if (index++ % (values.size() / kSample + 1) != 0 || bytes > sliceBytes_ / 16) continue;
      sample.push_back(value);
      bytes += heapBytesOf(value);
    }
    for (size_t size = sample.size(); size > 1; size -= size / 16 + 1) {
      reduceTested(std::span(sample).first(size), size / 2);
      reduceTested(std::span(sample).last(size), size - 1);
    }
  }

  /// The result must be the same when the first `head` values are replaced by theirs.
  OwnedValue reduceTested(std::span<Value> values, size_t head) {
    OwnedValue whole = reduce_(values);
    head = std::max<size_t>(head, 1);
    const OwnedValue partial = reduce_(values.first(head));
    const Value replaced = std::exchange(values[head - 1], partial);
    expectSame(whole, values.subspan(head - 1), values.size());
    values[head - 1] = replaced;
    return whole;
  }

  void expectSame(Value whole, std::span<const Value> resumed, size_t count) {
    constexpr std::string_view kRule =
        ". It must take its own result as its first value, and go on from left to right: to count, emit 1 and return "
        "Array.sum(values), not values.length; to average, emit {sum, count} and divide in finalize";
    OwnedValue again;
    try {
      again = reduce_(resumed);
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::Cancelled) throw;
      throw cannotSlice(count_, concat("reduce fails on partial results (", error.what(), ")", kRule));
    }
    if (isIdentical(whole, again)) return;  // 0 and -0 are equal, but print differently
    throw cannotSlice(count_,
                      concat("reduce gives ", shortened(whole.toString()), " for ", count, " of them at once, but ",
                             shortened(again.toString()), " from partial results", kRule));
  }

  size_t count_;
  size_t sliceBytes_;
  const Reducer& reduce_;
};

}  // namespace

size_t heapBytesOfCell(Value value) {
  size_t bytes = 48;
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
                      ". With a larger ", option("Execution::memory"), ", reduce gets them all at once"));
}

}  // namespace mapfold::js
