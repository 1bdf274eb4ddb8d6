// What a build with MAPFOLD_JAVASCRIPT off has in place of this folder.
#include "js/bind.hpp"
#include "js/functions.hpp"

namespace mapfold {
namespace {

Error absent() {
  return Error::usage(
      "this mapfold was built without JavaScript: use registered functors, or install SpiderMonkey (libmozjs-128-dev "
      "or libmozjs-102-dev) and build with -DMAPFOLD_JAVASCRIPT=ON");
}

}  // namespace

void js::bind(Functors& /*functors*/, const Runtime& /*runtime*/) { throw absent(); }

std::unique_ptr<js::Functions> js::prepareFunctions(Value /*texts*/, const Runtime& /*runtime*/, bool /*strict*/) {
  throw absent();
}

}  // namespace mapfold
