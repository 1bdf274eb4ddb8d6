#include "engine/stages/streaming_stages.hpp"

#include "base/option_names.hpp"
#include "engine/exec/step.hpp"
#include "engine/stages/placed_selector.hpp"
#include "input/chunks/batch_builder.hpp"
#include "query/mongo/conditions.hpp"

namespace mapfold {
namespace {

class WatchStep final : public Step {
 public:
  WatchStep(const std::vector<Watch>& watches, bool ofResults, size_t number)
      : number_(number), looks_(watches.size()) {
    findings_.ofResults = ofResults;
    for (size_t i = 0; i < watches.size(); ++i) {
      Look& look = looks_[i];
      look.watch = &watches[i];
      look.probe =
          atPath(watches[i].demand.path, true, makeCondition([&look](Value value) { return look.see(value); }));
    }
  }

  void beginChunk(uint64_t ticket) override { ticket_ = ticket; }
  void sample(Value document, DocumentSink& next) override {
    findings_.sample(document, ticket_);
    next.sample(document);
  }

  bool take(const Batch& batch, DocumentSink& next) override {
    findings_.documents += batch.rows.size();
    for (const Look& look : looks_) {
      if (!look.satisfied()) look.probe->narrow(batch, scratch_, unused_.data());
    }
    return next.take(batch);
  }

  void finish(JobFacts& facts) override {
    for (const Look& look : looks_) {
      const Watch& watch = *look.watch;
      findings_.report({watch.flag, watch.dialect, watch.text, watch.demand.types}, !watch.demand.optional, look.found,
                       look.types);
    }
    facts.findings[number_].merge(findings_);
  }

 private:
  struct Look {
    bool satisfied() const { return found && (watch->demand.types == 0 || (types & watch->demand.types) != 0); }
    bool see(Value value) {
      found = found || value.exists();
      // An array is shown after its elements, and says nothing of their types.
      if (!value.isNull() && (!value.isArray() || (watch->demand.types & typeBit(Type::Array)) != 0))
        types |= typeBit(value.type());
      return false;
    }

    const Watch* watch = nullptr;
    Condition probe;
    bool found = false;
    TypeSet types = 0;
  };

  size_t number_;
  std::vector<Look> looks_;
  uint64_t ticket_ = 0;
  Findings findings_;
  Arena scratch_;
  std::array<Batch::Row, Batch::kMostRows> unused_{};
};

class FilterStep final : public Step {
 public:
  FilterStep(const Filter& filter, const std::string& label) : filter_(filter), label_(label) {}

  bool take(const Batch& batch, DocumentSink& next) override {
    return passOn(batch, label_, next,
                  [this](const Batch& some) { return filter_.narrow(some, scratch_, kept_.data()); });
  }

  template <class Narrow>
  static bool passOn(const Batch& batch, const std::string& label, DocumentSink& next, const Narrow& narrow) {
    return computeThenUse(batch, label, narrow, [&next](const Batch& some, Batch::Rows kept) {
      return kept.empty() || next.take(some.only(kept));
    });
  }

 private:
  const Filter& filter_;
  const std::string& label_;
  Arena scratch_;
  std::array<Batch::Row, Batch::kMostRows> kept_{};
};

class PredicateStep final : public Step {
 public:
  PredicateStep(Predicate predicate, const std::string& flag, std::optional<size_t> findings)
      : predicate_(std::move(predicate)), flag_(flag), label_(option(flag)), findings_(findings) {}

  void obey(const Interrupt& interrupt) override { predicate_.obey(&interrupt); }

  bool take(const Batch& batch, DocumentSink& next) override {
    return FilterStep::passOn(batch, label_, next, [this](const Batch& some) { return predicate_.narrow(some); });
  }

  void finish(JobFacts& facts) override {
    if (!findings_) return;
    predicate_.reportPaths([&](std::string_view path, bool found) {
      facts.findings[*findings_].report({.flag = flag_, .path = std::string(path)}, true, found);
    });
  }

