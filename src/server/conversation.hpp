#pragma once

#include <cstdint>
#include <optional>

#include "server/login.hpp"
#include "server/message.hpp"

namespace mapfold::server {

/// What is the same for every connection.
struct Identity {
  /// None where no password is needed.
  std::optional<Credential> credential{};
  bool readOnly = true;
  /// The session's reply, made once: shells ask before they log in, and should wait for no job.
  OwnedValue buildInfo{};
};

/// All that one connection is told without reading a collection: the handshake, the login, and what drivers and shells
/// ask about a server. One thread at a time may use it.
class Conversation {
 public:
  Conversation(const Identity& identity, int64_t id) : identity_(identity), login_(identity.credential), id_(id) {}

  bool authenticated() const { return login_.authenticated(); }

  /// None for a command that the session should run, which only an authenticated client gets to. Throws to refuse.
  std::optional<OwnedValue> answer(const Request& request);

 private:
  OwnedValue hello(const Request& request);
  OwnedValue connectionStatus() const;

  const Identity& identity_;
  Login login_;
  int64_t id_;
};

}  // namespace mapfold::server
