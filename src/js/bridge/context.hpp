#pragma once

#include <js/Promise.h>
#include <jsapi.h>

#include <memory>

namespace mapfold::js {

/// SpiderMonkey allows a thread one context, so the thread's interpreters share it. The arguments count only when it is
/// made.
std::shared_ptr<JSContext> threadContext(JSRuntime* parent, JSInterruptCallback onInterrupt,
                                         JS::PromiseRejectionTrackerCallback onRejection);

}  // namespace mapfold::js
