#include "query/language/calls.hpp"

#include <algorithm>
#include <array>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "query/language/added_calls.hpp"
#include "value/strictness.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

struct Synonyms {
  std::string_view names;  ///< In lower case, with no `_` or `$`.
  std::string_view advice;
};

/// What SQL, jq, JavaScript, Python and MongoDB call things.
constexpr auto kSynonyms = std::to_array<Synonyms>({
    {"len size strlen charlength strlencp arraylength cardinality", "length(X)"},
    {"tolower lcase lowercase tolowercase asciidowncase", "lower(TEXT)"},
    {"toupper ucase uppercase touppercase asciiupcase", "upper(TEXT)"},
    {"substring substrcp substrbytes mid left right", "substr(TEXT, START, LENGTH), which counts from 0"},
    {"strip btrim ltrim rtrim", "trim(TEXT)"},
    {"regexpextract regexpsubstr regexfind capture match scan", "extract(TEXT, /regex/)"},
    {"regexpmatches regexplike regexmatch regex regexp test like ilike rlike", "matches(TEXT, /regex/)"},
    {"startswith", "matches(TEXT, /^start/)"},
    {"endswith", "matches(TEXT, /end$/)"},
    {"includes instr strpos indexof position", "contains(TEXT, PART)"},
    {"regexpreplace replaceall replaceone gsub sub", "replace(TEXT, /regex/, WITH)"},
    {"splitpart stringsplit strsplit stringtoarray splits", "split(TEXT, SEPARATOR), with [0] for one part"},
    {"concatws arraytostring", "join(ARRAY, SEPARATOR)"},
    {"tostring str string tojson stringify", "text(X)"},
    {"tonumber toint tolong todouble int integer float double parseint parsefloat", "number(X)"},
    {"cast convert", "number(X), decimal(X), text(X) or time(X)"},
    {"trycast safecast", "try(number(X))"},
    {"todecimal numeric", "decimal(X)"},
    {"fromjson parsejson jsonparse jsonextract jsonextractstring jsonvalue getjsonobject loads", "json(TEXT).name"},
    {"ifnull nvl", "coalesce(A, B)"},
    {"isnull", "X == null, or coalesce(A, B)"},
    {"nullif", "if(A == B, null, A)"},
    {"exists has notnull", "X != null"},
    {"cond iif iff case when switch ifelse", "if(CONDITION, A, B)"},
    {"not", "!(CONDITION)"},
    {"and or eq ne gt gte lt lte", "an operator: && || == != > >= < <="},
    {"typeof jsontype", "type(X)"},
    {"ceiling", "ceil(X)"},
    {"trunc truncate", "floor(X)"},
    {"power", "pow(A, B)"},
    {"log", "ln(X) or log10(X)"},
    {"strptime todate totimestamp timestamp datetime parsedate fromdate fromdateiso8601 datefromstring",
     "time(X) or time(X, FORMAT), or epoch(N, \"s\") for a number"},
    {"fromunixtime epochms fromtimestamp", "epoch(N, \"s\") or epoch(N, \"ms\")"},
    {"strftime dateformat tochar datetostring formatdate format", "text(TIME, \"%Y-%m\")"},
    {"datetrunc timebucket datebin bin widthbucket", "bucket(TIME, \"1h\") or bucket(NUMBER, WIDTH)"},
    {"week isoweek weekofyear", "bucket(TIME, \"1w\"), or text(TIME, \"%G-W%V\")"},
    {"quarter", "bucket(TIME, \"3mo\")"},
    {"datepart", "year(X), month(X), day(X), hour(X), minute(X) or second(X)"},
    {"dayofweek isodayofweek dow isodow", "weekday(X)"},
    {"dayname", "text(TIME, \"%A\")"},
    {"dayofmonth", "day(X)"},
    {"datediff timestampdiff age", "time(A) - time(B), which is in milliseconds"},
    {"dateadd datesub datesubtract", "time(X) + MILLISECONDS"},
    {"now today currentdate currenttimestamp", "the date itself, since a job gives the same answer every time"},
    {"unnest explode unwind flatten each map", "[] after the path: items[].price"},
    {"select filter where", "a condition in brackets: items[qty > 1].price"},
    {"toentries objecttoarray items", "entries(OBJECT)"},
    {"keys", "entries(OBJECT)[].k"},
    {"values", "OBJECT.*"},
    {"arrayelemat elementat nth", "an index: items[0] or items[-1]"},
    {"first last", "items[0] or items[-1] for an element; as a reducer, it stands outside any expression"},
    {"collect arrayagg array push", "list(items[].name)"},
    {"mean average", "avg(items[].price)"},
    {"median percentile stddev countdistinct",
     "a reducer outside any expression, as in {n: count, total: sum(x)}; its result is then value.total"},
    {"rownumber documentnumber", "row()"},
    {"cumsum runningtotal", "running(sum(X))"},
    {"shift prev previous", "lag(X)"},
    {"random rand", "hash(X), since a job gives the same answer every time"},
    {"del delete drop without except exclude", "omit(X, \"name\")"},
    {"filename inputfilename", "file()"},
});

