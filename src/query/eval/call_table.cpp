#include "query/eval/call_table.hpp"

#include "base/lasting.hpp"
#include "base/text.hpp"

namespace mapfold {

std::span<const CallKind> callTable() {
  static const std::vector<CallKind>& kAll = lasting([] {
    std::vector<CallKind> all;
    for (const auto rows :
         {numberCalls(), timeCalls(), textCalls(), structureCalls(), logicCalls(), summaryCalls(), numberOperators(),
          textOperators(), arrayOperators(), objectOperators(), summaryOperators(), dateOperators(), typeOperators()}) {
      all.insert(all.end(), rows.begin(), rows.end());
    }
    return all;
  }());
  return kAll;
}

const CallKind* findCall(std::string_view name) {
  const auto found = std::ranges::find(callTable(), name, &CallKind::name);
  return found != callTable().end() ? &*found : nullptr;
}

Expression sortedConstant(Value array) {
  std::vector<Value> sorted(array.elements().begin(), array.elements().end());
  std::sort(sorted.begin(), sorted.end());
  return Expression::ofConstant(Value::arrayOf(sorted));
}

void expectArgumentCount(std::string_view name, size_t count, size_t least, size_t most) {
  if (count >= least && count <= most) return;
  const std::string wanted = least == most       ? concat(least)
                             : most == kAnyCount ? concat("at least ", least)
                                                 : concat(least, " to ", most);
  const bool one = (most == kAnyCount ? least : most) == 1;
  throw Error::usage(concat(name, " takes ", wanted, one ? " argument" : " arguments", ", not ", count));
}

}  // namespace mapfold
