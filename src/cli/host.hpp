#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mapfold/database.hpp"

namespace mapfold::cli {

/// A program that runs commands in its own process, as the Python module does. It takes the place of the screen, and
/// may have inputs and functors that no file holds.
class Host {
 public:
  /// As `Database::open`.
  virtual Collection open(const Database& database, const std::vector<std::string>& inputs, ReadOptions read) = 0;
  virtual void addFunctors(Registry& registry) = 0;
  // Any worker may call these two.
  virtual void report(const Progress& progress) = 0;
  virtual void log(std::string_view line) = 0;
  // A command ends with one of these.
  virtual void take(const Response& response) = 0;
  virtual void takePlan(const std::string& plan) = 0;

 protected:
  ~Host() = default;
};

}  // namespace mapfold::cli
