// Both friends send their lists to the same key, where a list reducer intersects them.
#include <algorithm>
#include <mapfold/plugin.hpp>

using namespace mapfold;

MAPFOLD_PLUGIN(registry) {
  registry.addMap({"friend_lists", "The user's friends, once for each friendship"},
                  [](const Document& user, Emitter& emit) {
                    const Value id = user["id"];
                    for (const Value other : user["friends"].elements()) {
                      emit(array({std::min(id, other), std::max(id, other)}), user["friends"]);
                    }
                  });
  registry.addReduce({"intersection", "What two lists share"}, [](Value /*key*/, const Values& lists) {
    const std::span<const Value> second = lists[1].elements();  // empty if the friendship is one-sided
    std::vector<Value> shared;
    for (const Value each : lists[0].elements()) {
      if (std::find(second.begin(), second.end(), each) != second.end()) shared.push_back(each);
    }
    return shared;
  });
}
