#pragma once

#include <memory>
#include <string>

#include "input/bytes/byte_stream.hpp"

namespace mapfold {

/// Throws a usage error for an encoding that iconv does not know.
void checkEncoding(const std::string& encoding);

/// Consumes a byte-order mark, and puts a converter to UTF-8 in front of `bytes` if the mark or else `encoding` calls
/// for one. False if neither does.
bool convertToUtf8(std::unique_ptr<Lookahead>& bytes, std::string encoding, const std::string& name);

}  // namespace mapfold
