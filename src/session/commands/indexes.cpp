#include "session/commands/indexes.hpp"

#include <algorithm>

#include "base/codes.hpp"
#include "base/text.hpp"

namespace mapfold {
namespace {

bool isOnId(const Fields& index) { return index["key"].size() == 1 && index["key"]["_id"].isNumber(); }

/// Why an index cannot be had, if it is there to refuse or remove documents.
std::string_view constraintOf(const Fields& index) {
  if ((index.flag("unique") || index.flag("prepareUnique")) && !isOnId(index))
    return "a unique index is not supported: make its fields the _id";
  if (index["expireAfterSeconds"].isNull()) return "";
  return "a TTL index is not supported: remove old documents with deleteMany";
}

OwnedValue describedIndex(const Fields& index, bool ignoresUnknown) {
  if (!ignoresUnknown) {
    index.allow({"key name unique sparse partialFilterExpression expireAfterSeconds collation hidden background",
                 "v ns dropDups prepareUnique storageEngine weights default_language language_override "
                 "textIndexVersion 2dsphereIndexVersion bits min max bucketSize coarsestIndexedLevel "
                 "finestIndexedLevel wildcardProjection"});
  }
  index.required("key");
  if (index.object("key").size() == 0) throw refusal(Code::BadValue, "an index needs a field in its key");
  if (isOnId(index)) return idIndex();
  index.text("name");
  std::vector<Field> fields = {{"v", 2}, {"key", index["key"]}, {"name", index["name"]}};
  for (const Field& field : index.all().fields()) {
    if (!isListed(field.name, "v key name")) fields.push_back(field);
  }
  return Value::objectOf(fields);
}

/// For two of one name. These parts decide what a hint to it would give.
void refuseOtherIndex(Value known, Value wanted) {
  const auto isAlike = [&](const char* part) { return nullIfMissing(known[part]) == nullIfMissing(wanted[part]); };
  const bool isAsSparse = Fields(known, "an index").flag("sparse") == Fields(wanted, "an index").flag("sparse");
  if (isAsSparse && isAlike("key") && isAlike("partialFilterExpression") && isAlike("collation")) return;
  throw failure(Code::IndexKeySpecsConflict, concat("the index ", printable(shortened(known.toString())),
                                                    " has that name already: drop it, or choose another name"));
}

/// As a sort. Ties are in the order of insertion, in an index as here.
OwnedValue orderOfIndex(const Fields& index) {
  const auto refuse = [&](std::string_view what) {
    return refusal(Code::CommandNotSupported,
                   concat("a hint to the ", what, " index ", printable(shortened(index.text("name"))),
                          " is not supported: remove the hint, and say in the query and the "
                          "sort which documents you mean"));
  };
  if (index["partialFilterExpression"].exists()) throw refuse("partial");
  if (!isPlainCollation(index["collation"])) throw refuse("collated");
  for (const char* option : {"sparse", "hidden"}) {
    if (index.flag(option)) throw refuse(option);
  }
  std::vector<Field> order;
  for (const auto& [path, kind] : index["key"].fields()) {
    if (!kind.isNumber()) throw refuse(printable(shortened(kind.toString())));
    if (path.ends_with("$**")) throw refuse("wildcard");
    order.emplace_back(path, kind < 0 ? -1 : 1);
  }
  return Value::objectOf(order);
}

}  // namespace

OwnedValue idIndex() { return object({{"v", 2}, {"key", object({{"_id", 1}})}, {"name", "_id_"}}); }

std::vector<OwnedValue> indexesOf(const CommandCall& call, const Namespace& space) {
  std::vector<OwnedValue> all = {idIndex()};
  call.catalog.changeIndexes(space,
                             [&](std::vector<OwnedValue>& own) { all.insert(all.end(), own.begin(), own.end()); });
  return all;
}

OwnedValue hintedOrder(const CommandCall& call, const Namespace& space, const Fields& fields, Value sort) {
  const Value hint = fields["hint"];
  if (!hint.isNull() && !hint.isObject() && !hint.isString()) fields.refuse("hint", "an index's name or key");
  if (hint.size() == 0 || !exists(space)) return sort;
  OwnedValue order;
  if (hint.size() == 1 && (hint["$natural"] == 1 || hint["$natural"] == -1)) {
    if (hint["$natural"] == -1) order = hint;
  } else {
    for (const OwnedValue& index : indexesOf(call, space)) {
      if (hint == index["name"] || hint == index["key"]) order = orderOfIndex({index, "an index"});
    }
    if (!order.exists()) {
      throw failure(Code::BadValue, concat("the hint ", printable(shortened(hint.toString())), " names no index of ",
                                           space.fullName(), ": remove it, or create the index first"));
    }
  }
  return sort.size() != 0 ? OwnedValue(sort) : order;
}

OwnedValue commands::listIndexes(const CommandCall& call) {
  const Namespace space = call.target();
  requireExisting(space);
  Cursors::Queue queue(call.cursors);
  for (const OwnedValue& index : indexesOf(call, space)) queue.add(index);
  return call.cursorReply(space.fullName(), std::move(queue));
}

OwnedValue commands::createIndexes(const CommandCall& call) {
  constexpr size_t kMostIndexes = 64;
  const Namespace space = call.target();
  for (const Value index : call.fields.list("indexes")) {
    const std::string why(constraintOf({index, "an index"}));
    if (!why.empty()) call.catalog.refuseConstraint(space, call.runtime, why);
  }
  std::vector<OwnedValue> wanted;
  for (const Value index : call.fields.list("indexes"))
    wanted.push_back(describedIndex({index, "an index"}, call.fields.flag("ignoreUnknownIndexOptions")));
  // Programs ask for their indexes as they start, and that changes no file.
  const bool created = !exists(space) && createIfMissing(call, space);
  size_t before = 1;
  size_t after = 1;
  call.catalog.changeIndexes(space, [&](std::vector<OwnedValue>& indexes) {
    before += indexes.size();
    for (const OwnedValue& index : wanted) {
      const auto taken = std::ranges::find_if(indexes, [&](Value other) { return other["name"] == index["name"]; });
      if (taken != indexes.end()) refuseOtherIndex(view(*taken), view(index));
      if (taken != indexes.end() || index["name"] == "_id_") continue;
      if (indexes.size() + 1 == kMostIndexes) throw failure(Code::BadValue, "a collection has at most 64 indexes");
      indexes.push_back(index);
    }
    after += indexes.size();
  });
  return object({{"numIndexesBefore", before},
                 {"numIndexesAfter", after},
                 {"createdCollectionAutomatically", created},
                 {"ok", 1.0}});
}

OwnedValue commands::dropIndexes(const CommandCall& call) {
  const Namespace space = call.target();
  const Value wanted = call.fields.required("index");
  requireExisting(space);
  const auto isWanted = [&](Value index) {
    return wanted == "*" || wanted == index["name"] || wanted == index["key"] ||
           (wanted.isArray() && std::ranges::count(wanted.elements(), index["name"]) != 0);
  };
  if (wanted != "*" && isWanted(view(idIndex()))) throw refusal(Code::InvalidOptions, "cannot drop the _id index");
  size_t before = 1;
  // One that the session does not know may be an earlier session's.
  call.catalog.changeIndexes(space, [&](std::vector<OwnedValue>& indexes) {
    before += indexes.size();
    std::erase_if(indexes, isWanted);
  });
  return object({{"nIndexesWas", before}, {"ok", 1.0}});
}

}  // namespace mapfold
