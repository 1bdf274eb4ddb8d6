#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "engine/exec/spool.hpp"
#include "engine/plan/plan.hpp"
#include "input/listing/files.hpp"

/// The ways to change a collection. Each is atomic, and returns how many documents the collection then has.
namespace mapfold {

struct CollectionName {
  std::filesystem::path folder;
  std::string name;
};

/// Throws for a document that is larger as BSON, which a server's client could not read. Zero is no limit.
Value withinLimit(Value document, size_t mostBytes);

/// Refuses to replace documents other than `{_id, value}`.
class ReplaceGuard {
 public:
  ReplaceGuard(const Runtime& runtime, std::string remedy) : runtime_(runtime), remedy_(std::move(remedy)) {}

  /// Reads the file again only if it has changed since the last call.
  void check(const std::filesystem::path& file);

 private:
  const Runtime& runtime_;
  std::string remedy_;
  struct stat checked_ {};
};

/// `guard` may be null.
uint64_t replaceCollection(const Runtime& runtime, const CollectionName& target, const Spool& results,
                           ReplaceGuard* guard);

/// The value for a key that is both stored and new.
using Resume = std::function<OwnedValue(Value key, Value stored, Value fresh)>;

/// `results` must be in the order of `_id`, and the collection will be. With no `resume`, a result replaces the stored
/// document. All other documents keep their bytes.
uint64_t mergeIntoCollection(const Runtime& runtime, const CollectionName& target, const Spool& results,
                             const Resume& resume);

/// Documents with no `_id` come first.
Plan sortingById();

}  // namespace mapfold
