#include "input/chunks/layout.hpp"

#include "base/option_names.hpp"
#include "base/text.hpp"

namespace mapfold {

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
        enterWrapper(reader, 0);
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
  if (records_[step].empty()) {
    if (!reader.take('{')) {
      reader.fail(concat(
          option("--records", concat('\'', recordsPath(step + 1), '\'')), " needs an object",
          step != 0 && reader.peek() == '[' ? ": for an array, give " + option("--records", recordsPath(step)) : ""));
    }
    return open_.push_back({Role::Keyed});
  }
  if (!reader.take('{')) {
    reader.fail(concat(option("--records"), " needs an object with the field ", records_[step], step == 0 ? "" : " at ",
                       recordsPath(step)));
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
    reader.failAt(
        start, concat("the field ", recordsPath(depth), " of ", option("--records"), " is repeated: keep one of them"));
  }
  const bool holdsRecords = depth == records_.size() || records_[depth].empty();
  if (holdsRecords && reader.peek() == 'n') return false;  // null is how many programs write an empty list
  if (depth < records_.size()) {
    enterWrapper(reader, depth);
  } else if (reader.take('[')) {
    open_.push_back({Role::Documents});
  } else {
    reader.fail(concat(option("--records"), " needs an array at ", recordsPath(depth),
                       reader.peek() == '{' ? ": for records that are keyed by id, give " +
                                                  option("--records", concat('\'', recordsPath(depth), ".*'"))
                                            : ""));
  }
  return true;
}

/// True if an item follows, false if the container closed.
bool Layout::passSeparator(JsonReader& reader) {
  const Container& container = open_.back();
  const char closer = container.closer();
  if (container.afterItem && !reader.take(',') && reader.peek() != closer) checkClosed(reader);
  if (reader.peek() != closer) return true;
  if (container.role == Role::Wrapper && !container.found) {
    reader.failAt(reader.position(), concat("the object that ends here has no field ", recordsPath(container.step + 1),
                                            ": check ", option("--records")));
  }
  reader.take(closer);
  open_.pop_back();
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
  for (const Container& open : open_) {
    for (const size_t part : {static_cast<size_t>(open.role), open.step, size_t{open.found}, size_t{open.afterItem}})
      out.appendVarint(part);
  }
}

void Layout::load(ByteReader& in) {
  before = in.raw<char>();
  while (!in.atEnd())
    open_.push_back({static_cast<Role>(in.varint()), in.varint(), in.varint() != 0, in.varint() != 0});
}

std::string Layout::recordsPath(size_t steps) const {
  return joined(records_.first(steps), ".") + (steps != 0 && records_[steps - 1].empty() ? "*" : "");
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
  for (const char c : path) {
    if (c == '`') {
      quoted = !quoted;
    } else if (c == '.' && !quoted) {
      names.emplace_back();
    } else if (c == '*' && !quoted && (path.starts_with("*.") || path.find(".*.") != std::string_view::npos)) {
      throw Error::usage(concat(option("--records"), " takes * only as its last step, not as in ", written));
    } else {
      names.back() += c;
    }
  }
  if (quoted || std::ranges::any_of(names, &std::string::empty)) {
    throw Error::usage(concat(option("--records"), " takes a path such as data.rows, not ", written));
  }
  if (keyed) names.emplace_back();
  return names;
}

}  // namespace mapfold
