#include "base/interrupt.hpp"

#include <atomic>

namespace mapfold {
namespace {

std::atomic<bool> abandoned = false;

}  // namespace

void abandonWaits() { abandoned = true; }

void checkNotAbandoned() {
  if (abandoned) throw Error("the job was cancelled", Error::Kind::Cancelled);
}

}  // namespace mapfold
