// Any bytes from a client without the password give replies or Errors, and never let it in.
#include "fuzz.hpp"
#include "server/conversation.hpp"

using namespace mapfold;
using namespace mapfold::server;

namespace {

/// A reply has the form of a request, so the parser can check what the writer made of the command.
void checkFraming(const Head& head, const Request& request) {
  const Buffer framed = frameReply({.opcode = 2013}, view(object({{"c", request.command}, {"$db", request.database}})));
  ByteReader in(framed.view());
  const auto again = in.raw<Head>();
  Arena arena;
  require(again.length == framed.size() && parseRequest(again, in.rest(), arena).command["c"] == request.command,
          concat("framing changes a request of the opcode ", head.opcode));
}

}  // namespace

void fuzz(std::string_view input) {
  static const Identity kIdentity{.credential = Credential("user", "pencil", "salt"), .buildInfo = object({})};
  Conversation conversation(kIdentity, 1);
  for (ByteReader in(input); in.rest().size() >= sizeof(Head);) {
    auto head = in.raw<Head>();
    // A length past the end means the rest, so that a mutation need not mend it.
    head.length = std::min<size_t>(head.length, sizeof(Head) + in.rest().size());
    try {
      head.check(conversation.authenticated());
      Arena arena;
      const Request request = parseRequest(head, in.take(head.bodyBytes()), arena);
      checkFraming(head, request);
      const std::optional<OwnedValue> reply = conversation.answer(request);
      require(reply.has_value(), "a command got past the login");
      frameReply(head, *reply);
    } catch (const Error&) {
    }
    require(!conversation.authenticated(), "a login succeeded");
  }
}
