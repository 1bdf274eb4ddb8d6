#pragma once

#include "engine/checks/path_subject.hpp"

/// The words for a slip: its likely cause, and a remedy in the dialect that the user wrote.
namespace mapfold {

/// Adds the paths of a document as an expression writes them, up to a modest number. An array of objects is there with
/// `[]` too, and a text that holds an object as `json(path)`.
void collectPaths(Value document, std::vector<std::string>& paths);

/// Goes on from "the path P is in none of the documents". `isTested`: the path is in a map's condition.
std::string adviceForMissingPath(const PathSubject& subject, const std::vector<std::string>& known, bool ofResults,
                                 bool isTested);

/// "text or numbers"
std::string typeNames(TypeSet types);

std::string explainWrongType(const PathSubject& subject, TypeSet seen);

}  // namespace mapfold
