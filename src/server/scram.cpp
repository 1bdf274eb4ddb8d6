#include "server/scram.hpp"

#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <nettle/pbkdf2.h>
#include <nettle/sha2.h>
#include <unistd.h>

#include <utility>

#include "base/codes.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace mapfold::server {
namespace {

/// The least that drivers accept. More would only protect a password that can be guessed.
constexpr unsigned kIterations = 4096;

const uint8_t* bytesOf(std::string_view text) { return reinterpret_cast<const uint8_t*>(text.data()); }

template <class Fill>
std::string digest(const Fill& fill) {
  std::string bytes(SHA256_DIGEST_SIZE, '\0');
  fill(reinterpret_cast<uint8_t*>(bytes.data()));
  return bytes;
}

std::string sha256(std::string_view text) {
  sha256_ctx state;
  sha256_init(&state);
  sha256_update(&state, text.size(), bytesOf(text));
  return digest([&](uint8_t* to) { sha256_digest(&state, SHA256_DIGEST_SIZE, to); });
}

std::string hmac(std::string_view key, std::string_view text) {
  hmac_sha256_ctx state;
  hmac_sha256_set_key(&state, key.size(), bytesOf(key));
  hmac_sha256_update(&state, text.size(), bytesOf(text));
  return digest([&](uint8_t* to) { hmac_sha256_digest(&state, SHA256_DIGEST_SIZE, to); });
}

}  // namespace

std::string randomBytes(size_t count) {
  std::string bytes(count, '\0');
  if (::getentropy(bytes.data(), count) != 0) throw systemError("get random bytes");
  return bytes;
}

Credential::Credential(std::string name, std::string_view password, std::string saltBytes)
    : user(std::move(name)), salt(std::move(saltBytes)) {
  const std::string salted = digest([&](uint8_t* to) {
    pbkdf2_hmac_sha256(password.size(), bytesOf(password), kIterations, salt.size(), bytesOf(salt), SHA256_DIGEST_SIZE,
                       to);
  });
  storedKey = sha256(hmac(salted, "Client Key"));
  serverKey = hmac(salted, "Server Key");
}

ScramExchange::ScramExchange(const Credential& credential, std::string_view clientFirst, std::string_view serverNonce)
    : credential_(&credential) {
  // Channel binding, the user to act as, the user, the nonce, and any extensions.
  const auto parts = split(clientFirst, ',');
  if (parts.size() < 4 || (parts[0] != "n" && parts[0] != "y") ||
      (!parts[1].empty() && parts[1] != "a=" + credential.user) || parts[2] != "n=" + credential.user ||
      !parts[3].starts_with("r=") || parts[3] == "r=") {
    fail();
  }
  const std::string header = concat(parts[0], ',', parts[1], ',');
  clientFirstBare_ = clientFirst.substr(header.size());
  serverFirst_ = concat(parts[3], serverNonce, ",s=", toBase64(credential.salt), ",i=", kIterations);
  clientFinalStart_ = concat("c=", toBase64(header), ',', parts[3], serverNonce, ',');
}

std::string ScramExchange::serverFinal(std::string_view clientFinal) const {
  constexpr std::string_view kProof = ",p=";
  const size_t proofAt = clientFinal.rfind(kProof);
  if (!clientFinal.starts_with(clientFinalStart_) || proofAt == std::string_view::npos) fail();
  std::string key = fromBase64(clientFinal.substr(proofAt + kProof.size())).value_or("");
  if (key.size() != SHA256_DIGEST_SIZE) fail();

  const std::string transcript = concat(clientFirstBare_, ',', serverFirst_, ',', clientFinal.substr(0, proofAt));
  memxor(key.data(), hmac(credential_->storedKey, transcript).data(), key.size());
  if (memeql_sec(sha256(key).data(), credential_->storedKey.data(), SHA256_DIGEST_SIZE) == 0) fail();
  return "v=" + toBase64(hmac(credential_->serverKey, transcript));
}

void ScramExchange::fail() {
  throw refusal(Code::AuthenticationFailed,
                "Authentication failed. Connect with the URI that the server printed: each start has a new password");
}

}  // namespace mapfold::server
