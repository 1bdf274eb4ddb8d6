// What a build with MAPFOLD_JAVASCRIPT off has in place of this folder.
#include "js/bind.hpp"
#include "mapfold/script.hpp"

namespace mapfold {
namespace {

Error absent() {
  return Error::usage(
      "this mapfold was built without JavaScript: use registered functors, or install libmozjs-102-dev and build with "
      "-DMAPFOLD_JAVASCRIPT=ON");
}

}  // namespace

void js::bind(Functors& /*functors*/, const Runtime& /*runtime*/) { throw absent(); }

int runScript(std::string_view /*source*/, const ScriptOptions& /*options*/) { throw absent(); }

}  // namespace mapfold
