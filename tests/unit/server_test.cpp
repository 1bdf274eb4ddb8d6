#include <doctest/doctest.h>

#include <array>
#include <string>

#include "base/text.hpp"
#include "server/conversation.hpp"
#include "server/parcel.hpp"
#include "value/bson.hpp"

using namespace mapfold;
using namespace mapfold::server;

namespace {

std::string bson(std::string_view json) {
  Buffer out;
  appendBson(out, view(OwnedValue::parse(json)));
  return std::string(out.view());
}

std::string body(std::string_view json) { return '\0' + bson(json); }

std::string sequence(const std::string& name, const std::string& documents) {
  Buffer out;
  out.push(1);
  out.appendRaw(static_cast<uint32_t>(4 + name.size() + 1 + documents.size()));
  return concat(out.view(), name, '\0', documents);
}

/// The database and the command, or the error's code.
std::string parsed(const std::string& bytes, uint32_t flags = 0, uint32_t opcode = 2013) {
  const Head head{static_cast<uint32_t>(sizeof(Head) + bytes.size()), 7, 0, opcode, flags};
  try {
    head.check(true);
    Arena arena;
    const Request request = parseRequest(head, bytes, arena);
    return concat(request.database, ' ', request.command.toString());
  } catch (const Error& error) {
    return concat(error.code());
  }
}

// The conversation of RFC 7677, which MongoDB's specification repeats.
const std::string kClientFirst = "n,,n=user,r=rOprNGfwEbeRWgbNEkqO";
const std::string kServerNonce = "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
const std::string kClientFinal =
    "c=biws,r=rOprNGfwEbeRWgbNEkqO" + kServerNonce + ",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=";

Credential credentialOf(std::string_view password) {
  return {"user", password, *fromBase64("W22ZaJ0SNY7soEsUEjb6gQ==")};
}

int refusal(Conversation& conversation, const OwnedValue& command) {
  try {
    conversation.answer({"admin", command});
    return 0;
  } catch (const Error& error) {
    return error.code();
  }
}

}  // namespace

TEST_CASE("sections come in any order, and the envelope is taken off") {
  const std::string insert = body("{insert: 'c', $db: 'd', lsid: {id: 1}, $clusterTime: {}, apiVersion: '1'}");
  const std::string documents = sequence("documents", bson("{a: 1}") + bson("{a: 2}"));
  const std::string wanted = R"(d {"insert":"c","documents":[{"a":1},{"a":2}]})";
  CHECK(parsed(insert + documents) == wanted);
  CHECK(parsed(documents + insert, 1 << 20) == wanted);
  CHECK(parsed(insert + sequence("documents", "")) == R"(d {"insert":"c","documents":[]})");
}

TEST_CASE("what the specification forbids is a protocol error") {
  const std::string ping = body("{ping: 1, $db: 'd'}");
  for (const std::string& bytes : {ping + ping, sequence("a", ""), ping + sequence("a", "") + sequence("a", ""),
                                   ping + sequence("ping", ""), ping + '\2', ping + '\1', std::string()}) {
    CHECK(parsed(bytes) == "17");
  }
  CHECK(parsed(ping, 4) == "17");
  CHECK(parsed(ping, 0, 2002) == "17");
  CHECK(parsed(ping.substr(0, ping.size() - 1)) == "22");
  CHECK(parsed(body("{ping: 1}")) == "2");
  CHECK(parsed(body("{$db: 'd'}")) == "2");
}

TEST_CASE("a checksum is CRC-32C of all before it") {
  const std::string ping = body("{ping: 1, $db: 'd'}");
  Buffer message;
  message.appendRaw(Head{static_cast<uint32_t>(sizeof(Head) + ping.size() + 4), 7, 0, 2013, 1});
  message.append(ping);
  uint32_t crc = ~0U;
  for (const char byte : message.view()) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0x82f63b78);
  }
  message.appendRaw(~crc);
  std::string bytes(message.view().substr(sizeof(Head)));
  CHECK(parsed(bytes, 1) == R"(d {"ping":1})");
  bytes[11] ^= 2;
  CHECK(parsed(bytes, 1) == "17");
}

