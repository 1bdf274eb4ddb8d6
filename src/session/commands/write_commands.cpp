#include <algorithm>
#include <atomic>
#include <chrono>
#include <random>

#include "base/codes.hpp"
#include "engine/stages/reshaping.hpp"
#include "mapfold/database.hpp"
#include "query/mongo/sort_order.hpp"
#include "session/commands/indexes.hpp"
#include "session/commands/questions.hpp"
#include "session/update/update.hpp"
#include "store/out_modes.hpp"
#include "store/splice.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

/// Before a write, so that no client stores what it cannot read back, or hears of a failure after its change was made.
Value withinLimit(const CommandCall& call, Value document) {
  return withinLimit(document, call.options.mostDocumentBytes);
}

/// With an `_id`, as its first field.
Value insertable(const CommandCall& call, Value document, Arena& arena) {
  if (!document.isObject()) throw refusal(Code::TypeMismatch, concat("insert takes objects, not ", describe(document)));
  const Value id = document["_id"];
  if (id.isArray() || id.type() == Type::Regex || id.type() == Type::Undefined) {
    throw refusal(Code::InvalidIdField, concat("an _id cannot be ", describe(id)));
  }
  if (id.isObject() && id.size() != 0 && id.fields()[0].name.starts_with('$') && !id["$ref"].exists()) {
    throw refusal(Code::DollarPrefixedFieldName,
                  concat("an _id cannot be ", describe(id), ", whose name starts with $"));
  }
  return withinLimit(call, withIdFirst(document, id.exists() ? id : newObjectId(arena), arena));
}

Error duplicate(const Namespace& space, Value id) {
  return failure(Code::DuplicateKey, concat("E11000 duplicate key error collection: ", space.fullName(),
                                            " index: _id_ dup key: { _id: ", shortened(id.toString(), 200), " }"));
}

/// A failure of the machine or of the file ends the command. Others belong to one write.
bool endsCommand(const Error& error) {
  return error.kind() == Error::Kind::Cancelled || hasCode(error, Code::OperationFailed);
}

/// The failures of a command's single writes.
class WriteErrors {
 public:
  explicit WriteErrors(const Fields& command) : ordered_(command.flag("ordered", true)) {}

  bool ordered() const { return ordered_; }
  bool stopped() const { return ordered_ && !errors_.empty(); }
  void add(size_t index, const Error& error, Value id = {}) {
    // Or the reply to a large batch would be too large to send, after its other writes were made.
    constexpr size_t kMostExplained = 1000;
    const bool explains = errors_.size() < kMostExplained;
    const OwnedValue reply = errorReply(error);
    std::vector<Field> fields = {
        {"index", index}, {"code", reply["code"]}, {"errmsg", explains ? reply["errmsg"] : ""}};
    const Field pattern{"_id", 1};
    const Field key{"_id", id};
    if (id.exists() && explains) {
      fields.emplace_back("keyPattern", Value::objectOf({&pattern, 1}));
      fields.emplace_back("keyValue", Value::objectOf({&key, 1}));
    }
    errors_.emplace_back(Value::objectOf(fields));
  }
  /// Runs one write, unless an earlier failure has stopped the command.
  template <class Write>
  void attempt(size_t index, const Write& write) {
    try {
      if (!stopped()) write();
    } catch (const Error& error) {
      if (endsCommand(error)) throw;
      add(index, error);
    }
  }

  OwnedValue reply(std::vector<Field> fields) const {
    const OwnedValue errors = errors_;
    if (!errors_.empty()) fields.emplace_back("writeErrors", errors);
    fields.emplace_back("ok", 1.0);
    return Value::objectOf(fields);
  }

 private:
  bool ordered_;
  std::vector<OwnedValue> errors_;
};

/// Returns the positions of those whose `_id` is taken.
std::vector<size_t> store(const CommandCall& call, const Namespace& space, LiveCollection::Insertion insertion) {
  insertion.scanFindsAny = [&] {
    std::vector<Value> ids;
    ids.reserve(insertion.documents.size());
    for (const Value document : insertion.documents) ids.push_back(document["_id"]);
    const OwnedValue query = object({{"_id", object({{"$in", Value::arrayOf(ids)}})}});
    return scan(call, call.catalog.readPlainly(space), {.query = query, .limit = 1}) != 0;
  };
  std::vector<size_t> taken;
  call.catalog.change(space, call.runtime,
                      [&](LiveCollection& collection) { taken = collection.insert(call.runtime, insertion); });
  return taken;
}

/// One update or removal.
struct Statement {
  Value query;
  /// Null to remove.
  const Update* update = nullptr;
  bool many = false;
  bool upsert = false;
  Value sort{};
  /// Sees each document before it is written, and may throw. Either may be missing.
  std::function<void(Value before, Value after)> preview{};
};

