#pragma once

#include <jsapi.h>

#include <array>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/known_text.hpp"
#include "functors/parts.hpp"
#include "js/bridge/boxes.hpp"
#include "js/bridge/pending.hpp"
#include "js/bridge/reads.hpp"
#include "js/bridge/restore.hpp"
#include "js/bridge/terms.hpp"

namespace mapfold::js {

/// Copies values into one global. It lays them out on a tape, from which tape.js builds arrays and objects.
class Importer {
 public:
  /// What is put on the tape while it lives. Stretches nest.
  class Stretch {
   public:
    explicit Stretch(Importer& importer)
        : importer_(importer),
          start_(importer.tape_.length()),
          textAtStart_(importer.textBytes_),
          textsStart_(importer.textsStart_, importer.texts_.size()) {}
    Stretch(const Stretch&) = delete;
    ~Stretch() { clear(); }

    /// Each minor collection walks the tape, and all on it is in the heap at once.
    bool isLong() const {
      return importer_.tape_.length() - start_ >= kLongStretch || importer_.textBytes_ - textAtStart_ >= (256 << 10);
    }
    /// Calls a function of tape.js with these items, and takes them off. The result is not rooted.
    JS::Value passTo(JS::HandleValue reader, JS::HandleValue first, size_t second = 0, size_t third = 0);

   private:
    void clear() {
      importer_.tape_.shrinkBy(importer_.tape_.length() - start_);
      importer_.texts_.truncate(importer_.textsStart_);
    }

    Importer& importer_;
    size_t start_;
    size_t textAtStart_;
    Restore<size_t> textsStart_;
  };

  Importer(JSContext* context, Boxes& boxes, Integers integers);
  /// Takes what tape.js left on `native`. Until then it can make no array or object.
  void connect(JS::HandleObject native);

  /// The result is not rooted.
  JS::Value toJs(Value value);

  void put(Value value);
  /// How many of the first `count` were put by `putOne(index)`, before the stretch was long or one was refused. That
  /// one is refused again as the first of the next stretch, so that those before it run first.
  template <class PutOne>
  static size_t putSome(const Stretch& stretch, size_t count, const PutOne& putOne) {
    size_t index = 0;
    try {
      do putOne(index);
      while (++index < count && !stretch.isLong());
    } catch (const Error& error) {
      if (index == 0 || error.kind() == Error::Kind::Cancelled) throw;
    }
    return index;
  }
  /// Calls a function of tape.js's `mapLoop` with the documents from `start` on that fill a stretch. Gives their end.
  size_t passDocuments(JS::HandleValue loop, const Reads& reads, const Documents& documents, size_t start);

 private:
  static constexpr size_t kLongStretch = 2048;

  enum Tool {
    kNext,
    kReadText,
    kReadArray,
    kReadObject,
    kRead,
    kFill,
    kCompileShape,
    kNumbers,
    kFillIntegers,
    kFillDoubles,
    kTools
  };

  /// The field names of objects that came lately. Frequent ones get a compiled object literal.
  struct Shape {
    std::vector<KnownText> names;
    unsigned uses = 0;

    bool fits(std::span<const Field> fields) const;
  };
  static constexpr size_t kShapes = 512;

  /// All the bytes of a short text that came lately, whose string is used again.
  struct ShortText {
    uint64_t head = 0;
    uint64_t tail = 0;
    size_t size = SIZE_MAX;

    static ShortText of(std::string_view text);
    size_t slot() const;
    bool operator==(const ShortText&) const = default;
  };
  static constexpr size_t kShortText = 16;
  static constexpr size_t kShortTexts = 512;

  void append(JS::Value item) {
    if (tape_.length() == tape_.capacity()) [[unlikely]]
      return appendGrowing(item);
    tape_.infallibleAppend(item);
  }
  void appendGrowing(JS::Value item);
  /// Of a value that needs no allocation. For any other it gives an object.
  JS::Value atOnce(Value value) const;
  /// False if some item is not known at once.
  bool placeColumn(const Reads& reads, size_t column, size_t rows, JS::Value* table);
  void completeItem(size_t place, Value value, bool whole);
  void putInLoop(Value value);
  /// For one that is not known at once.
  void putAny(Value value);
  void putText(std::string_view text);
  void putArray(std::span<const Value> elements);
  /// Gives how many of the first it has set in the array, from `start` on: none, unless they are all numbers.
  size_t fillNumbers(JS::HandleValue array, size_t start, std::span<const Value> elements);
  void putObject(std::span<const Field> fields);
  /// Undefined while the shape is rare.
  JS::Value builderFor(std::span<const Field> fields);

  /// Of a value that is no array or object, and is not known at once.
  JS::Value scalar(Value value);
  JS::Value bigInteger(Value value);
  JSString* stringFor(std::string_view text);
  JSString* newString(std::string_view text);
  JS::Value newRegex(Value regex);

  JSContext* cx_;
  Boxes& boxes_;
  Integers integers_;
  JS::PersistentRootedVector<JS::Value> tape_;
  size_t textBytes_ = 0;
  /// What `putText` joins. That of the innermost stretch is from `textsStart_` on.
  Buffer texts_;
  size_t textsStart_ = 0;
  JS::PersistentRootedVector<JS::Value> tools_;
  JS::PersistentRootedVector<JS::Value> builders_;
  std::array<Shape, kShapes> shapes_;
  size_t lastShape_ = 0;
  /// Compiling costs as much as building hundreds of objects, so input whose shapes never settle has to give it up.
  unsigned compilesLeft_ = 4 * kShapes;
  JS::PersistentRootedVector<JS::Value> strings_;
  std::array<ShortText, kShortTexts> shortTexts_;
  std::u16string wide_;
  /// The parts of the documents that are being put, in rows.
  std::vector<Value> parts_;
};

}  // namespace mapfold::js
