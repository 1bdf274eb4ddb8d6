#include <algorithm>
#include <map>

#include "query/mongo/operands.hpp"
#include "query/mongo/sort_order.hpp"
#include "session/commands/questions.hpp"
#include "session/update/conditions.hpp"

namespace mapfold {

std::vector<Value> idsOf(Value query) {
  // Past this, a scan does as well as a read for each.
  constexpr size_t kMostIds = 1000;
  const Value condition = query["_id"];
  const Value one = holdsOperators(condition) ? condition["$eq"] : condition;
  const Value list = condition["$in"];
  const std::span<const Value> ids = !one.exists() && list.isArray() ? list.elements() : std::span(&one, 1);
  const auto matchesOthers = [](Value id) { return id.isNull() || id.isArray() || id.type() == Type::Regex; };
  if (ids.size() > kMostIds || std::ranges::any_of(ids, matchesOthers)) return {};
  return {ids.begin(), ids.end()};
}

std::optional<std::vector<OwnedValue>> findByIds(const CommandCall& call, const Namespace& space,
                                                 const Search& search) {
  const std::vector<Value> ids = idsOf(search.query);
  if (ids.empty() || search.sort["$natural"].exists()) return std::nullopt;
  const auto candidates = call.catalog.lookUp(space, call.runtime, ids);
  if (!candidates) return std::nullopt;
  const CompiledSearch compiled(call, search, call.runtime);
  const SortOrder order(search.sort);
  std::multimap<std::string, Value> sorted;
  Arena arena;
  for (const OwnedValue& document : *candidates) {
    if (!compiled.filter.matches(Document(document), arena)) continue;
    Buffer key;
    if (!order.empty()) order.appendKey(document, key);
    sorted.emplace(key.view(), document);
  }
  std::vector<OwnedValue> chosen;
  uint64_t seen = 0;
  for (const auto& [key, document] : sorted) {
    if (++seen > search.skip && (search.limit == 0 || chosen.size() < search.limit))
      chosen.emplace_back(compiled.projection.apply(document, arena));
  }
  return chosen;
}

}  // namespace mapfold
