// Any bytes, taken for an archive, give its members' content or an Error.
#include "fuzz.hpp"
#include "input/listing/open_input.hpp"
#include "support/reading.hpp"

using namespace mapfold;

void fuzz(std::string_view input) {
  const testing::MemoryFile file(input);
  const std::filesystem::path path = file.path();
  try {
    InputOpener opener({.memory = 1 << 20});
    const std::vector<InputFile> files = listInputFiles({&path, 1}, InputFormat::Auto, {});
    for (std::span rest(files); !rest.empty(); rest = rest.subspan(1)) {
      const std::filesystem::path member = rest[0].path;
      require(member.native().starts_with(path.native()) && member == member.lexically_normal(),
              "a member's path leads out of its archive");
      if (opener.open(rest).readStart(1 << 20).size() >= 1 << 20) return;
    }
  } catch (const Error& error) {
    require(error.kind() == Error::Kind::Job, error.what());
  }
}
