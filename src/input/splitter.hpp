#pragma once

#include <string_view>

#include "input/layout.hpp"

/// Finds where a text that more will follow can be cut, so that the part before holds only whole documents.
namespace mapfold {

struct Cut {
  size_t size = 0;  ///< Zero: there is no such place yet.
  Layout layout{};  ///< What is open at the cut.
  /// The part must close all that it opens, and is at fault if it does not.
  bool whole = false;
  /// The part holds a fault that ends the job, so nothing after it is needed.
  bool fatal = false;
};

Cut cutJson(std::string_view text, const Layout& start, bool skipBad);
Cut cutText(std::string_view text);
/// `documents` receives how many the part holds.
Cut cutBson(std::string_view bytes, size_t maxDocumentBytes, uint64_t& documents);

}  // namespace mapfold
