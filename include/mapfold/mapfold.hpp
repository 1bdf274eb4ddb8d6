#pragma once

/// The whole library. A file that only defines functors needs just plugin.hpp, which compiles much faster.

#include "mapfold/arrow.hpp"
#include "mapfold/builders.hpp"
#include "mapfold/csv.hpp"
#include "mapfold/database.hpp"
#include "mapfold/join.hpp"
#include "mapfold/plugin_loader.hpp"
#include "mapfold/registry.hpp"
#include "mapfold/script.hpp"
#include "mapfold/session.hpp"
#include "mapfold/spark.hpp"
#include "mapfold/streaming.hpp"
#include "mapfold/sum.hpp"
#include "mapfold/task.hpp"
