#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/bytes.hpp"
#include "engine/checks/path_subject.hpp"
#include "mapfold/error.hpp"
#include "query/eval/path_demand.hpp"

namespace mapfold {

/// What the documents at one point of a plan have shown of the paths that are read there. The findings of workers, and
/// of a cluster's tasks, add up, so a slip is judged over the whole job.
class Findings {
 public:
  using Subject = PathSubject;
  using Dialect = PathSubject::Dialect;

  /// `seen` has the types of the values at the path.
  void report(const Subject& subject, bool needed, bool found, TypeSet seen = 0);
  /// Learns names to suggest. Those of the lowest ticket are kept.
  void sample(Value document, uint64_t ticket);
  /// For one task of a job: places its tickets among those of the others.
  void startAt(uint64_t firstTicket) { knownTicket_ += knownTicket_ != UINT64_MAX ? firstTicket : 0; }
  void merge(const Findings& other);

  /// For a lenient job. It keeps only what tells whether a cluster's tasks agree.
  void forgetSlips();

  /// `inParts`: not every reducer has seen these findings.
  std::optional<Error> firstSlip(bool inParts = false, bool nothingEmitted = false) const;

  void save(Buffer& out) const;
  static Findings load(ByteReader& in);

  uint64_t documents = 0;
  /// The documents are a job's results.
  bool ofResults = false;
  /// Stands before an error about a path, if not empty.
  std::string title;

 private:
  struct Seen {
    bool needed = false;
    bool found = false;
    TypeSet types = 0;
  };

  std::map<Subject, Seen> paths_;
  std::vector<std::string> knownPaths_;
  uint64_t knownTicket_ = UINT64_MAX;
};

}  // namespace mapfold
