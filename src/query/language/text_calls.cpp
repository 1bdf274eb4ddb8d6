#include <algorithm>
#include <array>
#include <string>

#include "base/text.hpp"
#include "query/eval/pattern.hpp"
#include "query/eval/texts.hpp"
#include "query/eval/words.hpp"
#include "query/language/calls.hpp"
#include "query/mongo/operators.hpp"
#include "value/json/json_writer.hpp"
#include "value/strictness.hpp"
#include "value/time/dates.hpp"
#include "value/values.hpp"

/// Text in expressions.
namespace mapfold {
namespace {

Value lower(const Call& call, Value text) { return toLower(textOf(text), call.arena); }
Value upper(const Call& call, Value text) { return toUpper(textOf(text), call.arena); }

Value words(Operands texts, Arena& arena) {
  if (std::ranges::all_of(texts, &Value::isNull)) return nullptr;
  thread_local std::vector<std::string_view> found;
  found.clear();
  for (const Value text : texts) {
    if (!text.isNull()) splitWords(textOf(text), arena, found);
  }
  const std::span<Value> elements = arena.allocateArray<Value>(found.size());
  std::ranges::copy(found, elements.begin());
  return Value::arrayOf(elements);
}

struct WritingCall : Call {
  using Call::Call;

  Buffer out;
};

std::string_view asText(Value value, Buffer& out, Arena& arena) {
  if (value.isString()) return value.bytes();
  if (value.type() == Type::Date) return arena.copy(formatIsoDate(value.bits(), 0, exactNanos(value)));
  const bool isJson = value.isObject() || value.isArray() || (value.type() == Type::Double && isFinite(value));
  if (const Value text = isJson ? Value() : scalarAsText(value, arena); text.exists()) return text.bytes();
  out.clear();
  appendJson(out, value);
  return arena.copy(out.view());
}

Value toText(WritingCall& call, Value value) { return asText(value, call.out, call.arena); }

Expression buildText(CallSite& site) { return site.operands.size() == 2 ? textOfTime(site) : plain<toText>(site); }

Value join(WritingCall& call, Value array, Value separator) {
  if (!array.isArray()) refuseValue("an array", array, "gather the values of a path with list(...)");
  const std::span<Value> parts = call.arena.allocateArray<Value>(array.size());
  size_t count = 0;
  for (const Value element : array.elements()) {
    if (!element.isNull()) parts[count++] = asText(element, call.out, call.arena);
  }
  return joinTexts(parts.first(count), textOf(separator), call.arena);
}

Value concatenate(Operands values, Arena& arena) {
  if (std::ranges::any_of(values, &Value::isNull)) return nullptr;
  const std::span<Value> parts = arena.copyArray(values);
  Buffer out;
  for (Value& part : parts) {
    if (part.isArray() || part.isObject()) textOf(part);
    part = asText(part, out, arena);
  }
  return joinTexts(parts, "", arena);
}

Value trim(const Call& /*call*/, Value text, Value characters) {
  return trimEnd(trimStart(textOf(text), textOf(characters)), characters.bytes());
}

Expression buildTrim(CallSite& site) {
  // MongoDB's list lacks these of Unicode's.
  site.operands.resize(2, Expression::ofConstant(view(concat(kSpaces, "\u0085\u2028\u2029\u202f\u205f\u3000"))));
  return plain<trim>(site);
}

Value contains(const Call& /*call*/, Value text, Value part) {
  if (text.isArray()) refuseValue("text", text, "write X in ARRAY, or step through its elements with []");
  return textOf(text).find(textOf(part)) != std::string_view::npos;
}

// Regular expressions

bool isRegex(const Expression& operand) { return operand.constant.type() == Type::Regex; }

/// Takes the pattern out of the second operand. JavaScript's `g` is what `replace` and `split` do anyway.
Pattern takePattern(CallSite& site) {
  const Expression operand = std::move(site.operands[1]);
  site.operands.erase(site.operands.begin() + 1);
  if (operand.constant.isString()) return {operand.constant, nullptr, Policy::Strict};
  if (!isRegex(operand)) site.refuse("the second argument is a /regex/");
  const RegexParts parts = regexParts(operand.constant);
  std::string options(parts.options);
  std::erase(options, 'g');
  return {parts.pattern, options, Policy::Strict};
}

template <auto Apply>
Expression withPattern(CallSite& site) {
  Pattern pattern = takePattern(site);
  return withDetail(plain<Apply>(site), std::move(pattern));
}

Value matches(const Call& call, Value text) { return call.detailAs<Pattern>().foundIn(textOf(text)); }

Value extracted(const Pattern& pattern, const Pattern::Match& match) {
  const size_t groups = pattern.groupCount();
  for (size_t number = std::min<size_t>(groups, 1); number <= groups; ++number) {
    if (const auto group = match.group(number)) return *group;
  }
  return nullptr;
}

Value extract(const Call& call, Value text) {
  const auto& pattern = call.detailAs<Pattern>();
  const auto match = pattern.find(textOf(text));
  return match ? extracted(pattern, *match) : nullptr;
}

struct CollectingCall : Call {
  using Call::Call;

