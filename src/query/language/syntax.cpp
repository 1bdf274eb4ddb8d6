#include "query/language/syntax.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "value/json/extended_json.hpp"
#include "value/json/json_reader.hpp"
#include "value/json/json_tokens.hpp"
#include "value/limits.hpp"
#include "value/path_names.hpp"

namespace mapfold {
namespace {

enum Precedence { kOr, kAnd, kComparison, kSum, kProduct, kUnary };

struct Infix {
  std::string_view token;
  int precedence;
};

/// Each stands before those that it starts with.
constexpr auto kInfixes = std::to_array<Infix>({{"||", kOr},
                                                {"&&", kAnd},
                                                {"==", kComparison},
                                                {"!=", kComparison},
                                                {"<=", kComparison},
                                                {">=", kComparison},
                                                {"<", kComparison},
                                                {">", kComparison},
                                                {"in", kComparison},
                                                {"+", kSum},
                                                {"-", kSum},
                                                {"*", kProduct},
                                                {"/", kProduct},
                                                {"%", kProduct}});

struct Foreign {
  std::string_view token;
  std::string_view advice;
};

/// What other languages have between two values.
constexpr auto kForeignInfixes = std::to_array<Foreign>({
    {"===", "write =="},
    {"!==", "write !="},
    {"<>", "write !="},
    {"=~", "write matches(TEXT, /regex/)"},
    {"=", "write == to compare"},
    {"~", "write matches(TEXT, /regex/)"},
    {"**", "write pow(A, B)"},
    {"^", "write pow(A, B)"},
    {"??", "write coalesce(A, B)"},
    {"?", "write if(CONDITION, A, B)"},
    {"&", "write &&"},
    {"|", "write || for \"or\"; a call takes its value in parentheses, as in length(tags)"},
    {"and", "write &&"},
    {"or", "write ||"},
    {"not", "write !(X in [...]), or X != Y"},
    {"is", "write == null or != null"},
    {"like", "write matches(TEXT, /regex/)"},
    {"ilike", "write matches(TEXT, /regex/i)"},
    {"contains", "write contains(TEXT, PART), or X in ARRAY"},
    {"between", "write X >= A && X <= B"},
    {"desc", "write desc(X)"},
    {"asc", "ascending order needs no word"},
    {"over", "write over(REDUCER) or running(REDUCER)"},
    {"as", "name a value in an object: {name: X}"},
});

constexpr std::string_view kBackquotes = "put an odd field name in backquotes: `user agent`";

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), reader_(text, arena_) {}

  std::vector<Syntax> parseAll(bool takesSeveral) {
    std::vector<Syntax> all;
    do {
      all.push_back(parse(0));
    } while (takesSeveral && reader_.take(','));
    if (reader_.peek() == ',') reader_.failAt(at(), "expected one value (write {a, b} for several)");
    if (reader_.skipSpace()) failAfterValue(all.back(), "expected an operator or the end of the text");
    return all;
  }

 private:
  size_t at() const { return reader_.position(); }
  char charAt(size_t position) const { return position < text_.size() ? text_[position] : '\0'; }
  size_t wordEnd(size_t position) const {
    while (isBareNameCharacter(charAt(position))) ++position;
    return position;
  }
  size_t spaceEnd(size_t position) const {
    while (isJsonSpace(charAt(position))) ++position;
    return position;
  }

  /// A word must be whole, and may have capitals.
  bool atToken(std::string_view token) const {
    if (!isBareNameCharacter(token[0])) return text_.substr(at()).starts_with(token);
    return std::ranges::equal(text_.substr(at(), wordEnd(at()) - at()), token,
                              [](char written, char lower) { return (written | 0x20) == lower; });
  }

  [[noreturn]] void failAfterValue(const Syntax& value, std::string_view expectation) const {
    const auto* foreign = std::ranges::find_if(kForeignInfixes, [&](const Foreign& f) { return atToken(f.token); });
    const bool inName = charAt(at()) == ':' || isBareNameCharacter(charAt(at()));
    const std::string_view advice = foreign != kForeignInfixes.end()             ? foreign->advice
                                    : value.text == "not" || value.text == "NOT" ? "write !(...) for \"not\""
                                    : value.text == "case" || value.text == "CASE" || value.text == "if"
                                        ? "write if(CONDITION, A, B)"
                                    : value.text == "distinct" || value.text == "DISTINCT" ? "write count_distinct(X)"
                                    : inName                                               ? kBackquotes
                                                                                           : "";
    reader_.failAt(at(), advice.empty() ? std::string(expectation) : concat(expectation, " (", advice, ')'));
  }

