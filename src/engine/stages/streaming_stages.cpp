#include "engine/stages/streaming_stages.hpp"

#include <algorithm>

#include "engine/exec/placed_selector.hpp"
#include "engine/exec/step.hpp"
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
      findings_.report({watch.optionName, watch.dialect, watch.text, watch.demand.types, watch.step},
                       !watch.demand.optional, look.found, look.types);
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
  PredicateStep(Predicate predicate, const PathReporting& reporting, const std::string& label)
      : predicate_(std::move(predicate)), reporting_(reporting), label_(label) {}

  void obey(const Interrupt& interrupt) override { predicate_.obey(&interrupt); }

  bool take(const Batch& batch, DocumentSink& next) override {
    return FilterStep::passOn(batch, label_, next, [this](const Batch& some) { return predicate_.narrow(some); });
  }

  void finish(JobFacts& facts) override { predicate_.reportPaths(reportTo(facts, reporting_)); }

 private:
  Predicate predicate_;
  const PathReporting& reporting_;
  const std::string& label_;
};

class SelectStep final : public Step {
 public:
  SelectStep(const RowSelector& selector, const PathReporting& reporting, const std::string& label,
             const Locator& locator)
      : reporting_(reporting), selector_(selector, label), builder_(PathSet::all(), locator) {}

  void obey(const Interrupt& interrupt) override { selector_.obey(interrupt); }
  void sample(Value /*document*/, DocumentSink& /*next*/) override {}

  bool take(const Batch& batch, DocumentSink& next) override {
    struct Ended {};
    return builder_.readChunk(next, [&] {
      selector_.select(batch, [&](const PlacedSelector::Rows& rows) {
        for (size_t row = 0; row < rows.count; ++row) {
          const Value value = rows.column(0)[row];
          builder_.add(value.exists() ? value : nullptr, batch.marks[rows.sources[row]]);
        }
        if (!builder_.flush(batch.backing)) throw Ended();  // which `readChunk` takes as the end
      });
    });
  }

  void finish(JobFacts& facts) override { selector_.reportPaths(reportTo(facts, reporting_)); }

 private:
  const PathReporting& reporting_;
  PlacedSelector selector_;
  BatchBuilder builder_;
};

class CountingStep final : public Step {
 public:
  bool take(const Batch& batch, DocumentSink& next) override {
    documents_ += batch.rows.size();
    return next.take(batch);
  }
  void finish(JobFacts& facts) override { facts.read += documents_; }

 private:
  uint64_t documents_ = 0;
};

struct StepBorder final : Source {
  struct Reader final : ChunkReader, DocumentSink {
    explicit Reader(StepBorder& owner)
        : border(owner), input(inStep(owner.before, [&] { return owner.input->reader(); })) {}

    bool next() override {
      return inStep(border.before, [this] { return input->next(); });
    }
    uint64_t ticket() const override { return input->ticket(); }
    Place locate(uint64_t mark) const override { return input->locate(mark); }
    void read(DocumentSink& to) override {
      sink = &to;
      inStep(border.before, [this] { input->read(*this); });
    }
    void finish() override {
      inStep(border.before, [this] { input->finish(); });
    }

    bool take(const Batch& batch) override {
      return inStep(border.after, [&] { return sink->take(batch); });
    }
    void skip(const std::function<std::string()>& explain) override { sink->skip(explain); }
    void sample(Value document) override { sink->sample(document); }

    const StepBorder& border;
    const std::unique_ptr<ChunkReader> input;
    DocumentSink* sink = nullptr;
  };

  StepBorder(std::unique_ptr<Source> source, unsigned from, unsigned to)
      : input(std::move(source)), before(from), after(to) {}

  std::unique_ptr<ChunkReader> reader() override { return std::make_unique<Reader>(*this); }
  uint64_t mostChunks() const override { return input->mostChunks(); }
  void stop() override { input->stop(); }

  const std::unique_ptr<Source> input;
  const unsigned before;
  const unsigned after;
};

}  // namespace

PathReport reportTo(JobFacts& facts, const PathReporting& reporting) {
  return [&](std::string_view path, bool found) {
    if (!reporting.judgedWith) return;
    const bool counts = !reporting.onlyOf || std::ranges::count(*reporting.onlyOf, path) != 0;
    facts.findings[*reporting.judgedWith].report(
        {.optionName = reporting.optionName, .path = std::string(path), .step = reporting.step}, counts, found);
  };
}

std::unique_ptr<Source> watchStage(const std::vector<Watch>& watches, bool ofResults, Opening opening) {
  return throughSteps(opening, [&watches, ofResults, number = opening.number](const Locator&) {
    return std::make_unique<WatchStep>(watches, ofResults, number);
  });
}

std::unique_ptr<Source> filterStage(const Filter& filter, Opening opening) {
  return throughSteps(opening, [&filter, &label = opening.label](const Locator&) {
    return std::make_unique<FilterStep>(filter, label);
  });
}

std::unique_ptr<Source> filterStage(const Predicate& predicate, const PathReporting& reporting, Opening opening) {
  return throughSteps(opening, [&predicate, &reporting, &label = opening.label](const Locator&) {
    return std::make_unique<PredicateStep>(predicate, reporting, label);
  });
}

std::unique_ptr<Source> selectStage(const RowSelector& selector, const PathReporting& reporting, Opening opening) {
  return throughSteps(opening, [&selector, &reporting, &label = opening.label](const Locator& locator) {
    return std::make_unique<SelectStep>(selector, reporting, label, locator);
  });
}

std::unique_ptr<Source> betweenSteps(std::unique_ptr<Source> input, unsigned before, unsigned after) {
  return std::make_unique<StepBorder>(std::move(input), before, after);
}

std::unique_ptr<Source> countingStage(PlanRun& run, std::unique_ptr<Source> input) {
  return throughSteps(run, std::move(input), [](const Locator&) { return std::make_unique<CountingStep>(); });
}

}  // namespace mapfold
