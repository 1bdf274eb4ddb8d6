#pragma once

namespace mapfold {

/// From now on, messages name options as the command line does: `--skip-bad`.
void nameOptionsAsFlags();
/// Or as Python does: `skip_bad`.
void nameOptionsAsKeywords();

}  // namespace mapfold
