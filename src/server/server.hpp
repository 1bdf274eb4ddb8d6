#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "mapfold/session.hpp"

namespace mapfold::server {

struct ServerOptions {
  /// Its `execution` is for all connections together. Its stop token cancels all jobs, and makes `serve` return.
  SessionOptions session;
  /// On 127.0.0.1, with a random password. Zero: any free port. None: a Unix socket that only this user can open.
  std::optional<uint16_t> port;
  /// Gets the connection URI, once clients can connect. Nothing else ever holds the password.
  std::function<void(std::string_view uri)> ready;
};

/// Lets MongoDB's drivers run a session's commands.
void serve(const ServerOptions& options);

}  // namespace mapfold::server
