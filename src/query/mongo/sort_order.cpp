#include "query/mongo/sort_order.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "query/eval/arithmetic.hpp"
#include "query/mongo/expr.hpp"
#include "query/mongo/operands.hpp"
#include "value/key.hpp"
#include "value/values.hpp"

namespace mapfold {

/// A document with arrays on its paths has one candidate key for each element, and sorts by the one that comes first.
/// Paths through one array move in step.
class SortOrder::ArrayWalk {
 public:
  explicit ArrayWalk(std::span<const Part> parts) : parts_(parts) {}

  void pickFirst(Value document, Value* values) {
    std::vector<Cursor> cursors;
    cursors.reserve(parts_.size());
    for (const Part& part : parts_) {
      // A document that is an array has its indexes as names.
      cursors.push_back(document.isArray() ? advance(part, document[part.path[0].index], 1)
                                           : advance(part, document, 0));
    }
    visit(cursors);
    for (size_t i = 0; i < parts_.size(); ++i) values[i] = first_[i].value;
  }

 private:
  /// How far one path has got: to its final value, or to an array that it has yet to enter.
  struct Cursor {
    Value value = nullptr;
    size_t next = 0;
    bool atArray = false;
    bool indexed = false;  ///< The array was picked from another by its index.
  };

  static Cursor advance(const Part& part, Value value, size_t next) {
    PathView rest = PathView(part.path).subspan(next);
    value = walk(value, rest);
    return {nullIfMissing(value), part.path.size() - rest.size(), value.isArray()};
  }

  bool atSameArray(std::span<const Cursor> cursors, size_t a, size_t b) const {
    const auto route = [&](size_t i) { return std::span(parts_[i].path).first(cursors[i].next); };
    if (cursors[a].value.size() == 0) return std::ranges::equal(route(a), route(b));
    return cursors[b].value.size() != 0 && cursors[a].value.elements().data() == cursors[b].value.elements().data();
  }

  void visit(const std::vector<Cursor>& cursors) {
    const auto lead = static_cast<size_t>(std::ranges::find(cursors, true, &Cursor::atArray) - cursors.begin());
    if (lead == cursors.size()) return consider(cursors);
    const Value array = cursors[lead].value;
    bool whole = false;
    bool byElement = false;
    for (size_t i = lead; i < cursors.size(); ++i) {
      if (!cursors[i].atArray) continue;
      if (!atSameArray(cursors, lead, i)) {
        throw Error(printable(concat("cannot sort by both ", parts_[lead].text, " and ", parts_[i].text,
                                     ", which are parallel arrays in this document: sort by one of them")));
      }
      whole = whole || cursors[i].indexed;
      byElement = !entersByIndex(parts_[i], cursors[i]) || byElement;
    }
    const Value undefined = Value::fromBits(Type::Undefined);
    std::vector<Cursor> inner = cursors;
    for (const Value element : array.size() != 0 ? array.elements() : std::span(&undefined, 1)) {
      for (size_t i = lead; i < cursors.size(); ++i) {
        if (cursors[i].atArray) inner[i] = enter(parts_[i], cursors[i], element, whole && array.size() != 0);
      }
      visit(inner);
      if (!byElement) break;
    }
  }

  static bool entersByIndex(const Part& part, const Cursor& cursor) {
    if (cursor.next == part.path.size() || part.path[cursor.next].index >= cursor.value.size()) return false;
    const PathStep& step = part.path[cursor.next];
    if (std::ranges::any_of(cursor.value.elements(), [&](Value element) { return step.fieldOf(element).exists(); })) {
      throw Error(printable(concat("cannot sort by ", part.text, ": in this document ", step.name.text(),
                                   " is both an index of an array and a field of its elements")));
    }
    return true;
  }

  /// A path that ends at an indexed array takes it `whole`, and not element by element.
  static Cursor enter(const Part& part, const Cursor& cursor, Value element, bool whole) {
    if (cursor.next == part.path.size()) return {.value = whole ? cursor.value : element};
    const Value picked = cursor.value[part.path[cursor.next].index];
    if (!picked.exists()) return element.isObject() ? advance(part, element, cursor.next) : Cursor();
    Cursor inner = advance(part, picked, cursor.next + 1);
    inner.indexed = picked.isArray();
    return inner;
  }

  void consider(const std::vector<Cursor>& key) {
    int order = first_.empty() ? -1 : 0;
    for (size_t i = 0; order == 0 && i < key.size(); ++i) {
      order = parts_[i].descending ? compare(first_[i].value, key[i].value) : compare(key[i].value, first_[i].value);
    }
    if (order < 0) first_ = key;
  }

  std::span<const Part> parts_;
  std::vector<Cursor> first_;
};

SortOrder::SortOrder(Value specification) {
  if (!specification.isNull() && !specification.isObject()) {
    throw Error::usage(concat("a sort must be an object such as {age: -1}, not ", describe(specification)));
  }
  for (const auto& [name, direction] : specification.fields()) {
    const int64_t sign = truncateToInt(direction).value_or(0);
    if (direction["$meta"].exists()) throw Error::usage("sorting by $meta is not supported");
    if (sign != 1 && sign != -1) {
      throw Error::usage(concat("the sort of ", printable(name), " must be 1 (ascending) or -1 (descending), not ",
                                describe(direction)));
    }
    if (name == "$natural") {
      if (sign == 1 && specification.size() == 1) return;
      throw Error::usage("$natural is supported only as {$natural: 1}, the order of the input");
    }
    parts_.push_back({std::string(name), splitFieldPath(name), sign < 0});
  }
}

Value SortOrder::appendKey(Value document, Buffer& out) const {
  std::vector<Value> values(parts_.size());
  pick(document, values.data());
  for (size_t i = 0; i < values.size(); ++i) appendSortKey(out, values[i], parts_[i].descending);
  return values.empty() ? Value() : values[0];
}

void SortOrder::pick(Value document, Value* values) const {
  for (size_t i = 0; i < parts_.size(); ++i) {
    PathView rest = parts_[i].path;
    values[i] = walk(document, rest);
    if (values[i].isArray()) return ArrayWalk(parts_).pickFirst(document, values);
  }
}

}  // namespace mapfold
