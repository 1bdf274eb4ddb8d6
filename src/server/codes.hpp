#pragma once

/// MongoDB's numbers for the errors of a connection.
namespace mapfold::server {

inline constexpr int kUnauthorized = 13;
inline constexpr int kProtocolError = 17;
inline constexpr int kAuthenticationFailed = 18;
inline constexpr int kIllegalOperation = 20;
inline constexpr int kInvalidBson = 22;
inline constexpr int kInvalidOptions = 72;
inline constexpr int kMechanismUnavailable = 334;
inline constexpr int kObjectTooLarge = 10334;

}  // namespace mapfold::server
