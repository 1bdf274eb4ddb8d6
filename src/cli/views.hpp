#pragma once

#include <string>

#include "cli/console.hpp"
#include "mapfold/database.hpp"

/// Results for the eye. Both read the collection twice: once to measure, once to draw.
namespace mapfold::cli {

/// On a terminal, cells and columns are cut to its width. Elsewhere nothing is cut.
void printTable(const Collection& rows, const FindOptions& options, const Screen& screen,
                const LineWriter& write = writeOut);

/// A bar for each `{_id, value}`. `by` is the path of the number inside `value`, if any.
void printChart(const Collection& rows, const FindOptions& options, const std::string& by, const Screen& screen);

}  // namespace mapfold::cli
