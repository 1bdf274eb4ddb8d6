#include "server/login.hpp"

#include <string>
#include <utility>

#include "base/codes.hpp"
#include "base/text.hpp"

namespace mapfold::server {
namespace {

constexpr size_t kNonceBytes = 24;

/// The legacy shell sends base64 text.
std::string payloadOf(Value command) {
  const Value payload = command["payload"];
  if (payload.type() == Type::Binary) return std::string(payload.bytes());
  return payload.isString() ? fromBase64(payload.asString()).value_or("") : "";
}

OwnedValue saslReply(std::string_view payload, bool done) {
  return object(
      {{"conversationId", 1}, {"done", done}, {"payload", Value::fromBytes(Type::Binary, payload)}, {"ok", 1.0}});
}

}  // namespace

std::optional<std::string_view> Login::user() const {
  if (!proved_) return std::nullopt;
  return credential_->user;
}

OwnedValue Login::saslStart(Value command) {
  if (!credential_) {
    throw refusal(Code::AuthenticationFailed,
                  "Authentication failed. This socket has no users: connect without a name and password");
  }
  logout();
  if (command["mechanism"] != Value(kMechanism)) {
    throw refusal(Code::MechanismUnavailable,
                  concat("the only mechanism is ", kMechanism, ": drop authMechanism from the URI"));
  }
  exchange_.emplace(*credential_, payloadOf(command), toBase64(randomBytes(kNonceBytes)));
  endsEmpty_ = command["options"]["skipEmptyExchange"] != Value(true);
  return saslReply(exchange_->serverFirst(), false);
}

OwnedValue Login::saslContinue(Value command) {
  if (proved_ && std::exchange(endsEmpty_, false)) return saslReply("", true);
  // A nonce is good for one try.
  const std::optional<ScramExchange> exchange = std::exchange(exchange_, std::nullopt);
  if (!exchange) ScramExchange::fail();
  const std::string signature = exchange->serverFinal(payloadOf(command));
  proved_ = true;
  return saslReply(signature, !endsEmpty_);
}

void Login::logout() {
  exchange_.reset();
  proved_ = false;
}

}  // namespace mapfold::server
