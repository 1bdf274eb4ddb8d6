#pragma once

#include "engine/window/windowing.hpp"

namespace mapfold {

std::unique_ptr<Source> windowStage(const Windowing& windowing, Opening opening);

}  // namespace mapfold
