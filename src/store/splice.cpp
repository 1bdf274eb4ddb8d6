#include "store/splice.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "base/text.hpp"
#include "value/bson.hpp"
#include "value/json/json_reader.hpp"
#include "value/json/json_writer.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

/// A field or an element of an old container. Its bytes are `lead`, `head`, `body` and `trail`.
struct Member {
  std::string_view name;
  Value value;
  std::string_view lead;  ///< Space and comments, as `trail` is.
  std::string_view head;  ///< The name, with what belongs to it.
  std::string_view body;
  std::string_view trail;
  bool stays = false;
};

/// A member of the new container, with the old one that it comes from, if any.
struct Pairing {
  Member* old;
  std::string_view name;
  Value value;
};

/// Of a repeated name, the last is the one that counts, and the others stay as they are.
std::vector<Pairing> pairFields(std::span<Member> members, Value fresh) {
  std::multimap<std::string_view, Member*> byName;
  for (Member& member : members) byName.emplace(member.name, &member);
  std::vector<Pairing> pairs;
  for (const auto& [name, value] : fresh.fields()) {
    const auto [first, last] = byName.equal_range(name);
    for (auto at = first; at != last; ++at) pairs.push_back({at->second, name, at->second->value});
    if (first == last) pairs.push_back({nullptr, name, {}});
    pairs.back().value = value;
  }
  return pairs;
}

/// How many elements were dropped from the front, as `$pop` and `$slice` do.
size_t shiftOf(std::span<const Member> members, std::span<const Value> fresh) {
  const auto matchesAt = [&](size_t shift) {
    size_t matches = 0;
    for (size_t i = 0; i < fresh.size() && i + shift < members.size(); ++i)
      matches += members[i + shift].value == fresh[i] ? 1 : 0;
    return matches;
  };
  // If so, the last elements that equal the new first one are those that stayed.
  size_t shift = 0;
  auto wanted = fresh.empty() ? 0 : std::ranges::count(fresh, fresh[0]);
  for (size_t i = members.size(); i-- > 0 && wanted > 0;) {
    if (members[i].value != fresh[0]) continue;
    shift = i;
    --wanted;
  }
  return shift != 0 && matchesAt(shift) > matchesAt(0) ? shift : 0;
}

/// An element comes from an equal one, and else from the one at its index. Equal elements keep their order.
std::vector<Pairing> pairElements(std::span<Member> members, std::span<const Value> fresh) {
  std::vector<Pairing> pairs;
  pairs.reserve(fresh.size());
  for (size_t i = 0; i < fresh.size(); ++i) pairs.push_back({i < members.size() ? &members[i] : nullptr, "", fresh[i]});
  if (std::ranges::equal(members, fresh.first(std::min(members.size(), fresh.size())), {}, &Member::value))
    return pairs;

  struct Equals {
    std::vector<size_t> before;
    std::vector<size_t> after;
  };
  std::map<Value, Equals> byValue;
  for (size_t i = 0; i < members.size(); ++i) byValue[members[i].value].before.push_back(i);
  for (size_t i = 0; i < fresh.size(); ++i) byValue[fresh[i]].after.push_back(i);
  const size_t shift = shiftOf(members, fresh);
  for (auto& [value, equals] : byValue) {
    auto& [before, after] = equals;
    if (before.size() != after.size()) {
      // Some came or went. Those that stand where one stood are taken to have stayed.
      std::vector<size_t> stayed;
      for (const size_t i : after) {
        if (!std::ranges::binary_search(before, i + shift)) continue;
        pairs[i].old = &members[i + shift];
        stayed.push_back(i + shift);
      }
      const auto hasStayed = [&](size_t i) { return std::ranges::binary_search(stayed, i); };
      std::erase_if(before, hasStayed);
      std::erase_if(after, [&](size_t i) { return hasStayed(i + shift); });
    }
    for (size_t k = 0; k < before.size() && k < after.size(); ++k) pairs[after[k]].old = &members[before[k]];
  }
  return pairs;
}

std::vector<Pairing> pairMembers(std::span<Member> members, Value fresh) {
  return fresh.isObject() ? pairFields(members, fresh) : pairElements(members, fresh.elements());
}

