#include "input/listing/files.hpp"

#include <algorithm>
#include <set>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "input/listing/folder_rules.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

}  // namespace

std::vector<InputFile> listInputFiles(std::span<const fs::path> paths, InputFormat format,
                                      const std::function<void(std::string_view)>& note) {
  InputList list(format);
  for (const fs::path& path : paths) list.add(path);
  if (const std::string leftOut = list.describeLeftOut(); note && !leftOut.empty()) note(leftOut);
  return std::move(list).files();
}

fs::path inputFolderAround(std::span<const InputFile> inputs, const fs::path& folder) {
  std::error_code unknown;
  const fs::path target = fs::weakly_canonical(fs::absolute(folder), unknown);
  const auto leadsAway = [](const fs::path& step) { return step != "." && !step.empty() && !isEnteredFolder(step); };
  std::set<std::string_view> checked;
  for (const InputFile& input : inputs) {
    // Any folder between the input and its file may be a link.
    for (std::string_view above = input.name; !input.folder.empty() && above.size() > input.folder.size();) {
      above = above.substr(0, above.rfind('/'));
      if (!checked.insert(above).second) continue;
      const fs::path inside = target.lexically_relative(fs::canonical(concat(above, '/'), unknown));
      if (!inside.empty() && std::none_of(inside.begin(), inside.end(), leadsAway)) return input.folder;
    }
  }
  return {};
}

void refuseOutputAmongInputs(std::span<const InputFile> inputs, const fs::path& database, const std::string& name) {
  const fs::path folder = inputFolderAround(inputs, database);
  if (folder.empty()) return;
  throw Error::usage(
      concat("to store ", printable(name), " would write into the folder ", folder.string(),
             ", which this job reads, so that its next run would count the results too: choose another folder with ",
             option("Database::folder"), ", or name the input files"));
}

}  // namespace mapfold
