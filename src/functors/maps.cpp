#include <algorithm>
#include <memory>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "functors/builtins.hpp"
#include "query/eval/words.hpp"
#include "value/path_names.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

/// Emits each run of `length` words in each text.
class WordRuns {
 public:
  WordRuns(size_t length, Selector texts) : length_(length), texts_(std::move(texts)) {}
  WordRuns(const WordRuns& other) : WordRuns(other.length_, other.texts_) {}

  void operator()(const Document& document, Emitter& emit) {
    texts_.forEach(document, [&](std::span<const Value> row) {
      for (const Value text : row) emitRuns(text, emit);
    });
  }
  std::vector<std::string> paths() const { return texts_.paths(); }
  void end(Emitter& emit) const { texts_.reportPaths(emit); }

 private:
  void emitRuns(Value text, Emitter& emit) {
    if (text.isNull()) return;
    if (!text.isString()) {
      throw typeError(concat("expected text, found ", describe(text),
                             text.isArray() ? ": step through its elements with [] after the path" : ""));
    }
    arena_.reset();
    words_.clear();
    splitWords(text.bytes(), arena_, words_);
    if (length_ == 1) return emit.emitKeys(words_);
    for (size_t first = 0; first + length_ <= words_.size(); ++first) {
      run_ = words_[first];
      for (size_t i = 1; i < length_; ++i) (run_ += ' ') += words_[first + i];
      emit.emitKey(run_);
    }
  }

  size_t length_;
  Selector texts_;
  Arena arena_;
  std::vector<std::string_view> words_;
  std::string run_;
};

/// Emits each path with its type, once for each value, written as an argument would write it.
class Fields {
 public:
  void operator()(const Document& document, Emitter& emit) {
    path_ = document.isObject() ? "" : "this";
    visit(document, emit);
  }

 private:
  void visit(Value value, Emitter& emit) {
    const size_t length = path_.size();
    if (length != 0) emit({{"path", path_}, {"type", typeName(value.type())}});
    if (value.isArray()) {
      path_ += "[]";
      for (const Value element : value.elements()) visit(element, emit);
    } else if (value.isObject()) {
      for (const Field& field : value.fields()) {
        path_.resize(length);
        appendPathStep(path_, field.name);
        visit(field.value, emit);
      }
    }
    path_.resize(length);
  }

  std::string path_;
};

}  // namespace

void addBuiltinMaps(Registry& registry) {
  registry.addMap({"emit", "A key and a value, which is 1 if left out", "emit(sec, marks)"},
                  [](const Arguments& arguments) {
                    arguments.expect(1, 2);
                    return Map::emitting(arguments.select());
                  });
  registry.addMap({"words", "Each word of the texts in lower case, with the value 1", "words(title, body)"},
                  [](const Arguments& arguments) {
                    arguments.expect(1, SIZE_MAX);
                    return WordRuns(1, arguments.select());
                  });
  registry.addMap({"ngrams", "Each run of N words of the texts, with the value 1", "ngrams(2, body)"},
                  [](const Arguments& arguments) {
                    arguments.expect(2, SIZE_MAX);
                    const int64_t length = exactInt(view(arguments.constant(0))).value_or(0);
                    if (length < 1) throw Error::usage("ngrams needs a whole number from 1 up, as in ngrams(2, body)");
                    return WordRuns(static_cast<size_t>(length), arguments.select(1));
                  });
  registry.addMap({"fields", "Each path of the document and its type, with the value 1", "fields()"}, Fields());
}

}  // namespace mapfold
