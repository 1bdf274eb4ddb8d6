#include "js/bridge/context.hpp"

#include <js/ContextOptions.h>
#include <js/Initialization.h>
#include <js/LocaleSensitive.h>
#include <js/Stack.h>
#include <jsfriendapi.h>
#include <pthread.h>

#include <mutex>
#include <optional>

#include "base/process_limits.hpp"
#include "base/text.hpp"
#include "js/bridge/helper_threads.hpp"
#include "js/bridge/pending.hpp"
#include "js/snapshot/snapshot.hpp"
#include "mapfold/error.hpp"

namespace mapfold::js {
namespace {

/// SpiderMonkey starts once in a process, and is never shut down, since a job may run while the process exits. That is
/// safe as it has threads only while it has contexts.
class Library {
 public:
  static Library& started() {
    static Library& library = *new Library();  // as `lasting`
    return library;
  }

  JSContext* newContext(JSRuntime* parent) {
    const std::lock_guard lock(mutex_);  // making the first context is not thread-safe
    if (!helpers_) helpers_.emplace();
    JSContext* cx = JS_NewContext(UINT32_MAX, parent);
    if (cx != nullptr) {
      ++contexts_;
      std::call_once(tuned_, tune, cx);
    }
    if (contexts_ == 0) helpers_.reset();
    return cx;
  }

  void destroyContext(JSContext* cx) {
    JS_DestroyContext(cx);
    const std::lock_guard lock(mutex_);
    if (--contexts_ == 0) helpers_.reset();
  }

 private:
  Library() {
    // The compiler reserves 2 GiB of addresses.
    if (mappableBytes() < uint64_t{4} << 30) JS::DisableJitBackend();
    if (const char* fault = JS_InitWithFailureDiagnostic()) throw Error(concat("JavaScript cannot start: ", fault));
    HelperThreads::install();
    snapshot::nameEngine();
  }

  /// These fence a browser's tabs off from each other, at a cost on every call. The options are the process's.
  static void tune(JSContext* cx) {
    for (const auto option : {JSJITCOMPILER_SPECTRE_INDEX_MASKING, JSJITCOMPILER_SPECTRE_OBJECT_MITIGATIONS,
                              JSJITCOMPILER_SPECTRE_STRING_MITIGATIONS, JSJITCOMPILER_SPECTRE_VALUE_MASKING,
                              JSJITCOMPILER_SPECTRE_JIT_TO_CXX_CALLS}) {
      JS_SetGlobalJitCompilerOption(cx, option, 0);
    }
    // So that a map, and `emit` in it, become part of the loop over a batch.
    JS_SetGlobalJitCompilerOption(cx, JSJITCOMPILER_INLINING_BYTECODE_MAX_LENGTH, 400);
  }

  std::mutex mutex_;
  std::once_flag tuned_;
  size_t contexts_ = 0;
  std::optional<HelperThreads> helpers_;
};

/// Empty where SpiderMonkey has been upgraded since the build, and then it parses its own source.
JS::SelfHostedCache libraryBytecode() {
  static const bool kFits = snapshot::engineOfBytecode == snapshot::loadedEngine();
  return {reinterpret_cast<const uint8_t*>(snapshot::bytecode.data()), kFits ? snapshot::bytecode.size() : 0};
}

/// Three quarters of this thread's stack. The rest is for the C++ that JavaScript calls.
size_t stackQuota() {
  size_t size = 0;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) throw Error("JavaScript cannot find its thread's stack");
  pthread_attr_getstacksize(&attributes, &size);
  pthread_attr_destroy(&attributes);
  return std::min<size_t>(size, 8 << 20) / 4 * 3;
}

}  // namespace

std::shared_ptr<JSContext> threadContext(JSRuntime* parent, JSInterruptCallback onInterrupt,
                                         JS::PromiseRejectionTrackerCallback onRejection) {
  thread_local std::weak_ptr<JSContext> current;
  if (auto shared = current.lock()) return shared;
  JSContext* cx = Library::started().newContext(parent);
  if (cx == nullptr) throw Error("JavaScript cannot start: out of memory");
  std::shared_ptr<JSContext> context(cx, [](JSContext* last) { Library::started().destroyContext(last); });
  JS_SetNativeStackQuota(cx, stackQuota());
  // Nearly all objects die with their batch, and a small nursery costs fewer pages and cache misses.
  JS_SetGCParameter(cx, JSGC_MAX_NURSERY_BYTES, 2 << 20);
  JS::ContextOptionsRef(cx).setWasm(false).setAsmJS(false);
  check(::js::UseInternalJobQueues(cx) && JS::InitSelfHostedCode(cx, libraryBytecode()) &&
        JS_AddInterruptCallback(cx, onInterrupt) && JS_SetDefaultLocale(JS_GetRuntime(cx), "en-US"));
  JS::SetPromiseRejectionTrackerCallback(cx, onRejection);
  current = context;
  return context;
}

}  // namespace mapfold::js
