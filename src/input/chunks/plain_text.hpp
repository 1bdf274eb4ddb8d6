#pragma once

#include <string>
#include <string_view>

#include "base/option_names.hpp"
#include "base/text.hpp"

/// What lines of text and rows of CSV have in common.
namespace mapfold {

inline bool isPlainText(std::string_view bytes) { return isUtf8(bytes) && bytes.find('\0') == std::string_view::npos; }

/// For a line that is not.
inline std::string explainNotText(std::string_view line) {
  return concat(isUtf8(line) ? concat("a NUL byte: the line is damaged (see ", option("ReadOptions::skipBad"),
                                      "), or needs ", option("ReadOptions::encoding", "utf-16le"))
                             : "the text is not UTF-8: name its encoding, such as " +
                                   option("ReadOptions::encoding", "windows-1252"),
                ": ", printable(shortened(line)));
}

}  // namespace mapfold
