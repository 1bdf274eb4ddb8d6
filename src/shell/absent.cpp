// What a build with MAPFOLD_JAVASCRIPT off has in place of this folder.
#include "mapfold/error.hpp"
#include "mapfold/script.hpp"

namespace mapfold {

int runScript(std::string_view /*source*/, const ScriptOptions& /*options*/) {
  throw Error::usage(
      "this mapfold was built without JavaScript: use command documents, or build with -DMAPFOLD_JAVASCRIPT=ON");
}

}  // namespace mapfold
