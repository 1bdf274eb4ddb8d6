#pragma once

#include <optional>

#include "mapfold/value.hpp"
#include "server/scram.hpp"

namespace mapfold::server {

/// Who is on a connection: MongoDB's SASL commands around a SCRAM exchange.
class Login {
 public:
  static constexpr std::string_view kMechanism = "SCRAM-SHA-256";

  /// With no credential, the socket's permissions have let the client in already.
  explicit Login(const std::optional<Credential>& credential) : credential_(credential) {}

  bool authenticated() const { return !credential_ || proved_; }
  /// The user's name, if one has logged in.
  std::optional<std::string_view> user() const;

  OwnedValue saslStart(Value command);
  OwnedValue saslContinue(Value command);
  void logout();

 private:
  const std::optional<Credential>& credential_;
  std::optional<ScramExchange> exchange_;
  /// Older clients end with an empty message.
  bool endsEmpty_ = false;
  bool proved_ = false;
};

}  // namespace mapfold::server