struct Outcome {
  uint64_t matched = 0;
  uint64_t modified = 0;
  OwnedValue upserted;
};

Outcome editMatches(const CommandCall& call, const Namespace& space, const Statement& statement, const Filter& filter) {
  const SortOrder order(statement.many ? Value() : statement.sort);
  Outcome outcome;
  Arena scratch;
  LiveCollection::Edit edit;
  edit.ids = idsOf(statement.query);
  edit.many = statement.many;
  edit.matches = [&](Value document) {
    scratch.reset();
    return filter.matches(Document(document), scratch);
  };
  if (!order.empty()) edit.order = [&order](Value document, Buffer& key) { order.appendKey(document, key); };
  edit.change = [&](Value document) -> std::optional<Value> {
    const Value changed = statement.update != nullptr ? statement.update->apply(document, scratch) : Value();
    if (statement.preview) statement.preview(document, changed);
    ++outcome.matched;
    if (isIdentical(changed, document)) return std::nullopt;
    ++outcome.modified;
    return withinLimit(call, changed);
  };
  call.catalog.change(space, call.runtime, [&](LiveCollection& collection) { collection.edit(call.runtime, edit); });
  return outcome;
}

/// All else in the environment must have been compiled.
Outcome execute(const CommandCall& call, const Namespace& space, const Statement& statement,
                pipeline::Environment& environment) {
  // What it inserted would not match, so each call would insert again.
  if (statement.upsert && holdsExpression(statement.query))
    throw refusal(Code::QueryFeatureNotAllowed,
                  "the query of an upsert cannot have $expr: write its conditions without");
  const Filter filter(statement.query, &environment.expressions());
  environment.prepare();
  Outcome outcome = editMatches(call, space, statement, filter);
  if (outcome.matched != 0 || !statement.upsert) return outcome;
  Arena arena;
  const Value made = statement.update->makeNew(arena);
  const Value document = insertable(call, made, arena);
  if (statement.preview) statement.preview({}, document);
  if (store(call, space, {.documents = {&document, 1}, .idsAreNew = !made["_id"].exists()}).empty()) {
    outcome.upserted = document["_id"];
    return outcome;
  }
  // Another writer may have upserted it meanwhile.
  outcome = editMatches(call, space, statement, filter);
  if (outcome.matched == 0) throw duplicate(space, document["_id"]);
  return outcome;
}

/// Checks the form of all statements before any of them runs.
std::vector<Fields> statementsOf(const CommandCall& call, std::string_view name, std::string_view title,
                                 std::string_view known) {
  std::vector<Fields> statements;
  for (const Value statement : call.fields.list(name)) {
    const Fields& fields = statements.emplace_back(statement, title).allow({known, "collation hint"});
    fields.required("q");
    fields.object("q");
    checkCollation(fields);
  }
  return statements;
}

}  // namespace

Value newObjectId(Arena& arena) {
  // BSON has five random bytes and a counter of three. One random number that counts up serves as both.
  static std::atomic<uint64_t> next = [] {
    std::random_device random;
    return uint64_t{random()} << 32 | (random() & 0xff7fffff);
  }();
  const std::span<char> bytes = arena.allocateArray<char>(12);
  const auto seconds = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  storeBytes(bytes.data(), __builtin_bswap32(static_cast<uint32_t>(seconds)));
  storeBytes(bytes.data() + 4, __builtin_bswap64(next++));
  return Value::fromBytes(Type::ObjectId, {bytes.data(), bytes.size()});
}

OwnedValue commands::insert(const CommandCall& call) {
  const Namespace space = call.target();
  call.catalog.checkChangeable(space);
  const std::span<const Value> given = call.fields.list("documents");
  WriteErrors errors(call.fields);
  uint64_t inserted = 0;
  Arena arena;
  // Returns false, with nothing stored, if one of several documents is bad.
  const auto insertTogether = [&](size_t first, std::span<const Value> part) {
    try {
      std::vector<Value> documents;
      documents.reserve(part.size());
      for (const Value document : part) documents.push_back(insertable(call, document, arena));
      const bool idsAreNew = std::ranges::none_of(part, [](Value document) { return document["_id"].exists(); });
      const std::vector<size_t> taken = store(call, space, {documents, errors.ordered(), idsAreNew});
      for (const size_t i : taken) errors.add(first + i, duplicate(space, documents[i]["_id"]), documents[i]["_id"]);
      inserted += errors.stopped() ? taken[0] : documents.size() - taken.size();
    } catch (const Error& error) {
      if (endsCommand(error)) throw;
      if (part.size() > 1) return false;
      errors.add(first, error);
    }
    return true;
  };
  if (!given.empty() && !insertTogether(0, given)) {
    for (size_t i = 0; i < given.size() && !errors.stopped(); ++i) insertTogether(i, given.subspan(i, 1));
  }
  call.catalog.acknowledge(space, call.runtime);
  return errors.reply({{"n", inserted}});
}

