#include "server/conversation.hpp"

#include <algorithm>
#include <cctype>
#include <chrono>
#include <vector>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "server/limits.hpp"

namespace mapfold::server {
namespace {

/// MongoDB 8.0's, whichever version the session answers as: current drivers refuse a server with 4.2's.
constexpr int kWireVersion = 25;
constexpr int kMaxWriteBatch = 100'000;
/// Drivers offer sessions only if the server names this. Nothing is kept for one.
constexpr int kSessionMinutes = 30;

bool isSpelling(std::string_view name, std::string_view lowerCase) {
  return std::ranges::equal(name, lowerCase, {}, [](unsigned char c) { return std::tolower(c); });
}

OwnedValue ok() { return object({{"ok", 1.0}}); }

Value now() {
  using namespace std::chrono;
  return Value::date(duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count());
}

OwnedValue parameters(Value command, Value release) {
  if (command["getParameter"] != Value("*") && !command["featureCompatibilityVersion"].exists()) {
    throw refusal(Code::InvalidOptions, "no option found to get: the only one is featureCompatibilityVersion");
  }
  const std::string version = concat(release[0].asInt(), '.', release[1].asInt());
  return object({{"featureCompatibilityVersion", object({{"version", version}})}, {"ok", 1.0}});
}

}  // namespace

std::optional<OwnedValue> Conversation::answer(const Request& request) {
  const std::string_view name = request.name();
  if (name == "hello" || isSpelling(name, "ismaster")) return hello(request);
  if (name == "ping" || name == "endSessions") return ok();
  if (isSpelling(name, "buildinfo")) return identity_.buildInfo;
  if (name == "whatsmyuri") return object({{"you", concat("localhost:", id_)}, {"ok", 1.0}});
  if (name == "connectionStatus") return connectionStatus();
  if (name == "saslStart") return login_.saslStart(request.command);
  if (name == "saslContinue") return login_.saslContinue(request.command);
  if (name == "logout") {
    login_.logout();
    return ok();
  }

  if (!authenticated()) {
    throw refusal(Code::Unauthorized, concat("Command ", shortened(name),
                                             " requires authentication: connect with the URI that the server printed"));
  }
  if (name == "getParameter") return parameters(request.command, identity_.buildInfo["versionArray"]);
  if (name == "getLog") return object({{"totalLinesWritten", 0}, {"log", array({})}, {"ok", 1.0}});
  if (name == "getCmdLineOpts") return object({{"argv", array({})}, {"parsed", object({})}, {"ok", 1.0}});
  if (name == "refreshSessions" || name == "killSessions") return ok();
  if (request.command["txnNumber"].exists()) {
    throw refusal(Code::IllegalOperation, "there are no transactions: run the commands outside one");
  }
  return std::nullopt;
}

OwnedValue Conversation::hello(const Request& request) {
  // With no topologyVersion, monitors poll. With no compression or speculativeAuthenticate, drivers do without.
  std::vector<Field> fields = {{request.name() == "hello" ? "isWritablePrimary" : "ismaster", true},
                               {"maxBsonObjectSize", kMaxObjectBytes},
                               {"maxMessageSizeBytes", kMaxMessageBytes},
                               {"maxWriteBatchSize", kMaxWriteBatch},
                               {"localTime", now()},
                               {"logicalSessionTimeoutMinutes", kSessionMinutes},
                               {"connectionId", id_},
                               {"minWireVersion", 0},
                               {"maxWireVersion", kWireVersion},
                               {"readOnly", identity_.readOnly}};
  const OwnedValue mechanisms = array({Login::kMechanism});
  if (request.command["saslSupportedMechs"].exists()) fields.emplace_back("saslSupportedMechs", mechanisms);
  if (request.command["helloOk"].exists()) fields.emplace_back("helloOk", true);
  fields.emplace_back("ok", 1.0);
  return Value::objectOf(fields);
}

OwnedValue Conversation::connectionStatus() const {
  const OwnedValue users = login_.user() ? array({object({{"user", *login_.user()}, {"db", "admin"}})}) : array({});
  return object(
      {{"authInfo", object({{"authenticatedUsers", users}, {"authenticatedUserRoles", array({})}})}, {"ok", 1.0}});
}

}  // namespace mapfold::server
