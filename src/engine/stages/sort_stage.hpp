#pragma once

#include "engine/stages/option_values.hpp"

namespace mapfold {

class SortOrder;

/// What documents are sorted by. Ties keep input order.
struct Ordering {
  struct Part {
    bool descending = false;
    /// With dots between its names, for messages.
    std::string path{};
    /// If not empty, the error for documents none of which has a value here.
    std::string ifNowhere{};
    /// If each part has a number or a text at its path, reached through objects, then `pick` need not be asked.
    Path usually{};
  };

  static Ordering of(const SortOrder& order, std::string label = "", bool ofResults = false);

  std::vector<Part> parts;
  PathSet paths = PathSet::all();
  /// Gives the document's value for each part. The stage adds the place to what it throws.
  std::function<void(Value document, Value* values)> pick{};
  /// These two are for the message of `OrderCheck`: the option or stage that sorts, and whether a job made the values.
  std::string label{};
  bool ofResults = false;
  /// Ties go by `_id` as a key, and not by input order.
  bool tiesById = false;
  /// If set, they stand in for `pick`.
  std::optional<OptionValues> expressions{};
  PathReporting reporting{};
};

/// If `limit` is not zero, no more documents will be read from it, so it keeps only those that may be among them.
/// `asLines`: it gives each document as its JSON text, which saves taking it apart again for the output.
std::unique_ptr<Source> sortStage(const Ordering& ordering, uint64_t limit, bool asLines, Opening opening);

}  // namespace mapfold
