// What a program around the library may do as a process. Its one argument names the case.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <iostream>
#include <mapfold/mapfold.hpp>
#include <thread>

using namespace mapfold;

namespace {

void expect(bool truth, const char* what) {
  if (truth) return;
  std::cerr << "failed: " << what << '\n';
  ::_exit(1);
}

void runJobs() {
  const Collection marks = Database(MAPFOLD_SAMPLES).collection("marks");
  expect(marks.mapReduce("emit(lower(sec), marks)", "max").results.lookup("b")["value"] == 99, "a job");
  const Json lookup = R"([{$lookup: {from: "marks", localField: "sec", foreignField: "sec", as: "all"}},
                          {$set: {day: {$toString: {$toDate: "2024-01-01"}}}}])";
  expect(marks.aggregate(lookup).counts.output == 10, "a lookup");
#ifdef MAPFOLD_JAVASCRIPT
  const char* busy = "function () { let n = 0; while (n < 5000) ++n; emit(0, n); }";
  expect(marks.mapReduce(busy, "sum").results.lookup(0)["value"] == 50'000, "JavaScript");
#endif
}

/// The thread is older than all that the library makes, and so is stopped after that would have been destroyed.
void runUntilExit() {
  static std::atomic<bool> ran = false;
  static const std::jthread worker([](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ran = true) runJobs();
    runJobs();
  });
  while (!ran) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void forkAfterJobs() {
  runJobs();
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(30);
    runJobs();
    return;
  }
  int status = -1;
  expect(::waitpid(child, &status, 0) == child && status == 0, "the child's exit");
}

void runWithFewAddresses() {
  const rlimit limit{2'000'000 << 10, 2'000'000 << 10};
  expect(::setrlimit(RLIMIT_AS, &limit) == 0, "setting the limit");
  runJobs();
}

}  // namespace

int main(int, char** arguments) {
  const std::string_view name = arguments[1];
  name == "exit" ? runUntilExit() : name == "fork" ? forkAfterJobs() : runWithFewAddresses();
}
