#pragma once

#include <cstdint>
#include <string_view>

#include "base/arena.hpp"
#include "base/bytes.hpp"
#include "mapfold/value.hpp"

/// The framing of MongoDB's wire protocol: OP_MSG, and OP_QUERY for commands. After an error with the code
/// `ProtocolError`, the connection has to be closed.
namespace mapfold::server {

/// The start of every request, as it is on the wire.
struct Head {
  uint32_t length = 0;
  uint32_t requestId = 0;
  uint32_t responseTo = 0;
  uint32_t opcode = 0;
  uint32_t flags = 0;

  /// Throws unless the rest of the message is worth reading.
  void check(bool authenticated) const;
  size_t bodyBytes() const { return length - sizeof(Head); }
  bool wantsReply() const;
};

struct Request {
  std::string_view database;
  /// An object with at least one field. Each document sequence is an array in it. It lacks the fields that drivers add
  /// to every command, such as `$db` and `lsid`.
  Value command;

  std::string_view name() const { return command.fields().front().name; }
};

/// `body` is all that follows the head. The request points into it and into the arena.
Request parseRequest(const Head& head, std::string_view body, Arena& arena);

/// The whole message, in the form that the request had. Throws if it is larger than clients take.
Buffer frameReply(const Head& request, Value reply);

}  // namespace mapfold::server
