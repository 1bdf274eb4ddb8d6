#pragma once

#include <jsapi.h>

#include <string_view>

namespace mapfold::js {

/// Where it `isAscii`, that is its UTF-8 too.
inline std::string_view latin1Of(JSLinearString* string, const JS::AutoCheckCannotGC& noGc) {
  return {reinterpret_cast<const char*>(JS::GetLatin1LinearStringChars(noGc, string)),
          JS::GetLinearStringLength(string)};
}

}  // namespace mapfold::js