  void checkDepth(int depth) {
    if (depth > kMaxNesting) reader_.failAt(at(), concat("nesting is deeper than the limit of ", kMaxNesting));
    deepest_ = std::max(deepest_, depth);
  }

  /// Moves to the next token only if it is an operator.
  const Infix* peekInfix() {
    const size_t end = at();
    if (const size_t next = spaceEnd(end);
        text_.substr(next).starts_with("//") && text_.find('\n', next) == std::string_view::npos) {
      reader_.failAt(next, "// is no operator (write floor(A / B), or coalesce(A, B) for a default)");
    }
    reader_.skipSpace();
    const auto* infix = std::ranges::find_if(kInfixes, [&](const Infix& each) { return atToken(each.token); });
    const auto isLonger = [&](const Foreign& f) { return f.token.size() > infix->token.size() && atToken(f.token); };
    if (infix != kInfixes.end() && std::ranges::none_of(kForeignInfixes, isLonger)) return infix;
    reader_.seek(end);
    return nullptr;
  }

  static Syntax callOf(std::string_view name, Syntax first) {
    Syntax call;
    call.kind = Syntax::Kind::Call;
    call.name = name;
    call.children.push_back(std::move(first));
    return call;
  }

  /// Takes operators of at least that precedence.
  Syntax parse(int depth, int least = kOr) {
    reader_.skipSpace();
    const size_t start = at();
    const int outerDeepest = std::exchange(deepest_, 0);
    checkDepth(depth);
    Syntax left = parseOperand(depth);
    size_t end = at();
    for (const Infix *infix = nullptr, *last = nullptr; (infix = peekInfix()) != nullptr && infix->precedence >= least;
         last = infix) {
      if (last != nullptr && last->precedence == kComparison && infix->precedence == kComparison) {
        reader_.failAt(at(), "comparisons do not chain (write A < B && B < C)");
      }
      // A run of && or || is one call. Any other operator puts all before it one level down.
      if (infix != last || infix->precedence > kAnd) {
        checkDepth(deepest_ + 1);
        // A path's text has no parentheses, as it may name a reducer, and its steps have their places in it.
        if (left.text.empty() || left.kind != Syntax::Kind::Field) left.text = text_.substr(start, end - start);
        left = callOf(infix->token, std::move(left));
      }
      reader_.seek(at() + infix->token.size());
      left.children.push_back(parse(depth + 1, infix->precedence + 1));
      end = at();
    }
    reader_.seek(end);
    if (left.text.empty()) left.text = text_.substr(start, end - start);
    deepest_ = std::max(deepest_, outerDeepest);
    return left;
  }

  Syntax parseOperand(int depth) {
    const size_t start = at();
    const char first = charAt(start);
    if (first == '!' || (first == '-' && !isDigit(charAt(start + 1)) && !atToken("-Infinity"))) {
      reader_.take(first);
      return callOf({&first, 1}, parse(depth + 1, kUnary));
    }
    Syntax syntax = parseStart(depth);
    if (!atStep()) return syntax;
    if (syntax.kind != Syntax::Kind::Field || first == '(') {
      checkDepth(deepest_ + 1);
      syntax.text = text_.substr(start, at() - start);
      syntax = callOf("", std::move(syntax));
      syntax.kind = Syntax::Kind::Steps;
    }
    while (atStep()) {
      const size_t offset = at() - start;
      syntax.steps.emplace_back(parseStep(depth)).start = offset;
    }
    return syntax;
  }

  Syntax parseStart(int depth) {
    Syntax syntax;
    const char first = charAt(at());
    if (first == '(') {
      reader_.take('(');
      syntax = parse(depth + 1);
      if (reader_.peek() == ',') reader_.failAt(at(), "expected ')' (a list is written [A, B])");
      if (!reader_.take(')')) failAfterValue(syntax, "expected ')'");
    } else if (first == '{' || first == '[') {
      parseContainer(syntax, depth);
    } else if (isDigit(first) || (first == '-' && isDigit(charAt(at() + 1)))) {
      parseNumeral(syntax);
    } else if (first == '.' || first == '*') {
      reader_.failAt(at(), isDigit(charAt(at() + 1)) ? "a number starts with a digit, as 0.5 does"
                           : first == '.' ? "a path starts with a name, as in user.login; the document is `this`"
                                          : "expected a value (the document is `this`, and this.* each of its values)");
    } else if (first != '`' && (!isBareNameCharacter(first) || atLiteralWord())) {
      syntax.literal = reader_.readValue(depth);
    } else {
      parseFieldOrCall(syntax, depth);
    }
    return syntax;
  }