 private:
  Predicate predicate_;
  const std::string& flag_;
  std::string label_;
  std::optional<size_t> findings_;
};

struct Selecting {
  RowSelector selector;
  std::string flag;
  std::optional<size_t> findings;
  std::function<bool(std::string_view)> judged;
};

class SelectStep final : public Step {
 public:
  SelectStep(const Selecting& shared, const Locator& locator)
      : shared_(shared), selector_(shared.selector, option(shared.flag)), builder_(PathSet::all(), locator) {}

  void obey(const Interrupt& interrupt) override { selector_.obey(interrupt); }
  void sample(Value /*document*/, DocumentSink& /*next*/) override {}

  bool take(const Batch& batch, DocumentSink& next) override {
    struct Ended {};
    bool more = false;
    builder_.readChunk(next, [&] {
      selector_.select(batch, [&](const PlacedSelector::Rows& rows) {
        for (size_t row = 0; row < rows.count; ++row) {
          const Value value = rows.column(0)[row];
          builder_.add(value.exists() ? value : nullptr, batch.marks[rows.sources[row]]);
        }
        if (!builder_.flush(batch.backing)) throw Ended();  // which `readChunk` takes as the end
      });
      more = true;
    });
    return more;
  }

  void finish(JobFacts& facts) override {
    if (!shared_.findings) return;
    selector_.reportPaths([&](std::string_view path, bool found) {
      facts.findings[*shared_.findings].report({.flag = shared_.flag, .path = std::string(path)}, shared_.judged(path),
                                               found);
    });
  }

 private:
  const Selecting& shared_;
  PlacedSelector selector_;
  BatchBuilder builder_;
};

}  // namespace

void addWatches(std::vector<Watch>& watches, std::span<const PathDemand> demands, const std::string& flag,
                Findings::Dialect dialect) {
  for (const PathDemand& demand : demands) {
    if (demand.path.empty()) continue;
    const std::string text = dottedPath(demand.path);
    // A test for a path guards the paths inside it too.
    const bool optional = std::ranges::any_of(demands, [&](const PathDemand& other) {
      return other.optional && !other.path.empty() && (text + '.').starts_with(dottedPath(other.path) + '.');
    });
    const auto same = [&](const Watch& known) {
      return known.flag == flag && known.text == text && known.demand.types == demand.types;
    };
    if (std::ranges::none_of(watches, same))
      watches.push_back({{demand.path, optional, demand.types}, flag, dialect, text});
  }
}

std::shared_ptr<Stage> watchStage(std::vector<Watch> watches, bool ofResults) {
  PathSet paths;
  for (const Watch& watch : watches) paths.add(watch.demand.path);
  return stageOfSteps(std::move(paths), true, [watches = std::move(watches), ofResults](const Locator&, size_t number) {
    return std::make_unique<WatchStep>(watches, ofResults, number);
  });
}

std::shared_ptr<Stage> matchStage(Filter filter, std::string label) {
  PathSet paths = filter.paths();
  return stageOfSteps(std::move(paths), true,
                      [filter = std::move(filter), label = std::move(label)](const Locator&, size_t) {
                        return std::make_unique<FilterStep>(filter, label);
                      });
}

std::shared_ptr<Stage> matchStage(Predicate predicate, std::string flag, std::optional<size_t> findings) {
  PathSet paths = predicate.paths();
  return stageOfSteps(std::move(paths), true,
                      [predicate = std::move(predicate), flag = std::move(flag), findings](const Locator&, size_t) {
                        return std::make_unique<PredicateStep>(predicate, flag, findings);
                      });
}

std::shared_ptr<Stage> selectStage(RowSelector selector, std::string flag, std::optional<size_t> findings,
                                   std::function<bool(std::string_view path)> judged) {
  PathSet paths = selector.paths();
  return stageOfSteps(std::move(paths), false,
                      [shared = Selecting{std::move(selector), std::move(flag), findings, std::move(judged)}](
                          const Locator& locator, size_t) { return std::make_unique<SelectStep>(shared, locator); });
}

}  // namespace mapfold
