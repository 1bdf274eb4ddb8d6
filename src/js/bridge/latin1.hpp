#pragma once

#include <jsapi.h>

#include <string_view>

namespace mapfold::js {

/// Such text is the same in UTF-8 and in SpiderMonkey's strings of one byte a character.
inline bool isAscii(std::string_view text) {
  unsigned char all = 0;
  for (const char c : text) all |= static_cast<unsigned char>(c);
  return all < 0x80;
}

inline std::string_view latin1Of(JSLinearString* string, const JS::AutoCheckCannotGC& noGc) {
  return {reinterpret_cast<const char*>(JS::GetLatin1LinearStringChars(noGc, string)),
          JS::GetLinearStringLength(string)};
}

}  // namespace mapfold::js