  void parseFieldOrCall(Syntax& syntax, int depth) {
    const bool bare = charAt(at()) != '`';
    Syntax::Step step = parseNameStep();
    const size_t end = at();
    if (bare && reader_.take('(')) {
      syntax.kind = Syntax::Kind::Call;
      syntax.name = std::move(step.name);
      if (syntax.name == "count") reader_.take('*');  // as in SQL
      parseList(syntax, ')', depth);
      return;
    }
    reader_.seek(end);
    syntax.kind = Syntax::Kind::Field;
    if (!bare || step.name != "this") syntax.steps.push_back(std::move(step));
  }

  void parseNumeral(Syntax& syntax) {
    const size_t start = at();
    size_t end = start + 1;
    const auto signsExponent = [&] {
      return (charAt(end) == '+' || charAt(end) == '-') && (text_[end - 1] | 0x20) == 'e';
    };
    while (isBareNameCharacter(charAt(end)) || charAt(end) == '.' || signsExponent()) ++end;
    const std::string_view token = text_.substr(start, end - start);
    const auto number = parseNumber(token, arena_);
    if (!number) {
      reader_.failAt(start,
                     "a malformed number, or one out of range (text and dates need quotes, and a field that "
                     "starts with a digit needs backquotes)");
    }
    syntax.literal = *number;
    const char next = charAt(end) == '%' ? charAt(spaceEnd(end + 1)) : '%';
    syntax.percent = next == ',' || next == ')' || next == '\0';
    reader_.seek(syntax.percent ? end + 1 : end);
  }

  /// `null` and `ISODate(...)` are literals, but a field may be named `Date` or `new`.
  bool atLiteralWord() const {
    size_t end = at();
    while (isBareNameCharacter(charAt(end)) || charAt(end) == '.') ++end;
    const std::string_view word = text_.substr(at(), end - at());
    const size_t next = spaceEnd(end);
    return isLiteralWord(word) || (isShellConstructor(word) && charAt(next) == '(') ||
           (word == "new" && isShellConstructor(text_.substr(next, wordEnd(next) - next)));
  }

  bool atStep() const { return charAt(at()) == '.' || charAt(at()) == '['; }

  Syntax::Step parseStep(int depth) {
    if (reader_.take('.')) {
      if (charAt(at()) != '*') return parseNameStep();
      reader_.take('*');
      return {.name = {}, .each = true, .ofObject = true};
    }
    reader_.take('[');
    if (reader_.take(']')) return {.name = {}, .each = true};
    const size_t start = at();
    if (charAt(start) == '*') reader_.failAt(start, "write [] for each element");
    Syntax inner = parse(depth + 1);
    if (reader_.peek() == ':') reader_.failAt(at(), "expected ']' (for a part, write slice(X, START, LENGTH))");
    if (!reader_.take(']')) failAfterValue(inner, "expected ']'");
    if (inner.kind != Syntax::Kind::Literal) {
      Syntax::Step step{.name = {}, .each = true};
      step.condition.push_back(std::move(inner));
      return step;
    }
    const Value index = inner.literal;
    if (index.isString()) return {.name = std::string(index.bytes())};
    if (index.type() != Type::Int32) reader_.failAt(start, "expected [], an index such as [0] or [-1], or a condition");
    return {.name = concat(index.bits()), .fromEnd = static_cast<size_t>(std::max<int64_t>(-index.bits(), 0))};
  }