TEST_CASE("OP_QUERY carries commands only") {
  const std::string counts(1 + 8, '\0');
  CHECK(parsed("admin.$cmd" + counts + bson("{isMaster: 1}"), 4, 2004) == R"(admin {"isMaster":1})");
  CHECK(parsed("d.$cmd" + counts + bson("{$query: {ping: 1}, $readPreference: {}}"), 0, 2004) == R"(d {"ping":1})");
  CHECK(parsed("d.things" + counts + bson("{a: 1}"), 0, 2004) == "17");
}

TEST_CASE("SCRAM gives the published conversation, and takes no other") {
  const Credential credential = credentialOf("pencil");
  const ScramExchange exchange(credential, kClientFirst, kServerNonce);
  CHECK(exchange.serverFirst() == "r=rOprNGfwEbeRWgbNEkqO" + kServerNonce + ",s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096");
  CHECK(exchange.serverFinal(kClientFinal) == "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=");

  for (size_t at = 0; at + 1 < kClientFinal.size(); ++at) {
    std::string changed = kClientFinal;
    changed[at] ^= 0x20;
    CHECK_THROWS_AS(exchange.serverFinal(changed), Error);
    CHECK_THROWS_AS(exchange.serverFinal(kClientFinal.substr(0, at)), Error);
  }
  CHECK_THROWS_AS(ScramExchange(credentialOf("pen"), kClientFirst, kServerNonce).serverFinal(kClientFinal), Error);
  CHECK_THROWS_AS(ScramExchange(credential, kClientFirst, "other").serverFinal(kClientFinal), Error);
  for (const char* first : {"", "n,,n=root,r=a", "p=tls,,n=user,r=a", "n,a=root,n=user,r=a", "n,,m=x,n=user,r=a"}) {
    CHECK_THROWS_AS(ScramExchange(credential, first, kServerNonce), Error);
  }
}

TEST_CASE("no step of a login can be left out") {
  const Identity identity{.credential = credentialOf("pencil")};
  Conversation conversation(identity, 1);
  const auto next = [](const std::string& payload) {
    return object({{"saslContinue", 1}, {"payload", toBase64(payload)}});
  };
  for (const std::string& payload : {std::string(), kClientFinal}) {
    CHECK(refusal(conversation, next(payload)) == 18);
    CHECK(refusal(conversation,
                  object({{"saslStart", 1}, {"mechanism", "SCRAM-SHA-256"}, {"payload", toBase64(kClientFirst)}})) ==
          0);
    CHECK(refusal(conversation, object({{"find", "c"}})) == 13);
    CHECK(refusal(conversation, next(payload)) == 18);
    CHECK(refusal(conversation, next("")) == 18);
    CHECK(refusal(conversation, object({{"find", "c"}})) == 13);
  }
}

TEST_CASE("jobs, cursors and messages together stay within the budget") {
  for (const uint64_t memory : {uint64_t{32} << 20, uint64_t{300} << 20, uint64_t{64} << 30}) {
    Budget budget({.threads = 8, .memory = memory});
    const Budget::Share first(budget, {});
    const Budget::Share second(budget, {});
    CHECK(first.execution().threads == 8);
    CHECK(second.execution().threads == 4);
    uint64_t used = budget.jobsAtOnce() * first.execution().memory + memory / 8;
    while (budget.reserve(1 << 20)) used += 1 << 20;
    CHECK(used < memory);
  }
}

TEST_CASE("a parcel gives the same bytes from memory and from a file") {
  Budget budget({.memory = 2 << 20});
  std::string bytes;
  while (bytes.size() < 100'000) bytes += concat(bytes.size());
  std::array<char, 999> window{};
  {
    Parcel inMemory(budget, bytes.size());
    Parcel inFile(budget, bytes.size());
    for (Parcel* parcel : {&inMemory, &inFile}) {
      parcel->append(bytes.substr(0, 10));
      parcel->append(bytes.substr(10));
      CHECK((parcel->piece(0, window).data() == window.data()) == (parcel == &inFile));
      std::string sent;
      while (sent.size() < bytes.size()) sent += parcel->piece(sent.size(), window);
      CHECK(sent == bytes);
      CHECK((parcel->take().view() == bytes));
    }
  }
  CHECK(budget.reserve(bytes.size()));
}