OwnedValue commands::update(const CommandCall& call) {
  const Namespace space = call.target();
  call.catalog.checkChangeable(space);
  const std::vector<Fields> statements =
      statementsOf(call, "updates", "an update", "q u upsert multi arrayFilters sort");
  WriteErrors errors(call.fields);
  uint64_t matched = 0;
  uint64_t modified = 0;
  std::vector<OwnedValue> upserts;
  for (size_t i = 0; i < statements.size(); ++i) {
    errors.attempt(i, [&, &fields = statements[i]] {
      pipeline::Environment environment(termsOf(call, true), call.runtime);
      const Update change(fields["q"], fields.required("u"), fields["arrayFilters"], environment.expressions());
      const OwnedValue order = hintedOrder(call, space, fields, fields.object("sort"));
      const Statement statement{fields["q"], &change, fields.flag("multi"), fields.flag("upsert"), order};
      if (statement.many && (change.replaces() || fields.object("sort").exists())) {
        throw refusal(Code::FailedToParse,
                      "an update of many documents takes no sort, and needs operators such as $set");
      }
      const Outcome outcome = execute(call, space, statement, environment);
      matched += outcome.matched;
      modified += outcome.modified;
      if (outcome.upserted.exists()) upserts.push_back(object({{"index", i}, {"_id", outcome.upserted}}));
    });
  }
  call.catalog.acknowledge(space, call.runtime);
  const OwnedValue upserted = upserts;
  std::vector<Field> reply = {{"n", matched + upserts.size()}};
  if (!upserts.empty()) reply.emplace_back("upserted", upserted);
  reply.emplace_back("nModified", modified);
  return errors.reply(std::move(reply));
}

OwnedValue commands::remove(const CommandCall& call) {
  const Namespace space = call.target();
  call.catalog.checkChangeable(space);
  const std::vector<Fields> statements = statementsOf(call, "deletes", "a delete", "q limit");
  for (const Fields& fields : statements) {
    if (fields.required("limit") != 0 && fields["limit"] != 1)
      throw refusal(Code::FailedToParse, "a delete's limit must be 1, or 0 for all documents that match");
  }
  WriteErrors errors(call.fields);
  uint64_t removed = 0;
  for (size_t i = 0; i < statements.size(); ++i) {
    errors.attempt(i, [&, &fields = statements[i]] {
      const OwnedValue order = hintedOrder(call, space, fields);
      pipeline::Environment environment(termsOf(call, true), call.runtime);
      removed += execute(call, space, {.query = fields["q"], .many = fields["limit"] == 0, .sort = order}, environment)
                     .matched;
    });
  }
  call.catalog.acknowledge(space, call.runtime);
  return errors.reply({{"n", removed}});
}

OwnedValue commands::findAndModify(const CommandCall& call) {
  const Fields& fields = call.fields;
  const bool removes = fields.flag("remove");
  if (removes == !fields["update"].isNull() || (removes && (fields.flag("upsert") || fields.flag("new")))) {
    throw refusal(Code::FailedToParse, "findAndModify takes either remove, or update with upsert and new");
  }
  pipeline::Environment environment(termsOf(call, true), call.runtime);
  const FindProjection projection(fields.object("fields"), fields.object("query"), environment.expressions());
  std::optional<Update> change;
  if (!removes)
    change.emplace(fields.object("query"), fields["update"], fields["arrayFilters"], environment.expressions());
  const Namespace space = call.target();
  const OwnedValue order = hintedOrder(call, space, fields, fields.object("sort"));
  OwnedValue shown = nullptr;
  const auto prepareReply = [&](Value before, Value after) {
    Arena arena;
    const Value document = fields.flag("new") ? after : before;
    shown = document.exists() ? withinLimit(call, projection.apply(document, arena, before)) : nullptr;
  };
  const Outcome outcome = execute(call, space,
                                  {.query = fields.object("query"),
                                   .update = change ? &*change : nullptr,
                                   .upsert = fields.flag("upsert"),
                                   .sort = order,
                                   .preview = prepareReply},
                                  environment);
  call.catalog.acknowledge(space, call.runtime);
  std::vector<Field> summary = {{"n", outcome.upserted.exists() ? 1 : outcome.matched}};
  if (!removes) summary.emplace_back("updatedExisting", outcome.matched != 0);
  if (outcome.upserted.exists()) summary.emplace_back("upserted", outcome.upserted);
  return object({{"lastErrorObject", Value::objectOf(summary)}, {"value", shown}, {"ok", 1.0}});
}

}  // namespace mapfold
