#pragma once

#include <exception>
#include <functional>

#include "base/interrupt.hpp"
#include "mapfold/emitter.hpp"

namespace mapfold {

/// What a reducer emits into, for one key. Once `take` has returned false, all else is dropped.
class ResultEmitter final : public Emitter {
 public:
  ResultEmitter(Context& context, const Interrupt& interrupt, std::function<bool(Value, Value)> take)
      : context_(context), interrupt_(interrupt), take_(std::move(take)) {}

  void count(std::string_view counter, int64_t amount) override { context_.count(counter, amount); }
  Value scope() const override { return context_.scope(); }
  void reportPath(std::string_view /*path*/, bool /*found*/, bool /*needed*/) override {
    throw Error::usage("only a map can report paths");
  }

  void emit(Value key, Value value) override {
    constexpr uint64_t kEmitsPerCheck = 256;
    rethrowFailure();
    try {
      if (++emits_ % kEmitsPerCheck == 0) interrupt_.check();
      wanted_ = wanted_ && take_(key.exists() ? key : Value(nullptr), value);
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
  }

  /// What later stages threw is not the reducer's to catch, nor is it to blame.
  void rethrowFailure() const {
    if (failure_ != nullptr) std::rethrow_exception(failure_);
  }

 private:
  Context& context_;
  const Interrupt& interrupt_;
  std::function<bool(Value, Value)> take_;
  uint64_t emits_ = 0;
  bool wanted_ = true;
  std::exception_ptr failure_;
};

}  // namespace mapfold
