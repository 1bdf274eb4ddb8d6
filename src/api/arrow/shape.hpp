#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/arena.hpp"
#include "base/known_text.hpp"
#include "mapfold/value.hpp"

namespace mapfold::arrow {

/// What the values at one path of some documents are like, and so which Arrow type holds them all.
class Shape {
 public:
  enum class Kind : uint8_t { Null, Bool, Integer, Double, Decimal, Text, Binary, Uuid, Date, List, Struct, Other };

  /// `number` is that of the value's document, for errors.
  void add(Value value, uint64_t number);
  void addPacked(ByteReader& in, Arena& arena, uint64_t number);
  /// Adds what later documents showed.
  void merge(const Shape& later);
  /// For whole documents, after the last of them. It makes them a struct, and throws if no type holds some field.
  void settle(uint64_t documents);

  // These hold after `settle`.
  Kind kind() const { return kind_; }
  /// The digits after the point of a decimal, or of a date's millisecond: 0, 3 or 6.
  int scale() const { return scale_; }
  /// The documents are no objects, and are the one field `this`.
  bool wrapsDocuments() const { return wraps_; }
  /// Of all its values, and the bytes of those that are text.
  uint64_t count() const { return count_; }
  uint64_t textBytes() const { return textBytes_; }
  std::string_view name() const { return name_.text(); }
  const std::vector<Shape>& fields() const { return fields_; }
  const Shape& elements() const { return elements_[0]; }
  /// Among `fields`, or past them. `guess` is tried first.
  size_t placeOf(std::string_view name, size_t guess) const {
    return guess < fields_.size() && fields_[guess].name_.equals(name) ? guess : findPlace(name);
  }

  static constexpr int kDecimalDigits = 38;

 private:
  struct Trail;

  bool has(Kind kind) const { return (kinds_ >> static_cast<int>(kind) & 1) != 0; }
  void note(Kind kind, Value value, uint64_t number) {
    if (!has(kind)) noteFirst(kind, value, number);
  }
  void noteFirst(Kind kind, Value value, uint64_t number);
  void addInline(Value value, uint64_t number);
  size_t findPlace(std::string_view name) const;
  void addOther(Value value, uint64_t number);
  /// Null past the limit.
  Shape* field(std::string_view name, size_t guess);
  void settle(uint64_t slots, const Trail& trail);
  void chooseKind(const Trail& trail);

  KnownText name_{""};
  Kind kind_ = Kind::Null;
  bool wraps_ = false;
  uint32_t kinds_ = 0;
  /// The first of each kind, described.
  std::map<Kind, std::string> examples_;
  /// The first integer that no double equals.
  std::string wideExample_;
  uint64_t count_ = 0;
  uint64_t textBytes_ = 0;
  /// Of integers, or of dates in milliseconds.
  uint64_t largest_ = 0;
  int wholeDigits_ = 0;
  int scale_ = 0;
  std::vector<Shape> fields_;
  std::map<std::string, size_t, std::less<>> places_;
  bool hasTooManyFields_ = false;
  /// One, if there are lists.
  std::vector<Shape> elements_;
};

}  // namespace mapfold::arrow
