// HyperLogLog counts distinct values in 1 KiB, to about 3%. Its result is the sketch itself, which a later run can
// add to, and a call of its own reads the count.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <mapfold/plugin.hpp>

using namespace mapfold;

struct Sketch {
  static constexpr int kIndexBits = 10;
  std::array<char, 1 << kIndexBits> ranks{};

  static Sketch of(Value stored) {
    Sketch sketch;
    if (stored.type() != Type::Binary || stored.size() != sketch.ranks.size()) throw Error("this is no sketch");
    std::ranges::copy(stored.bytes(), sketch.ranks.begin());
    return sketch;
  }

  void add(Value value) {
    if (value.isNull()) return;
    uint64_t hash = 0;
    for (const char byte : value.toString()) {
      hash = (hash ^ static_cast<uint8_t>(byte)) * 0x9e3779b97f4a7c15;
      hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9;
    }
    char& rank = ranks[hash >> (64 - kIndexBits)];
    rank = std::max(rank, static_cast<char>(std::countl_zero(hash << kIndexBits) + 1));
  }
  void merge(const Sketch& other) {
    for (size_t i = 0; i < ranks.size(); ++i) ranks[i] = std::max(ranks[i], other.ranks[i]);
  }
  OwnedValue finish() const { return Value::fromBytes(Type::Binary, {ranks.data(), ranks.size()}); }
  static OwnedValue resume(Value stored, Value fresh) {
    Sketch both = of(stored);
    both.merge(of(fresh));
    return both.finish();
  }

  int64_t estimate() const {
    const auto size = static_cast<double>(ranks.size());
    const auto empty = static_cast<double>(std::ranges::count(ranks, 0));
    double sum = 0;
    for (const char rank : ranks) sum += std::ldexp(1, -rank);
    const double raw = 0.72 * size * size / sum;
    return std::llround(raw < 2.5 * size && empty != 0 ? size * std::log(size / empty) : raw);
  }
};

MAPFOLD_PLUGIN(registry) {
  registry.addReduce({"sketch", "A sketch of the distinct values"}, Sketch());
  registry.addCall({"estimate", "About how many distinct values a sketch has seen"},
                   [](Value sketch) { return Sketch::of(sketch).estimate(); });
}
