#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mapfold/document.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

class Selector;

/// A functor's view of the running job. Each worker has its own.
class Context {
 public:
  /// Adds to a named counter of the response.
  virtual void count(std::string_view counter, int64_t amount) = 0;
  void count(std::string_view counter) { count(counter, 1); }
  /// The job's `scope` option: an object, perhaps empty.
  virtual Value scope() const = 0;

 protected:
  ~Context() = default;
};

/// Takes a map functor's pairs. Both parts are copied before the call returns. A missing key is null.
class Emitter : public Context {
 public:
  virtual void emit(Value key, Value value) = 0;
  /// Emits 1, and has the reducer's arguments read from the document.
  virtual void emitKey(Value key) { emit(key, 1); }
  /// The same for each of many texts, which is quicker.
  virtual void emitKeys(std::span<const std::string_view> keys) {
    for (const std::string_view key : keys) emitKey(key);
  }
  /// Call it from `end`. If documents were mapped, some worker needed the path and none found it, the job fails and
  /// suggests the nearest name.
  virtual void reportPath(std::string_view path, bool found, bool needed) = 0;
  void reportPath(std::string_view path, bool found) { reportPath(path, found, true); }

  /// Takes whatever makes a `Value` or an `OwnedValue`, and braces for an object: `emit(key, {{"n", 1}})`.
  /// A repeated name has its last value.
  template <class K = std::initializer_list<Field>, class V = std::initializer_list<Field>>
  void operator()(const K& key, const V& value) {
    emit(view(asValue(key)), view(asValue(value)));
  }
  template <class K = std::initializer_list<Field>>
  void operator()(const K& key) {
    emitKey(view(asValue(key)));
  }

 protected:
  ~Emitter() = default;

 private:
  template <class T>
  static auto asValue(const T& source) {
    static_assert(!std::same_as<T, char>, "a char would be emitted as a number: emit text.substr(at, 1)");
    if constexpr (std::same_as<T, std::initializer_list<Field>>) {
      for (const Field& field : source) {
        for (const Field* earlier = source.begin(); earlier != &field; ++earlier) {
          if (earlier->name == field.name) return object(source);
        }
      }
      return OwnedValue::borrowing(Value::objectOf({source.begin(), source.size()}));
    } else if constexpr (std::convertible_to<const T&, Value> && !JsonDocument<T>) {
      return Value(source);
    } else {
      return OwnedValue(source);
    }
  }
};

/// What `Map`, `Reduce` and `Finalize` have in common.
struct FunctorInfo {
  /// Names the functor in errors. Until a job resolves it, the text that it was given as: "emit(sec, marks)".
  std::string text;
  /// `text` is JavaScript, even if it does not look like a function.
  bool javascript = false;
  /// The functor carries state between calls, so the whole job runs in order, on the calling thread.
  bool serial = false;
};

namespace detail {

// A hook with the wrong parameters must not be passed over in silence.
template <class F, class C>
void beginHook(F& functor, C& context) {
  if constexpr (requires { functor.begin(context); }) {
    functor.begin(context);
  } else if constexpr (requires { requires std::is_void_v<decltype(functor.begin())>; }) {
    functor.begin();
  } else {
    constexpr bool kHasHook = requires { &F::begin; };
    static_assert(!kHasHook, "begin takes nothing, a Context&, or in a map functor an Emitter&");
  }
}

template <class F, class C>
void endHook(F& functor, C& context) {
  if constexpr (requires { functor.end(context); }) {
    functor.end(context);
  } else if constexpr (requires { requires std::is_void_v<decltype(functor.end())>; }) {
    functor.end();
  } else {
    constexpr bool kHasHook = requires { &F::end; };
    static_assert(!kHasHook, "end takes nothing, a Context&, or in a map functor an Emitter&");
  }
}

}  // namespace detail

/// A batch of documents, in input order.
class Documents {
 public:
  /// Row `r` has its document in `fields[r * width]`.
  Documents(const Field* fields, size_t width, std::span<const uint8_t> rows, const Locator* locator,
            const uint64_t* marks, size_t& selectedRow)
      : fields_(fields), width_(width), rows_(rows), locator_(locator), marks_(marks), selectedRow_(&selectedRow) {}

  size_t size() const { return rows_.size(); }
  Document operator[](size_t index) const {
    return {fields_[rows_[index] * width_].value, locator_, marks_[rows_[index]]};
  }
  /// Names the document that the next emits, or an exception, belong to.
  void select(size_t index) const { *selectedRow_ = rows_[index]; }
  template <class Visit>
  void forEach(const Visit& visit) const {
    for (size_t index = 0; index < size(); ++index) {
      const Document document = (*this)[index];
      select(index);
      visit(document);
    }
  }

 private:
  const Field* fields_;
  size_t width_;
  std::span<const uint8_t> rows_;
  const Locator* locator_;
  const uint64_t* marks_;
  size_t* selectedRow_;
};

/// One worker's map functor. It is made, used and destroyed on one thread.
class Mapper {
 public:
  virtual ~Mapper() = default;
  virtual void begin(Emitter& /*emit*/) {}
  virtual void map(const Document& document, Emitter& emit) = 0;
  /// What the engine calls.
  virtual void mapBatch(const Documents& documents, Emitter& emit) {
    documents.forEach([&](const Document& document) { map(document, emit); });
  }
  virtual void end(Emitter& /*emit*/) {}
};

/// The map step: a registered name with arguments, JavaScript, or a callable `(const Document&, Emitter&)`.
/// Each worker copies the callable, and calls its `begin(Emitter&)` and `end(Emitter&)` if it has them.
/// If it has `paths()`, that gives `Map::paths`.
struct Map : FunctorInfo {
  Map() = default;
  Map(std::string call) { text = std::move(call); }
  Map(const char* call) { text = call; }
  template <std::invocable<const Document&, Emitter&> F>
  Map(F functor) : make([functor] { return std::make_unique<Adapter<F>>(functor); }) {
    if constexpr (requires { functor.paths(); }) paths = functor.paths();
  }

  /// Emits the selector's one or two arguments. The engine takes them apart, and runs them a column at a time.
  static Map emitting(Selector keyAndValue);

  // One of these two is set, or neither while only `text` is known.
  /// Makes one worker's mapper.
  std::function<std::unique_ptr<Mapper>()> make;
  std::shared_ptr<const Selector> emitted;

  /// All that the functor reads, such as `user.login`. No other value is built, and to ask for one is an error.
  /// None: whole documents.
  std::optional<std::vector<std::string>> paths;

 private:
  template <class F>
  struct Adapter final : Mapper {
    explicit Adapter(F source) : functor(std::move(source)) {}
    void begin(Emitter& emit) override { detail::beginHook(functor, emit); }
    void map(const Document& document, Emitter& emit) override { functor(document, emit); }
    void mapBatch(const Documents& documents, Emitter& emit) override {
      documents.forEach([&](const Document& document) { functor(document, emit); });
    }
    void end(Emitter& emit) override { detail::endHook(functor, emit); }
    F functor;
  };
};

/// A map functor that declares its paths, which makes it faster: `reads({"sec", "marks"}, functor)`.
inline Map reads(std::initializer_list<std::string> paths, Map map) {
  map.paths = paths;
  return map;
}

}  // namespace mapfold
