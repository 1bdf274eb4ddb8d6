#include "query/syntax.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "value/extended_json.hpp"
#include "value/json_reader.hpp"
#include "value/limits.hpp"
#include "value/path_names.hpp"

namespace mapfold {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), reader_(text, arena_) {}

  Syntax parseAll() {
    Syntax syntax = parse(0);
    if (reader_.skipSpace()) failAfterValue("expected the end of the text");
    return syntax;
  }

 private:
  size_t at() const { return reader_.position(); }
  char charAt(size_t position) const { return position < text_.size() ? text_[position] : '\0'; }

  [[noreturn]] void failAfterValue(std::string_view expectation) const {
    const bool inName = charAt(at()) == '-' || charAt(at()) == ':' || isBareNameCharacter(charAt(at()));
    const bool isOperator = std::string_view("+*/%").find(charAt(at())) != std::string_view::npos;
    reader_.failAt(at(), concat(expectation, inName       ? " (put an odd field name in backquotes: `user-agent`)"
                                             : isOperator ? " (arithmetic is written as calls: add(a, b))"
                                                          : ""));
  }

  Syntax parse(int depth) {
    reader_.skipSpace();
    const size_t start = at();
    if (depth > kMaxNesting) reader_.failAt(start, concat("nesting is deeper than the limit of ", kMaxNesting));
    Syntax syntax = parseStart(depth);
    syntax.text = text_.substr(start, at() - start);
    if (!atStep()) return syntax;
    if (syntax.kind != Syntax::Kind::Field) {
      Syntax steps;
      steps.kind = Syntax::Kind::Steps;
      steps.children.push_back(std::move(syntax));
      syntax = std::move(steps);
    }
    while (atStep()) {
      const size_t offset = at() - start;
      syntax.steps.emplace_back(parseStep()).start = offset;
    }
    syntax.text = text_.substr(start, at() - start);
    return syntax;
  }

  Syntax parseStart(int depth) {
    Syntax syntax;
    const size_t start = at();
    const char first = charAt(start);
    if (first == '{' || first == '[') {
      parseContainer(syntax, depth);
    } else if (first != '`' && (isDigit(first) || !isBareNameCharacter(first) || atLiteralWord())) {
      syntax.literal = reader_.readValue(depth);
    } else {
      std::string name = parseName();
      const size_t end = at();
      if (first != '`' && reader_.take('(')) {
        syntax.kind = Syntax::Kind::Call;
        syntax.name = std::move(name);
        parseList(syntax, ')', depth);
        return syntax;
      }
      reader_.seek(end);
      syntax.kind = Syntax::Kind::Field;
      if (first == '`' || name != "this") syntax.steps.push_back({.name = std::move(name)});
    }
    return syntax;
  }

  /// `null` and `ISODate(...)` are literals, but a field may be named `Date` or `new`.
  bool atLiteralWord() const {
    size_t end = at();
    while (isBareNameCharacter(charAt(end)) || charAt(end) == '.') ++end;
    const std::string_view word = text_.substr(at(), end - at());
    while (isJsonSpace(charAt(end))) ++end;
    return isLiteralWord(word) || (isShellConstructor(word) && charAt(end) == '(') ||
           (word == "new" && isBareNameCharacter(charAt(end)));
  }

  bool atStep() const { return charAt(at()) == '.' || charAt(at()) == '['; }

  Syntax::Step parseStep() {
    if (reader_.take('.')) return {.name = parseName()};
    reader_.take('[');
    if (reader_.take(']')) return {.name = {}, .each = true};
    std::string index = isDigit(reader_.peek()) ? parseName() : "";
    if (!arrayIndex(index) || !reader_.take(']')) reader_.failAt(at(), "expected [] or an index such as [0]");
    return {.name = std::move(index)};
  }

  /// Between backquotes, two backquotes stand for one.
  std::string parseName() {
    std::string name;
    size_t end = at();
    if (charAt(end) == '`') {
      for (++end; charAt(end) != '`' || charAt(++end) == '`'; ++end) {
        if (end == text_.size()) reader_.failAt(at(), "a backquote is not closed");
        name += text_[end];
      }
    } else {
      while (isBareNameCharacter(charAt(end))) name += text_[end++];
      if (name.empty()) reader_.failAt(end, "expected a field name");
    }
    reader_.seek(end);
    return name;
  }

  std::string parseKey() {
    if (reader_.peek() != '`') return std::string(reader_.readName());
    std::string name = parseName();
    if (!reader_.take(':')) reader_.fail("expected ':'");
    return name;
  }

  void parseList(Syntax& parent, char closer, int depth) {
    std::map<std::string, size_t> places;
    while (!reader_.take(closer)) {
      size_t place = parent.children.size();
      if (closer == '}') {
        const auto [entry, isNew] = places.emplace(parseKey(), place);
        if (isNew) parent.names.push_back(entry->first);
        place = entry->second;  // the last of a repeated name wins
      }
      if (place == parent.children.size()) parent.children.emplace_back();
      parent.children[place] = parse(depth + 1);
      if (!reader_.take(',') && reader_.peek() != closer) failAfterValue(concat("expected ',' or '", closer, "'"));
    }
  }

  void parseContainer(Syntax& syntax, int depth) {
    const size_t start = at();
    const bool isObject = charAt(start) == '{';
    reader_.take(charAt(start));
    syntax.kind = isObject ? Syntax::Kind::Object : Syntax::Kind::Array;
    parseList(syntax, isObject ? '}' : ']', depth);
    if (!std::ranges::all_of(syntax.children,
                             [](const Syntax& child) { return child.kind == Syntax::Kind::Literal; })) {
      return;
    }
    try {
      syntax.literal = isObject ? objectOf(syntax) : arrayOf(syntax);
    } catch (const Error& error) {
      reader_.failAt(start, error.what());
    }
    syntax.kind = Syntax::Kind::Literal;
    syntax.children.clear();
    syntax.names.clear();
  }

  Value objectOf(const Syntax& syntax) {
    const std::span<Field> fields = arena_.allocateArray<Field>(syntax.names.size());
    for (size_t i = 0; i < fields.size(); ++i) fields[i] = {syntax.names[i], syntax.children[i].literal};
    return (mayBeWrapper(fields) ? readWrapper(fields, arena_) : std::nullopt).value_or(Value::objectOf(fields));
  }

  Value arrayOf(const Syntax& syntax) {
    const std::span<Value> elements = arena_.allocateArray<Value>(syntax.children.size());
    std::ranges::transform(syntax.children, elements.begin(), &Syntax::literal);
    return Value::arrayOf(elements);
  }

  std::string_view text_;
  Arena arena_;
  JsonReader reader_;
};

}  // namespace

Syntax parseSyntax(std::string_view text) {
  if (!isUtf8(text)) throw Error::usage(concat("a functor's text is not UTF-8: ", printable(shortened(text))));
  try {
    return Parser(text).parseAll();
  } catch (const SyntaxError& error) {
    throw Error::usage(error.explain(text));
  }
}

}  // namespace mapfold
