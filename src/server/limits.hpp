#pragma once

#include <cstddef>

namespace mapfold::server {

/// MongoDB's own limit, which drivers check before they send.
inline constexpr size_t kMaxObjectBytes = 16 << 20;
/// The largest object and its command. Drivers split their writes by it, and a worker holds one such message.
inline constexpr size_t kMaxMessageBytes = 17 << 20;
/// Ample for a handshake. It is all that a client without the password can make the server hold.
inline constexpr size_t kSmallMessageBytes = 16 << 10;
inline constexpr size_t kMaxConnections = 500;

}  // namespace mapfold::server
