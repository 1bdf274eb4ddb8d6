// A reducer that emits gives any number of results for a key. The engine sorts the key's values for it.
#include <mapfold/plugin.hpp>

using namespace mapfold;

struct Sessions {
  int64_t gapMillis;

  void operator()(Value user, const Values& times, Emitter& emit) const {
    Value start = times[0];
    Value last = start;
    int clicks = 0;
    const auto close = [&] { emit(user, {{"start", start}, {"end", last}, {"clicks", std::exchange(clicks, 0)}}); };
    for (const Value time : times) {
      if (time.asDate() - last.asDate() > gapMillis) {
        close();
        start = time;
      }
      last = time;
      ++clicks;
    }
    close();
  }
};

MAPFOLD_PLUGIN(registry) {
  registry.addReduce({"sessions", "Runs of times with no gap over so many minutes", "sessions(30)"},
                     [](const Arguments& arguments) {
                       arguments.expect(1, 1);
                       return Reduce(Sessions{arguments.constant(0).asInt() * 60'000}, {.order = ValueOrder::Sorted});
                     });
}
