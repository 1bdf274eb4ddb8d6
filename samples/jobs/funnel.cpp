// Pairs of a time and a page sort by time, so the reducer sees a user's pages in the order of their visits.
#include <mapfold/plugin.hpp>

using namespace mapfold;

MAPFOLD_PLUGIN(registry) {
  registry.addReduce({"funnel", "The steps that were taken in their order", R"(funnel("home", "pay"))"},
                     [](const Arguments& arguments) {
                       std::vector<OwnedValue> steps(arguments.size());
                       for (size_t i = 0; i < steps.size(); ++i) steps[i] = arguments.constant(i);
                       const auto follow = [steps](Value /*user*/, const Values& visits) {
                         ArrayBuilder taken;
                         for (const Value visit : visits) {
                           if (taken.size() < steps.size() && visit[1] == steps[taken.size()]) taken.add(visit[1]);
                         }
                         return taken;
                       };
                       return Reduce(follow, {.order = ValueOrder::Sorted});
                     });
}
