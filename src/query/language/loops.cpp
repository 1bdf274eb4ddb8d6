#include "query/language/loops.hpp"

#include "base/text.hpp"
#include "value/json/json_writer.hpp"

namespace mapfold {

void appendIdentity(const Syntax::Step& step, Buffer& out) {
  out.push(step.ofObject ? '*' : step.each ? '[' : step.fromEnd != 0 ? '-' : '.');
  out.appendSized(step.name);
  out.appendVarint(step.condition.size());
  for (const Syntax& condition : step.condition) appendIdentity(condition, out);
}

void appendIdentity(const Syntax& syntax, Buffer& out) {
  out.push(static_cast<char>(syntax.kind));
  out.push(syntax.spread ? '.' : ' ');
  out.appendSized(syntax.name);
  appendJson(out, syntax.literal, JsonStyle::Exact);
  out.appendVarint(syntax.children.size());
  for (const std::string& name : syntax.names) out.appendSized(name);
  for (const Syntax& child : syntax.children) appendIdentity(child, out);
  out.appendVarint(syntax.steps.size());
  for (const Syntax::Step& step : syntax.steps) appendIdentity(step, out);
}

bool picksMatch(std::span<const Syntax::Step> steps) {
  return steps.size() > 1 && !steps[0].condition.empty() && (steps[1].fromEnd != 0 || arrayIndex(steps[1].name));
}

}  // namespace mapfold