  Syntax::Step parseNameStep() {
    const size_t start = at();
    Syntax::Step step{.name = parseName()};
    size_t end = at();
    const bool startsName = charAt(start) != '`' && (start == 0 || text_[start - 1] != '-');
    while (startsName && charAt(end) == '-' && isBareNameCharacter(charAt(end + 1))) end = wordEnd(end + 1);
    if (end != at()) step.hyphenated = text_.substr(start, end - start);
    return step;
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
      end = wordEnd(end);
      name = text_.substr(at(), end - at());
      if (name.empty()) reader_.failAt(end, "expected a field name");
    }
    reader_.seek(end);
    return name;
  }

  /// A name and its colon. None, with nothing consumed, if the member has no name.
  std::optional<std::string> takeKey() {
    const size_t start = at();
    const char first = charAt(start);
    std::string name;
    if (first == '"' || first == '\'') {
      name = reader_.readValue().bytes();
    } else if (first == '`') {
      name = parseName();
    } else {
      size_t end = wordEnd(start);
      while (end != start && charAt(end) == '.') end = wordEnd(end + 1);
      name = text_.substr(start, end - start);
      reader_.seek(end);
    }
    if (at() != start && reader_.take(':')) return name;
    reader_.seek(start);
    return std::nullopt;
  }

  void parseMember(Syntax& object, std::set<std::string>& names, int depth) {
    const size_t start = at();
    if (atToken("...")) {
      reader_.seek(start + 3);
      object.children.emplace_back(parse(depth + 1)).spread = true;
      object.names.emplace_back();
      return;
    }
    std::optional<std::string> name = takeKey();
    const Syntax& value = object.children.emplace_back(parse(depth + 1));
    if (!name) {
      const auto named = std::find_if(value.steps.rbegin(), value.steps.rend(), [](const Syntax::Step& step) {
        return !step.each && step.fromEnd == 0 && !arrayIndex(step.name);
      });
      if (named == value.steps.rend()) {
        reader_.failAt(start, "expected a name and ':' (only a path names itself; put an odd name in quotes)");
      }
      name = named->name;
    }
    if (!names.insert(*name).second) {
      reader_.failAt(start, concat("the name ", printable(shortened(*name)), " is repeated: give each value its own"));
    }
    object.names.push_back(std::move(*name));
  }

  void parseList(Syntax& parent, char closer, int depth) {
    std::set<std::string> names;
    while (!reader_.take(closer)) {
      if (closer == '}') {
        parseMember(parent, names, depth);
      } else {
        parent.children.push_back(parse(depth + 1));
      }
      if (!reader_.take(',') && reader_.peek() != closer) {
        failAfterValue(parent.children.back(), concat("expected ',' or '", closer, "'"));
      }
    }
  }

  void parseContainer(Syntax& syntax, int depth) {
    const size_t start = at();
    const bool isObject = charAt(start) == '{';
    reader_.take(charAt(start));
    syntax.kind = isObject ? Syntax::Kind::Object : Syntax::Kind::Array;
    parseList(syntax, isObject ? '}' : ']', depth);
    const bool isLiteral = std::ranges::all_of(syntax.children, [](const Syntax& child) {
      return child.kind == Syntax::Kind::Literal && !child.spread && !child.percent;
    });
    try {
      // A literal is checked where it is compiled, since a functor may take a filter as its constant.
      if (!isLiteral) return static_cast<void>(std::ranges::for_each(syntax.names, refuseOperatorName));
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
  int deepest_ = 0;  ///< The depth of the deepest node in the expression that is being parsed.
};

std::vector<Syntax> parseText(std::string_view text, bool takesSeveral) {
  if (!isUtf8(text)) throw Error::usage(concat("an expression is not UTF-8: ", printable(shortened(text))));
  try {
    return Parser(text).parseAll(takesSeveral);
  } catch (const SyntaxError& error) {
    throw Error::usage(error.explain(text));
  }
}

}  // namespace

bool Syntax::hasSpread() const { return std::ranges::any_of(children, &Syntax::spread); }

bool Syntax::isConstant() const {
  return kind == Kind::Literal ||
         (!children.empty() && added == nullptr && std::ranges::all_of(children, &Syntax::isConstant));
}

Syntax parseSyntax(std::string_view text) { return std::move(parseText(text, false)[0]); }

std::vector<Syntax> parseSyntaxList(std::string_view text) { return parseText(text, true); }

void refuseOperatorName(std::string_view name) {
  if (!name.starts_with('$') || name == "$id" || name == "$ref" || name == "$db" || name == "$schema") return;
  throw Error::usage(concat(printable(shortened(name)),
                            " is no operator here: write an expression such as year(at) or price * qty, or run "
                            "MongoDB's operators with `mapfold aggregate`"));
}

}  // namespace mapfold