bool hasComment(std::string_view space) { return space.find('/') != kNone; }

/// An object or an array, taken apart.
struct JsonContainer {
  JsonContainer() = default;
  JsonContainer(std::string_view text, Arena& arena) {
    JsonReader reader(text, arena);
    reader.take(text[0]);
    size_t at = 1;
    const auto passed = [&] {
      const size_t from = std::exchange(at, reader.position());
      return text.substr(from, at - from);
    };
    while (reader.peek() != text.back()) {
      Member& member = members.emplace_back();
      member.lead = passed();
      if (text[0] == '{') member.name = reader.readName();
      reader.skipSpace();
      member.head = passed();
      member.value = reader.readValue();
      member.body = passed();
      endsWithComma = reader.peek() == ',';
      if (!endsWithComma) break;
      member.trail = passed();
      reader.take(',');
      ++at;
    }
    lastSpace = text.substr(at, text.size() - 1 - at);
  }

  bool isSpaced() const { return !members.empty() && members[0].head.ends_with(' '); }

  /// A member that is new, or that gains or loses the first place, is spaced as its neighbours are.
  std::string_view leadFor(const Member* old, bool isFirst) const {
    if (members.empty()) return "";
    if (old != nullptr && (hasComment(old->lead) || isFirst == (old == members.data()))) return old->lead;
    const std::string_view model = (isFirst ? members.front() : members.back()).lead;
    if (hasComment(model)) return " ";
    return model.empty() && !isFirst && members.size() == 1 && isSpaced() ? " " : model;
  }

  std::vector<Member> members;
  bool endsWithComma = false;
  std::string_view lastSpace;
};

class JsonSplicer {
 public:
  explicit JsonSplicer(Buffer& out) : out_(out) {}

  void writeDocument(std::string_view old, Value fresh) {
    const size_t start = out_.size();
    const Member whole{"", JsonReader(old, arena_).readValue(), "", "", old, ""};
    write(&whole, fresh);
    if (removed_.empty()) return;
    // Only now is it known which fields went, and one may have been renamed.
    out_.truncate(start);
    renamed_.swap(removed_);
    write(&whole, fresh);
  }

 private:
  void write(const Member* old, Value fresh) {
    if (old != nullptr && isIdentical(old->value, fresh)) return out_.append(old->body);
    if (const auto same = renamed_.find(fresh); same != renamed_.end() && isIdentical(same->first, fresh))
      return out_.append(same->second);
    if (!fresh.isObject() && !fresh.isArray()) return appendJson(out_, fresh, JsonStyle::KeepTypes);
    const bool isOfItsKind =
        old != nullptr && old->value.type() == fresh.type() && old->body[0] == (fresh.isObject() ? '{' : '[');
    writeContainer(isOfItsKind ? JsonContainer(old->body, arena_) : JsonContainer(), fresh);
  }

  void writeContainer(JsonContainer before, Value fresh) {
    out_.push(fresh.isObject() ? '{' : '[');
    const std::vector<Pairing> pairs = pairMembers(before.members, fresh);
    for (const Pairing& pair : pairs) {
      const bool isFirst = &pair == pairs.data();
      const Member* own = pair.old != nullptr && !std::exchange(pair.old->stays, true) ? pair.old : nullptr;
      if (!isFirst) out_.push(',');
      out_.append(before.leadFor(own, isFirst));
      if (own != nullptr) {
        out_.append(own->head);
      } else if (fresh.isObject()) {
        appendJsonString(out_, pair.name);
        out_.append(before.isSpaced() ? ": " : ":");
      }
      write(pair.old, pair.value);
      if (own != nullptr) out_.append(own->trail);
    }
    if (before.endsWithComma && !pairs.empty()) out_.push(',');
    for (const Member& member : before.members) {
      if (member.stays) continue;
      if (fresh.isObject()) removed_.emplace(member.value, member.body);
      // It may well be about the member before.
      if (hasComment(member.lead)) out_.append(member.lead);
    }
    out_.append(before.lastSpace);
    out_.push(fresh.isObject() ? '}' : ']');
  }

