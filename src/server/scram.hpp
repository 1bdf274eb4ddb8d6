#pragma once

#include <string>
#include <string_view>

/// The server's side of SCRAM-SHA-256 (RFC 5802 and RFC 7677), without channel binding, as in MongoDB.
namespace mapfold::server {

/// From the kernel's generator for secrets. At most 256.
std::string randomBytes(size_t count);

/// What checks a password, and does not hold it.
struct Credential {
  /// The password must be ASCII, which SASLprep leaves as it is.
  Credential(std::string name, std::string_view password, std::string saltBytes);

  std::string user;
  std::string salt;
  std::string storedKey;
  std::string serverKey;
};

/// One attempt to log in. Every failure is the same error, so that it tells nothing.
class ScramExchange {
 public:
  /// `serverNonce` is random, printable and without commas. The credential must outlive the exchange.
  ScramExchange(const Credential& credential, std::string_view clientFirst, std::string_view serverNonce);

  const std::string& serverFirst() const { return serverFirst_; }
  /// The server's signature, if the client has proved that it knows the password.
  std::string serverFinal(std::string_view clientFinal) const;

  [[noreturn]] static void fail();

 private:
  const Credential* credential_;
  std::string clientFirstBare_;
  std::string serverFirst_;
  /// How the client's last message has to start: with its first header, and the nonce.
  std::string clientFinalStart_;
};

}  // namespace mapfold::server
