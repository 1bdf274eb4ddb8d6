#include "engine/checks/path_advice.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "query/eval/call_table.hpp"
#include "query/eval/spelt_advice.hpp"
#include "query/language/vocabulary.hpp"
#include "value/path_names.hpp"

namespace mapfold {
namespace {

using Dialect = PathSubject::Dialect;
using Known = std::vector<std::string>;

constexpr size_t kMostKnownPaths = 300;

void collect(Value value, const std::string& prefix, Known& paths) {
  const auto add = [&](const std::string& path, Value inner) {
    if (paths.size() >= kMostKnownPaths) return;
    if (std::ranges::find(paths, path) == paths.end()) paths.push_back(path);
    collect(inner, path, paths);
  };
  if (value[0].isObject()) add(prefix + "[]", value[0]);
  if (value.isString() && value.bytes().starts_with('{')) add(concat("json(", prefix, ')'), {});
  if (!value.isObject()) return;
  for (const Field& field : value.fields().first(std::min(value.size(), kMostKnownPaths))) {
    std::string path = prefix;
    appendPathStep(path, shortened(field.name));
    add(path, field.value);
  }
}

std::string without(std::string text, std::string_view part) {
  for (size_t at = 0; (at = text.find(part, at)) != std::string::npos;) text.erase(at, part.size());
  return text;
}

std::string inFilterDialect(const std::string& path) { return without(without(path, "[]"), "`"); }

std::string asExpression(const PathSubject& subject, const std::string& operand) {
  if (subject.dialect <= Dialect::JavaScript) return operand;
  if (subject.optionName == "pipeline")
    return concat("a first job that gives it a plain name: find ",
                  option("Options::select", concat("'{...this, key: ", operand, "}'")));
  if (subject.dialect == Dialect::Filter)
    return "an expression: " + option(subject.optionName, concat('\'', operand, " == ...'"));
  return "an expression: " + option(subject.optionName, concat('\'', operand, '\''));
}

/// Causes that are certain. Empty if there is none.
std::string knownCause(const PathSubject& subject, const std::string& path, const Known& known) {
  const bool isExpression = subject.dialect <= Dialect::JavaScript;
  if (!isExpression && path.find("[]") != std::string::npos) {
    return concat(". Here a path steps through arrays by itself: write ", inFilterDialect(path));
  }
  if (subject.optionName == "Options::sort" && (path == "value" || path.starts_with("value.") || path == "_id")) {
    return concat(". ", option("Options::sort"), " orders the input: for the results use ", option("Options::top", "N"),
                  " or ", option("Options::order"));
  }
  if (subject.dialect == Dialect::Expression && path == "count" &&
      (subject.optionName.empty() || subject.optionName == "reduce")) {
    return concat(
        ". Here it is a field, as a reducer cannot stand inside another. For the commonest values of X, give ",
        option("map", "'emit(X)'"), ' ', option("reduce", "count"), ' ', option("Options::top", "N"));
  }
  for (const std::string& candidate : known) {
    if (candidate.starts_with("json(")) {
      const std::string text = candidate.substr(5, candidate.size() - 6);
      if (!path.starts_with(text + '.')) continue;
      return concat(". ", text, " is text that holds JSON: write ",
                    asExpression(subject, candidate + path.substr(text.size())));
    }
    if (candidate == path || candidate.find('`') == std::string::npos) continue;
    const std::string bare = without(candidate, "`");
    if (bare == path && (isExpression || split(path, '.').size() > 1)) {
      return concat(". A name has a dot in it: write ", asExpression(subject, candidate));
    }
    if (isExpression && (bare.starts_with(path + '-') || bare.ends_with('-' + path))) {
      return concat("; did you mean ", candidate, "? Without the backquotes, - subtracts");
    }
  }
  return "";
}

}  // namespace

std::string typeNames(TypeSet types) {
  std::vector<std::string> names;
  for (auto rank = 0; rank <= static_cast<int>(Type::MaxKey); ++rank) {
    const auto type = static_cast<Type>(rank);
    if ((types >> rank & 1) == 0) continue;
    names.push_back(type == Type::String ? "text" : type == Type::Int32 ? "numbers" : concat(typeName(type), 's'));
  }
  return joined(names, " or ");
}

void collectPaths(Value document, Known& paths) {
  if (document.isObject()) collect(document, "", paths);
}

std::string adviceForMissingPath(const PathSubject& subject, const Known& known, bool ofResults, bool isTested) {
  const bool isExpression = subject.dialect <= Dialect::JavaScript;
  const std::string path = isExpression && subject.path.starts_with("this.") ? subject.path.substr(5) : subject.path;
  if (std::string cause = knownCause(subject, path, known); !cause.empty()) return cause;

  Known spelt;
  for (const std::string& candidate : known) {
    if (!candidate.starts_with("json(")) spelt.push_back(isExpression ? candidate : inFilterDialect(candidate));
    if (ofResults || !candidate.ends_with("[]." + path)) continue;
    const std::string array = candidate.substr(0, candidate.size() - path.size() - 3);
    if (array.find("[]") != std::string::npos) continue;
    return concat(". It is in the elements of ", array, ": if those are the documents, give ",
                  option("ReadOptions::records", array), "; or write ", spelt.back());
  }
  for (std::string& candidate : spelt) {
    if (isSideName(path.substr(0, path.find('.'))) && candidate.starts_with("value.") && candidate != "value." + path)
      candidate.erase(0, 6);
    if (candidate.ends_with("." + path)) return concat("; did you mean ", candidate, "?");
  }
  // The known paths come from before any filter. And a join's side is no slip for a path inside it.
  const bool isLeftOut = std::ranges::count(spelt, path) != 0;
  Known others = spelt;
  std::erase_if(others, [&](const std::string& each) {
    return path.starts_with(each + '.') && isSideName(each.substr(each.starts_with("value.") ? 6 : 0));
  });
  if (std::string nearest = didYouMean(path, others); !isLeftOut && !nearest.empty()) return nearest;

  const std::string allowed = isTested                                 ? option("Options::lenient")
                              : subject.dialect == Dialect::JavaScript ? concat("emitting this.", path, " ?? null")
                              : isExpression                           ? concat("coalesce(", path, ", null)")
                                                                       : option("Options::lenient");
  if (isLeftOut) return concat(". Only documents that were left out have it; ", allowed, " allows a missing path");
  const bool mayBeText = isExpression && !subject.optionName.empty() && path.find_first_of(".[`") == std::string::npos;
  const std::string quotes = mayBeText ? concat(". If it is text, write \"", path, '"') : "";
  if (ofResults) {
    spelt.resize(std::min<size_t>(spelt.size(), 12));
    return concat(
        quotes, ". The results have ", joined(spelt, ", "), ", and ", allowed, " allows a missing path",
        isListed(subject.optionName, "Options::having Options::order Options::per")
            ? concat(". The names that ", option("Options::select"), " makes are known after ", option("Options::then"))
            : "");
  }
  const auto array = std::ranges::find_if(known, [](const std::string& each) { return each.ends_with("[]"); });
  return concat(quotes, ". ", subject.optionName == "pipeline" ? "A job with " : "", option("map", "'fields()'"),
                " lists the paths",
                array == known.end() ? ""
                                     : concat(", ", option("ReadOptions::records", array->substr(0, array->size() - 2)),
                                              " reads that array's elements as the documents"),
                ", and ", allowed, " allows a missing one");
}

std::string explainWrongType(const PathSubject& subject, TypeSet seen) {
  const auto has = [](TypeSet types, Type type) { return (types & typeBit(type)) != 0; };
  const std::string path = asExpressionPath(subject.path);
  const auto converted = [&](const char* call, const char* operand) {
    if (subject.optionName == "pipeline") {
      return concat("convert them first, as in {$set: {\"", subject.path, "\": {",
                    has(subject.wanted, Type::Date) ? "$toDate" : "$toDouble", ": \"$", subject.path, "\"}}}");
    }
    return "convert them in an expression, as in " +
           option(subject.optionName, concat('\'', call, '(', path, ") >= ", operand, '\''));
  };
  const bool wantsText = has(subject.wanted, Type::String);
  const std::string remedy =
      has(seen, Type::String) && has(subject.wanted, Type::Date)       ? converted("time", "time(\"2024-01-31\")")
      : has(seen, Type::String) && has(subject.wanted, Type::Int32)    ? converted("number", "50")
      : has(seen, Type::String)                                        ? "write the operand as text, in quotes"
      : has(seen, Type::Date)                                          ? "write ISODate(\"2024-01-31\")"
      : wantsText && has(seen, Type::ObjectId)                         ? "write ObjectId(\"...\")"
      : wantsText && (has(seen, Type::Int32) || has(seen, Type::Bool)) ? "write the operand without quotes"
      : has(seen, Type::Object) ? concat("name a field of those, as in \"", subject.path, ".name\"")
                                : "write an operand of that type";
  return concat(option(subject.optionName), subject.optionName == "pipeline" ? " uses " : " compares ", subject.path,
                " with ", typeNames(subject.wanted), ", but it holds only ", typeNames(seen), ": ", remedy, ". ",
                option("Options::lenient"), " answers as MongoDB does");
}

}  // namespace mapfold