  Buffer& out_;
  Arena arena_;
  std::map<Value, std::string_view> removed_;
  std::map<Value, std::string_view> renamed_;
};

/// The size of an element's content, by BSON's code of its type.
size_t bsonContentBytes(uint8_t code, std::string_view rest) {
  const auto length = [&] { return size_t{loadBytes<uint32_t>(rest.data())}; };
  switch (code) {
    case 0x01:  // double
    case 0x09:  // date
    case 0x11:  // timestamp
    case 0x12:  // long
      return 8;
    case 0x02:  // string
    case 0x0d:  // code
    case 0x0e:  // symbol
      return 4 + length();
    case 0x03:  // object
    case 0x04:  // array
    case 0x0f:  // code with scope
      return length();
    case 0x05:  // binary
      return 5 + length();
    case 0x07:  // ObjectId
      return 12;
    case 0x08:  // boolean
      return 1;
    case 0x0b:  // regex
      return rest.find('\0', rest.find('\0') + 1) + 1;
    case 0x0c:  // DBPointer
      return 4 + length() + 12;
    case 0x10:  // int
      return 4;
    case 0x13:  // decimal
      return 16;
    default:
      return 0;
  }
}

/// `value` is what `bytes` read as. Only the last field of a name gets its value, which is all that counts.
std::vector<Member> bsonMembers(std::string_view bytes, Value value) {
  std::vector<Member> members;
  for (ByteReader in(bytes.substr(4, bytes.size() - 5)); !in.atEnd();) {
    Member& member = members.emplace_back();
    member.head = in.take(1);
    member.name = in.untilNul();
    member.body = in.take(bsonContentBytes(static_cast<uint8_t>(member.head[0]), in.rest()));
  }
  const bool inStep = members.size() == value.size();
  for (size_t i = 0; i < members.size(); ++i)
    members[i].value = value.isArray() ? value[i] : inStep ? value.fields()[i].value : value[members[i].name];
  return members;
}

void spliceBson(Buffer& out, std::string_view bytes, Value old, Value fresh) {
  const size_t start = out.size();
  out.appendRaw(uint32_t{0});
  std::vector<Member> members = bsonMembers(bytes, old);
  size_t index = 0;
  for (const auto& [from, field, value] : pairMembers(members, fresh)) {
    const std::string name = fresh.isArray() ? std::to_string(index++) : std::string(field);
    const bool isSame = from != nullptr && isIdentical(from->value, value);
    if (isSame || (from != nullptr &&
                   ((from->head[0] == 0x03 && value.isObject()) || (from->head[0] == 0x04 && value.isArray())))) {
      out.append(concat(from->head, name, '\0'));
      isSame ? out.append(from->body) : spliceBson(out, from->body, from->value, value);
    } else {
      const Field alone{name, value};
      Buffer document;
      appendBson(document, Value::objectOf({&alone, 1}));
      out.append(document.view().substr(4, document.size() - 5));
    }
  }
  out.push(0);
  storeBytes(out.data() + start, static_cast<uint32_t>(out.size() - start));
}

}  // namespace

bool isIdentical(Value left, Value right) {
  if (left.type() != right.type() || left.size() != right.size()) return false;
  if (left.isArray()) return std::ranges::equal(left.elements(), right.elements(), isIdentical);
  if (left.isObject()) {
    return std::ranges::equal(left.fields(), right.fields(), [](const Field& one, const Field& other) {
      return one.name == other.name && isIdentical(one.value, other.value);
    });
  }
  if (holdsBytes(left.type())) return left.bytes() == right.bytes() && left.binarySubtype() == right.binarySubtype();
  return left.bits() == right.bits() || (isNaN(left) && isNaN(right));
}

void appendSplicedJson(Buffer& out, std::string_view old, Value fresh) { JsonSplicer(out).writeDocument(old, fresh); }

void appendSplicedBson(Buffer& out, std::string_view old, Value fresh) {
  Arena arena;
  ByteReader in(old);
  spliceBson(out, old, BsonReader(arena).read(in, old.size()), fresh);
}

}  // namespace mapfold
