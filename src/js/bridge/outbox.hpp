#pragma once

#include <jsapi.h>

#include <cstdint>
#include <vector>

#include "functors/parts.hpp"
#include "js/bridge/exporter.hpp"

namespace mapfold::js {

/// Reads the tape on which tape.js gathers emits and results.
class Outbox {
 public:
  /// Numbers that JavaScript reads and writes in place.
  struct Cells {
    /// The index of the document that map runs on.
    int32_t document = 0;
    /// How much of the tape is complete.
    int32_t end = 0;
    int32_t flushAt = 0;
    int32_t mayEmit = 0;
  };

  /// Puts `cells` on `native`.
  Outbox(JSContext* context, Exporter& exporter, JS::HandleObject native);

  /// Copies a value that does not go on the tape, and gives its index.
  size_t hold(JS::HandleValue value, int depth);
  /// An array of distinct texts: the names of the objects that have only their values on the tape.
  void nameLiterals(Value names) { literalNames_ = names; }
  /// Passes on the emits that are on the tape, whose items are rooted. If one fails, `cells.document` is its document.
  void takeEmits(const JS::Value* tape, const Documents& documents, Emitter& emitter);
  /// The same for the results of a batch of calls, which are copied into `arena`. Undefined becomes null.
  void takeResults(const JS::Value* tape, Arena& arena, std::vector<Value>& results);
  OwnedValue takeResult(const JS::Value* tape);

  Cells cells;

 private:
  /// As `Exporter::text`, and quicker for a short one.
  std::string_view text(JSString* string, Arena& arena);
  Value read(const JS::Value*& item, Arena& arena);
  Value readComposite(const JS::Value*& item, Arena& arena);
  void dropHeld();

  JSContext* cx_;
  Exporter& exporter_;
  OwnedValue literalNames_;
  std::vector<Value> held_;
  Arena heldArena_;
  Arena pair_;
  Arena result_;
  /// A combiner may run inside an emit.
  bool emitting_ = false;
};

}  // namespace mapfold::js
