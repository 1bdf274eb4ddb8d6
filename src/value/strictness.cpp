#include "value/strictness.hpp"

#include <utility>

#include "base/lasting.hpp"
#include "base/option_names.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "value/firm_error.hpp"
#include "value/time/dates.hpp"

namespace mapfold {

Strictness::Scope::Scope(const Strictness& strictness) : outer_(std::exchange(threadStrictness, &strictness)) {}

Strictness::Scope::~Scope() { threadStrictness = outer_; }

const Strictness& Strictness::current() {
  static const Strictness& kOff = lasting(Strictness());
  return threadStrictness != nullptr ? *threadStrictness : kOff;
}

void refuseCuttingDate(Value date, std::string_view use) {
  throw FirmError(Error(concat(
      use, " has whole milliseconds, unlike ", formatIsoDate(date.bits(), 0, date.dateNanos()), ": cut it with ",
      Strictness::current().inPipeline ? R"({$dateTrunc: {date: X, unit: "millisecond"}})" : R"(bucket(X, "1ms"))",
      ", or give ", option("Options::lenient"), " to cut all")));
}

}  // namespace mapfold