  Value takeArray() {
    const Value array = Value::arrayOf(arena.copyArray<Value>(values));
    values.clear();
    return array;
  }

  std::vector<Value> values;
};

Value extractAll(CollectingCall& call, Value text) {
  const auto& pattern = call.detailAs<Pattern>();
  pattern.forEachMatch(textOf(text),
                       [&](const Pattern::Match& match) { call.values.push_back(extracted(pattern, match)); });
  return call.takeArray();
}

Value splitAtText(const Call& call, Value text, Value separator) {
  return splitText(textOf(text), textOf(separator), call.arena);
}

Value splitAtMatches(CollectingCall& call, Value value) {
  const std::string_view text = textOf(value);
  size_t done = 0;
  call.detailAs<Pattern>().forEachMatch(text, [&](const Pattern::Match& match) {
    if (match.end() == done || match.start() == text.size()) return;  // an empty match cuts off nothing here
    call.values.emplace_back(text.substr(done, match.start() - done));
    done = match.end();
  });
  call.values.emplace_back(text.substr(done));
  return call.takeArray();
}

Expression buildSplit(CallSite& site) {
  return isRegex(site.operands[1]) ? withPattern<splitAtMatches>(site) : plain<splitAtText>(site);
}

Value replaceTexts(const Call& call, Value text, Value wanted, Value with) {
  return replaceText(textOf(text), textOf(wanted), textOf(with), true, call.arena);
}

/// `$1` to `$9` are groups, if the pattern has them, `$0` is the match, and `$$` is `$`.
void appendExpanded(std::string_view with, const Pattern& pattern, const Pattern::Match& match, Buffer& out) {
  for (size_t at = 0; at < with.size(); ++at) {
    const char next = with[at] == '$' && at + 1 < with.size() ? with[at + 1] : '\0';
    if (isDigit(next) && static_cast<size_t>(next - '0') <= pattern.groupCount()) {
      out.append(match.group(static_cast<size_t>(with[++at] - '0')).value_or(""));
    } else {
      out.push(with[next == '$' ? ++at : at]);
    }
  }
}

template <bool Expands>
Value replaceMatches(WritingCall& call, Value value, Value with) {
  const auto& pattern = call.detailAs<Pattern>();
  const std::string_view text = textOf(value);
  size_t done = 0;
  call.out.clear();
  pattern.forEachMatch(text, [&](const Pattern::Match& match) {
    call.out.append(text.substr(done, match.start() - done));
    if (Expands) {
      appendExpanded(textOf(with), pattern, match, call.out);
    } else {
      call.out.append(textOf(with));
    }
    checkResultSize(call.out.size());
    done = match.end();
  });
  if (done == 0 && call.out.size() == 0) return text;
  call.out.append(text.substr(done));
  return call.arena.copy(call.out.view());
}

Expression buildReplace(CallSite& site) {
  if (!isRegex(site.operands[1])) return plain<replaceTexts>(site);
  // A document's text stays text.
  return site.operands[2].isConstant() ? withPattern<replaceMatches<true>>(site)
                                       : withPattern<replaceMatches<false>>(site);
}

constexpr auto kTextCalls = std::to_array<CallKind>({
    {"text", 1, 2, buildText, "Any value as text; with a format, a time as strftime writes it", R"(text(at, "%Y-%m"))"},
    {"lower", 1, 1, plain<lower>, "Text in lower case", "lower(name)"},
    {"upper", 1, 1, plain<upper>, "Text in upper case", "upper(name)"},
    {"trim", 1, 2, buildTrim, "Text without white space, or the given characters, at its ends", "trim(name)"},
    {"concat", 1, kAnyCount, variadic<concatenate>, "Values as one text", R"(concat(method, " ", path))"},
    {"join", 2, 2, plain<join>, "An array's elements as one text, with a separator", R"(join(tags, ", "))"},
    {"split", 2, 2, buildSplit, "The parts between a text or a regex, as an array", R"(split(email, "@")[-1])"},
    {"words", 1, kAnyCount, variadic<words>, "The words of texts, in lower case, as an array", "length(words(body))"},
    {"contains", 2, 2, plain<contains>, "Whether a text has another in it", R"(contains(agent, "bot"))"},
    {"matches", 2, 2, withPattern<matches>, "Whether a regex is found in a text", "matches(line, /^error/i)"},
    {"extract", 2, 2, withPattern<extract>, "A regex's first group, or else its match, or else null",
     R"(extract(line, /from (\S+)/))"},
    {"extract_all", 2, 2, withPattern<extractAll>, "The same for every match, as an array",
     R"(extract_all(body, /#(\w+)/)[])"},
    {"replace", 3, 3, buildReplace, "Text with every match of a regex or a text replaced; $1 is a group",
     R"(replace(path, /\d+/, ":id"))"},
});

}  // namespace

std::span<const CallKind> textCalls() { return kTextCalls; }

}  // namespace mapfold
