#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/exec/runtime.hpp"
#include "engine/group/script_language.hpp"

namespace mapfold::pipeline {

/// The JavaScript of one pipeline. All of it is added, then prepared, and then any thread may call it.
class Scripts {
 public:
  /// Keeps the functions compiled for this thread. Several on one thread share them.
  class Hold {
   public:
    explicit Hold(const Scripts& scripts);

    OwnedValue call(size_t function, std::span<const Value> arguments);
    /// Call it after the last call. See `ScriptFunction::end`.
    void end();

   private:
    struct Compiled;
    std::shared_ptr<Compiled> compiled_;
  };

  /// The function's number. `role` names it in a syntax error. Text that is known already changes nothing.
  size_t add(std::string_view role, std::string_view text);
  /// Lowers the runtime's threads to what the functions allow, and gives each of its workers a `Hold`.
  void prepare(Runtime& runtime, bool strict, bool onlyDoubles);
  bool carriesState() const { return functions_ != nullptr && functions_->carriesState(); }
  bool empty() const { return names_.empty(); }

  /// The functions' global variables, if any.
  OwnedValue scope;

 private:
  std::vector<std::string> names_;
  std::vector<std::string> texts_;
  std::unique_ptr<ScriptFunctions> functions_;
};

}  // namespace mapfold::pipeline
