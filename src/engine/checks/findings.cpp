#include "engine/checks/findings.hpp"

#include <bit>

#include "base/codes.hpp"
#include "base/option_names.hpp"
#include "engine/checks/path_advice.hpp"

namespace mapfold {

void Findings::report(const Subject& subject, bool needed, bool found, TypeSet seen) {
  Seen& known = paths_[subject];
  known = {known.needed || needed, known.found || found, known.types | seen};
}

void Findings::sample(Value document, uint64_t ticket) {
  if (ticket > knownTicket_) return;
  knownTicket_ = ticket;
  collectPaths(document, knownPaths_);
}

void Findings::merge(const Findings& other) {
  documents += other.documents;
  if (title.empty()) title = other.title;
  ofResults = ofResults || other.ofResults;
  for (const auto& [subject, seen] : other.paths_) report(subject, seen.needed, seen.found, seen.types);
  if (other.knownTicket_ >= knownTicket_) return;
  knownPaths_ = other.knownPaths_;
  knownTicket_ = other.knownTicket_;
}

void Findings::forgetSlips() {
  std::erase_if(paths_, [](const auto& path) { return path.first.dialect <= Dialect::Field; });
}

std::optional<Error> Findings::firstSlip(bool inParts, bool nothingEmitted) const {
  if (documents == 0) return std::nullopt;
  const char* noun = ofResults ? "result" : "document";
  const auto isField = [](const Subject& subject) { return subject.dialect >= Dialect::Field; };
  const auto stepOf = [](const Subject& subject) {
    return subject.step == 0 ? "" : concat("step ", subject.step, ": ");
  };
  for (const auto& [subject, seen] : paths_) {
    // JavaScript may well test for a path that is not there, unless that is why the job has no answer.
    const bool isCause = nothingEmitted && subject.dialect == Dialect::JavaScript;
    if (!(seen.needed || isCause) || seen.found || isField(subject)) continue;
    return Error(concat(
        stepOf(subject), title, title.empty() ? "" : ": ", "the path ", printable(subject.path),
        subject.optionName.empty() ? "" : " of " + option(subject.optionName),
        documents == 1 ? concat(" is not in the one ", noun) : concat(" is in none of the ", documents, ' ', noun, 's'),
        printable(adviceForMissingPath(subject, knownPaths_, ofResults, !seen.needed))));
  }
  for (const auto& [subject, seen] : paths_) {
    if (subject.wanted != 0 && seen.types != 0 && (subject.wanted & seen.types) == 0) {
      return typeError(stepOf(subject) + printable(explainWrongType(subject, seen.types)));
    }
    const bool hidesVersions = subject.dialect == Dialect::Fractions && seen.needed && !seen.found;
    if ((subject.dialect == Dialect::Column || hidesVersions) && std::popcount(seen.types) > 1) {
      return Error(concat("the map tasks did not all read the column ", printable(subject.path),
                          " as a whole run would, as each saw only its own cells: give them ",
                          option("ReadOptions::types"), " and ", option("ReadOptions::decimal"),
                          ", or the output of `task columns` as ", option("evidence")));
    }
    if (subject.dialect == Dialect::Field && seen.needed && !seen.found) {
      return Error(concat("reduce has the field ", subject.path,
                          ", which no emitted value has: use the same names in map and reduce"));
    }
    if (subject.dialect == Dialect::CountedField && seen.needed && seen.found && inParts) {
      return Error(concat("only some emitted values have the field ", subject.path,
                          ", which not every reduce task can know: write count(", subject.path, ") to count those"));
    }
  }
  return std::nullopt;
}

void Findings::save(Buffer& out) const {
  for (const uint64_t number : {documents, knownTicket_, paths_.size(), knownPaths_.size()}) out.appendVarint(number);
  for (const auto& [subject, seen] : paths_) {
    out.appendSized(subject.optionName);
    out.appendRaw(subject.dialect);
    out.appendSized(subject.path);
    out.appendRaw(subject.wanted);
    out.appendRaw(subject.step);
    out.push(static_cast<char>((seen.needed ? 1 : 0) | (seen.found ? 2 : 0)));
    out.appendRaw(seen.types);
  }
  for (const std::string& path : knownPaths_) out.appendSized(path);
}

Findings Findings::load(ByteReader& in) {
  Findings findings;
  findings.documents = in.varint();
  findings.knownTicket_ = in.varint();
  uint64_t paths = in.varint();
  uint64_t known = in.varint();
  for (; paths > 0; --paths) {
    const Subject subject{std::string(in.sized()), in.raw<Dialect>(), std::string(in.sized()), in.raw<TypeSet>(),
                          in.raw<unsigned>()};
    const auto flags = in.raw<uint8_t>();
    findings.report(subject, (flags & 1) != 0, (flags & 2) != 0, in.raw<TypeSet>());
  }
  for (; known > 0; --known) findings.knownPaths_.emplace_back(in.sized());
  return findings;
}

}  // namespace mapfold