const CallKind& callNamed(const std::string& name) {
  if (const CallKind* kind = name.starts_with('$') ? nullptr : findCall(name)) return *kind;
  std::vector<std::string> names;
  for (const CallKind& kind : callTable()) {
    if (!kind.summary.empty()) names.emplace_back(kind.name);
  }
  std::string bare = inLowerCase(name);
  std::erase_if(bare, [](char c) { return c == '_' || c == '$'; });
  const auto* known = std::ranges::find_if(kSynonyms, [&](const Synonyms& each) { return isListed(bare, each.names); });
  const std::string hint = known != kSynonyms.end() ? concat(": write ", known->advice) : didYouMean(bare, names);
  throw Error::usage(concat("there is no call named ", printable(shortened(name)),
                            hint.empty() ? concat("; the calls are ", joined(names, ", ")) : hint));
}

}  // namespace

OwnedValue CallSite::takeLiteral(std::string_view wanted) {
  if (!operands.back().isConstant()) {
    refuse(
        concat("expected ", wanted, " in place of ", printable(shortened(syntax->children[operands.size() - 1].text))));
  }
  OwnedValue literal = std::move(operands.back().constant);
  operands.pop_back();
  return literal;
}

void CallSite::refuse(std::string_view problem) const {
  throw Error::usage(concat(printable(shortened(syntax->text)), ": ", problem));
}

void refuseValue(std::string_view wanted, Value found, std::string_view remedy) {
  if (remedy.empty()) {
    remedy = found.isArray() ? "step through its elements with [] after the path"
                             : "put try(...) around it to take such values as null";
  }
  throw typeError(concat("expected ", wanted, ", found ", describe(found), ": ", remedy));
}

int64_t wholeOf(Value value) {
  const auto whole = exactInt(value);
  if (!whole) refuseValue("a whole number", value);
  return *whole;
}

Expression compileCall(const Syntax& call, std::vector<Expression> operands, const TimeZone& zone) {
  if (call.added != nullptr) return compileAddedCall(call, std::move(operands));
  const CallKind& kind = callNamed(call.name);
  expectArgumentCount(concat(call.name, "(...)"), operands.size(), kind.least, kind.most);
  CallSite site{std::move(operands), &call, zone};
  Expression expression = kind.build(site);
  expression.label = printable(shortened(call.text));
  if (expression.operands.empty()) return expression;
  // What a check would refuse is left for the job, which knows whether it is strict.
  const Strictness strict{.on = true, .zone = zone};
  const Strictness::Scope scope(strict);
  try {
    return std::move(expression).folded();
  } catch (const Error&) {
    return expression;  // NOLINT(bugprone-use-after-move): it fails only if a document gets this far
  }
}

}  // namespace mapfold
