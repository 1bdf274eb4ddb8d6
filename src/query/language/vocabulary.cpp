#include "query/language/vocabulary.hpp"

#include "base/option_names.hpp"
#include "base/text.hpp"

namespace mapfold {
namespace {

OwnedValue scopeValue(const Syntax& call, Value scope) {
  const Value name = call.children.size() == 1 ? view(call.children[0].literal) : Value();
  if (!name.isString()) throw Error::usage(R"(scope takes one name in quotes, as in scope("least"))");
  if (scope[name.bytes()].exists()) return scope[name.bytes()];
  std::vector<std::string> names;
  for (const Field& field : scope.isObject() ? scope.fields() : std::span<const Field>())
    names.emplace_back(field.name);
  const std::string nearest = didYouMean(name.bytes(), names);
  throw Error::usage(printable(concat(
      "the scope has no ", shortened(name.bytes()),
      nearest.empty() ? ": give " + option("Options::scope", concat("'{", name.toString(), ": ...}'")) : nearest)));
}

void bindNames(Syntax& syntax, const Vocabulary& known, bool ofPairs) {
  for (Syntax& child : syntax.children) bindNames(child, known, ofPairs);
  for (Syntax::Step& step : syntax.steps) {
    for (Syntax& condition : step.condition) bindNames(condition, known, false);
  }
  if (ofPairs && syntax.kind == Syntax::Kind::Field && !syntax.steps.empty() && isSideName(syntax.steps[0].name))
    syntax.steps.insert(syntax.steps.begin(), {.name = "value"});
  if (syntax.kind != Syntax::Kind::Call) return;
  if (syntax.name == "scope") {
    syntax.literal = scopeValue(syntax, known.scope);
    syntax.kind = Syntax::Kind::Literal;
    syntax.name.clear();
    syntax.children.clear();
  } else if (known.registry != nullptr) {
    for (const Registry::CallEntry& entry : known.registry->addedCalls()) {
      if (syntax.name == entry.help.name) syntax.added = entry.call;
    }
  }
}

}  // namespace

Syntax Vocabulary::bound(Syntax syntax) const {
  bindNames(syntax, *this, ofPairs);
  return syntax;
}

bool isSideName(std::string_view name) { return name == "left" || name == "right"; }

Syntax fieldSyntax(std::string name, std::string text) {
  Syntax field;
  field.kind = Syntax::Kind::Field;
  field.text = std::move(text);
  field.steps.push_back({.name = std::move(name)});
  return field;
}

}  // namespace mapfold
