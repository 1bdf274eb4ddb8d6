#pragma once

namespace mapfold {

/// Whose rules an operation follows, where mapfold's own calls and reducers differ from MongoDB's operators.
enum class Policy {
  Strict,  ///< A value of the wrong type is an error, and integers stay exact.
  Mongo,   ///< Such a value is passed over or ranked by its type. An int grows into a long, and a long into a double.
};

}  // namespace mapfold
