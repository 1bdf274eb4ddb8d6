#include "engine/exec/step.hpp"

#include "value/partial.hpp"

namespace mapfold {
namespace {

using MakeStep = std::function<std::unique_ptr<Step>(const Locator&)>;

class StepReader final : public ChunkReader, private DocumentSink {
 public:
  StepReader(PlanRun& run, std::unique_ptr<ChunkReader> input, const MakeStep& makeStep)
      : run_(run), input_(std::move(input)), step_(makeStep(*input_)) {
    step_->obey(run.runtime.interrupt);
  }

  bool next() override { return input_->next(); }
  uint64_t ticket() const override { return input_->ticket(); }
  Place locate(uint64_t mark) const override { return input_->locate(mark); }

  void read(DocumentSink& sink) override {
    next_ = &sink;
    step_->beginChunk(ticket());
    input_->read(*this);
  }

  void finish() override {
    input_->finish();
    JobFacts facts;
    step_->finish(facts);
    run_.report(facts);
  }

 private:
  bool take(const Batch& batch) override { return step_->take(batch, *next_); }
  void skip(const std::function<std::string()>& explain) override { next_->skip(explain); }
  void sample(Value document) override { step_->sample(document, *next_); }

  PlanRun& run_;
  std::unique_ptr<ChunkReader> input_;
  std::unique_ptr<Step> step_;
  DocumentSink* next_ = nullptr;
};

class StepSource final : public Source {
 public:
  StepSource(PlanRun& run, std::unique_ptr<Source> input, MakeStep makeStep)
      : run_(run), input_(std::move(input)), makeStep_(std::move(makeStep)) {}

  std::unique_ptr<ChunkReader> reader() override {
    return std::make_unique<StepReader>(run_, input_->reader(), makeStep_);
  }
  uint64_t mostChunks() const override { return input_->mostChunks(); }
  void stop() override { input_->stop(); }

 private:
  PlanRun& run_;
  std::unique_ptr<Source> input_;
  MakeStep makeStep_;
};

}  // namespace

std::unique_ptr<Source> throughSteps(PlanRun& run, std::unique_ptr<Source> input, MakeStep makeStep) {
  return std::make_unique<StepSource>(run, std::move(input), std::move(makeStep));
}

std::string placeOf(const Document& document) {
  const Place place = document.place();
  if (place.line != 0) return place.toString();
  return !isPartial(document) && document["_id"].exists() ? placeOfKey(document["_id"]) : "";
}

}  // namespace mapfold
