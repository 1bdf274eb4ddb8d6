#include "input/chunks/layout.hpp"

#include "base/option_names.hpp"
#include "base/text.hpp"

namespace mapfold {
namespace {

/// Stands among the names for `[]`. No name of UTF-8 equals it.
constexpr std::string_view kEachElement = "\xff";

}  // namespace

Layout::Item Layout::next(JsonReader& reader) {
  while (reader.skipSpace()) {
    if (open_.empty()) {
      if (!enterTopLevel(reader)) return Item::Document;
      continue;
    }
    if (!passSeparator(reader)) continue;
    open_.back().afterItem = true;
    switch (open_.back().role) {
      case Role::Documents:
        return Item::Document;
      case Role::Keyed:
        key_ = reader.readName();
        return Item::Document;
      case Role::Ignored:
        return Item::Ignored;
      case Role::Wrappers:
        enterWrapper(reader, open_.back().step);
        break;
      case Role::Wrapper:
        if (!enterField(reader)) return Item::Ignored;
    }
  }
  return Item::End;
}

/// False if a document starts here.
bool Layout::enterTopLevel(JsonReader& reader) {
  const size_t start = reader.position();
  if (reader.take('[')) {
    const char first = reader.peek();
    if (!records_.empty() || first == '{' || first == '[' || first == ']') {
      open_.push_back({records_.empty() ? Role::Documents : Role::Wrappers});
      return true;
    }
    reader.seek(start);
  }
  if (!records_.empty()) enterWrapper(reader, 0);
  return !records_.empty();
}

void Layout::enterWrapper(JsonReader& reader, size_t step) {
  const bool isLast = step == records_.size();
  if (isLast || records_[step] == kEachElement) {
    if (!reader.take('[')) {
      reader.fail(concat(option("ReadOptions::records"), " needs an array at ", recordsPath(step),
                         isLast && reader.peek() == '{'
                             ? ": for records that are keyed by id, give " +
                                   option("ReadOptions::records", concat('\'', recordsPath(step), ".*'"))
                             : ""));
    }
    return open_.push_back({isLast ? Role::Documents : Role::Wrappers, step + 1});
  }
  if (records_[step].empty()) {
    if (!reader.take('{')) {
      reader.fail(concat(option("ReadOptions::records", concat('\'', recordsPath(step + 1), '\'')), " needs an object",
                         step != 0 && reader.peek() == '['
                             ? ": for an array, give " + option("ReadOptions::records", recordsPath(step))
                             : ""));
    }
    return open_.push_back({Role::Keyed});
  }
  if (!reader.take('{')) {
    reader.fail(concat(option("ReadOptions::records"), " needs an object with the field ", records_[step],
                       step == 0 ? "" : " at ", recordsPath(step),
                       step != 0 && reader.peek() == '[' ? ": write [] after it for each element" : ""));
  }
  open_.push_back({Role::Wrapper, step});
}

/// Reads a wrapper's next name. False if its value is to be read as an item.
bool Layout::enterField(JsonReader& reader) {
  Container& wrapper = open_.back();
  const size_t start = reader.position();
  const size_t depth = wrapper.step + 1;
  if (reader.readName() != records_[wrapper.step]) {
    // Another array of the wrapper may be as large as the records, so it is streamed too.
    const bool list = reader.take('[');
    if (list) open_.push_back({Role::Ignored});
    return list;
  }
  if (std::exchange(wrapper.found, true)) {
    reader.failAt(start, concat("the field ", recordsPath(depth), " of ", option("ReadOptions::records"),
                                " is repeated: keep one of them"));
  }
  const bool holdsRecords = depth == records_.size() || records_[depth].empty();
  reached_ = reached_ || holdsRecords;
  // Null is how many programs write an empty list.
  if ((holdsRecords || records_[depth] == kEachElement) && reader.peek() == 'n') return false;
  enterWrapper(reader, depth);
  return true;
}

/// Many programs leave an empty list out, so in an array of wrappers it is enough that one has the path.
void Layout::closeWrapper(const JsonReader& reader) {
  const Container closed = open_.back();
  open_.pop_back();
  if (closed.role == Role::Wrapper && !closed.found) lacked_ = std::max(lacked_, closed.step + 1);
  if (std::ranges::any_of(open_,
                          [](const Container& outer) { return outer.role == Role::Wrappers && outer.step != 0; }))
    return;
  if (lacked_ != 0 && closed.role == Role::Wrapper) {
    reader.failAt(reader.position(), concat("the object that ends here has no field ", recordsPath(lacked_), ": check ",
                                            option("ReadOptions::records")));
  }
  if (lacked_ != 0 && !reached_) {
    reader.failAt(reader.position(),
                  concat("nothing in the array that ends here has the field ", recordsPath(lacked_), ": check ",
                         option("ReadOptions::records"), ". If that may be so, step through the arrays with ",
                         option("Options::select"), " instead"));
  }
  lacked_ = 0;
  reached_ = false;
}

/// True if an item follows, false if the container closed.
bool Layout::passSeparator(JsonReader& reader) {
  const Container& container = open_.back();
  const char closer = container.closer();
  if (container.afterItem && !reader.take(',') && reader.peek() != closer) checkClosed(reader);
  if (reader.peek() != closer) return true;
  closeWrapper(reader);
  reader.take(closer);
  return false;
}

bool Layout::mayFollowItem(JsonReader& reader) const {
  try {
    return open_.empty() || reader.peek() == ',' || reader.peek() == open_.back().closer();
  } catch (const SyntaxError&) {
    return false;  // an unfinished comment
  }
}

void Layout::checkClosed(const JsonReader& reader) const {
  if (open_.empty()) return;
  reader.fail(open_.back().closer() == '}' ? "the object is cut short or lacks a comma: expected ',' or '}'"
                                           : "the array is cut short or lacks a comma: expected ',' or ']'");
}

void Layout::checkLineAfterDocument(JsonReader& reader, size_t start) {
  const std::string_view text = reader.text();
  const size_t next = text.find_first_not_of(" \t", reader.position());
  if (next == std::string_view::npos || isLineEnd(text[next])) return;
  const std::string_view rest = text.substr(next);
  if (rest.starts_with("//") || rest.starts_with("/*")) return;
  if (text[start] != '{' && text[start] != '[')
    reader.failAt(next, "expected a document, or one value alone on its line");
  if (rest[0] == '{' || rest[0] == '[' || rest[0] == '\x1e' || rest.starts_with(kUtf8Mark)) return;
  reader.failAt(next, rest[0] == ',' ? "a comma after a document: put the documents in [ ], or drop the commas"
                                     : "expected the end of the line after a document");
}

void Layout::save(Buffer& out) const {
  out.push(before);
  out.appendVarint(lacked_);
  out.push(reached_ ? 1 : 0);
  for (const Container& open : open_) {
    for (const size_t part : {static_cast<size_t>(open.role), open.step, size_t{open.found}, size_t{open.afterItem}})
      out.appendVarint(part);
  }
}

void Layout::load(ByteReader& in) {
  before = in.raw<char>();
  lacked_ = in.varint();
  reached_ = in.raw<char>() != 0;
  while (!in.atEnd())
    open_.push_back({static_cast<Role>(in.varint()), in.varint(), in.varint() != 0, in.varint() != 0});
}

std::string Layout::recordsPath(size_t steps) const {
  std::string path;
  for (const std::string& name : records_.first(steps))
    path += name == kEachElement ? "[]" : concat(path.empty() ? "" : ".", name.empty() ? "*" : name);
  return path;
}

std::vector<std::string> parseRecordsPath(std::string_view path) {
  if (path.empty()) return {};
  if (path.ends_with("[]")) path.remove_suffix(2);
  if (path == "*") return {""};
  const std::string_view written = path;
  const bool keyed = path.ends_with(".*");
  if (keyed) path.remove_suffix(2);
  std::vector<std::string> names(1);
  bool quoted = false;
  for (size_t at = 0; at < path.size(); ++at) {
    const char c = path[at];
    if (!quoted && (path.substr(at) == "[]" || path.substr(at, 3) == "[]." || path.substr(at, 3) == "[][")) {
      names.emplace_back(kEachElement);
      ++at;
    } else if (c == '`') {
      quoted = !quoted;
    } else if (c == '.' && !quoted) {
      names.emplace_back();
    } else if (c == '*' && !quoted && (path.starts_with("*.") || path.find(".*.") != std::string_view::npos)) {
      throw Error::usage(concat(option("ReadOptions::records"), " takes * only as its last step, not as in ", written));
    } else {
      names.back() += c;
    }
  }
  if (quoted || std::ranges::any_of(names, &std::string::empty)) {
    throw Error::usage(
        concat(option("ReadOptions::records"), " takes a path such as data.rows or pages[].rows, not ", written));
  }
  if (keyed) names.emplace_back();
  return names;
}

}  // namespace mapfold
