#include "mapfold/script.hpp"

#include <algorithm>
#include <chrono>

#include "api/shared_options.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "js/bridge/interpreter.hpp"
#include "mapfold/session.hpp"

namespace mapfold {
namespace shell {

/// The texts of the .js files in this folder, which the build embeds.
extern const std::string_view bulk, calls, collection, cursor, database, prompt;

}  // namespace shell

namespace {

SessionOptions sessionOptions(const ScriptOptions& options) {
  // Scripts do not close cursors, and may pause for as long as they like.
  return withShared<SessionOptions>(
      options, {.syncEachWrite = false, .missingInputIsEmpty = false, .mostCursors = 0, .cursorIdleTime = {}});
}

void defineHost(js::Interpreter& interpreter, Session& session, const ScriptOptions& options, const Runtime& runtime) {
  using std::chrono::milliseconds;
  Execution each = options.execution;
  each.memory = runtime.memory;
  each.threads = runtime.threads;
  interpreter.define("command", [&, each, start = std::chrono::steady_clock::now()](Value arguments) mutable {
    if (const milliseconds whole = options.execution.maxTime; whole.count() != 0) {
      const auto spent = std::chrono::duration_cast<milliseconds>(std::chrono::steady_clock::now() - start);
      each.maxTime = std::max(whole - spent, milliseconds(1));
    }
    OwnedValue reply = session.run(arguments[0].asString(), arguments[1], each);
    runtime.interrupt.check();
    return reply;
  });
  interpreter.define("readScript", [&options](Value arguments) -> OwnedValue {
    if (!options.allowsLoad) throw Error("load is not allowed: the program did not set ScriptOptions::allowsLoad");
    const std::string text = readWholeFile(std::filesystem::path(".") / arguments[0].asString());
    return withoutUtf8Mark(text);
  });
  interpreter.define("copy", [](Value arguments) { return OwnedValue(arguments[0]); });
  interpreter.define("warn", [&runtime](Value arguments) {
    runtime.log(arguments[0].asString());
    return OwnedValue();
  });
  interpreter.define("print", [&options](Value arguments) {
    if (options.print) options.print(arguments[0].asString());
    return OwnedValue();
  });
  interpreter.define("quit",
                     [](Value arguments) -> OwnedValue { throw js::Exit{static_cast<int>(arguments[0].asInt())}; });
}

}  // namespace

int runScript(std::string_view source, const ScriptOptions& options) {
  source = withoutUtf8Mark(source);
  const Runtime runtime(options.execution);
  Session session(sessionOptions(options));
  js::HeapBudget budget(runtime);
  js::Interpreter interpreter(runtime, budget);
  defineHost(interpreter, session, options, runtime);
  using namespace shell;
  for (const std::string_view module : {calls, cursor, bulk, collection, database, prompt}) interpreter.load(module);
  int status = 0;
  try {
    interpreter.call("run", {source, options.name, session.databaseName(), !options.reduceSingleValues, options.quiet});
    interpreter.settlePromises();
    interpreter.call("finish", {});
  } catch (const js::Exit& exit) {
    status = exit.status;
  }
  session.settle();
  return status;
}

}  // namespace mapfold
