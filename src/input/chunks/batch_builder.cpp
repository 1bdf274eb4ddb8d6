#include "input/chunks/batch_builder.hpp"

namespace mapfold {

BatchBuilder::BatchBuilder(PathSet paths, const Locator& locator)
    : layout_(std::move(paths)), locator_(locator), fields_(Batch::kMostRows * layout_.width()) {
  for (size_t i = 0; i < fields_.size(); ++i) fields_[i].name = layout_.slots()[i % layout_.width()].step.name.text();
}

void BatchBuilder::sample(Value document) {
  --samplesLeft_;
  sink_->sample(document);
}

bool BatchBuilder::skip(const std::function<std::string()>& explain) {
  if (flush()) sink_->skip(explain);
  return !ended_;
}

bool BatchBuilder::flush(const Values::Backing* backing) {
  const Batch::Rows rows = Batch::firstRows(std::exchange(count_, 0));
  if (!rows.empty() && !ended_) {
    ended_ = !sink_->take({&layout_, fields_.data(), marks_.data(), &locator_, rows, backing});
  }
  arena_.reset();
  return !ended_;
}

}  // namespace mapfold
