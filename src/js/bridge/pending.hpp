#pragma once

namespace mapfold::js {

/// A call into SpiderMonkey failed, and the context knows why.
struct Pending {};

template <class T>
T check(T result) {
  if (!result) throw Pending();
  return result;
}

}  // namespace mapfold::js
