#include "server/message.hpp"

#include <isa-l/crc.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "server/limits.hpp"
#include "value/bson.hpp"
#include "value/values.hpp"

namespace mapfold::server {
namespace {

constexpr uint32_t kOpReply = 1;
constexpr uint32_t kOpQuery = 2004;
constexpr uint32_t kOpMsg = 2013;

constexpr uint32_t kChecksumPresent = 1;
constexpr uint32_t kMoreToCome = 2;
/// A receiver has to know each of these that is set. It may ignore the others.
constexpr uint32_t kRequiredFlags = 0xffff;

constexpr uint8_t kBodySection = 0;
constexpr uint8_t kSequenceSection = 1;

/// They steer a cluster or an API version, and change no answer of a single server. With the last, MongoDB's
/// tools ask that an empty timestamp be stored as it is, which it always is here.
constexpr auto kEnvelopeFields =
    std::to_array<std::string_view>({"$db", "lsid", "$clusterTime", "$readPreference", "$queryOptions", "apiVersion",
                                     "apiStrict", "apiDeprecationErrors", "bypassEmptyTsReplacement"});

[[noreturn]] void refuse(const std::string& cause) { throw refusal(Code::ProtocolError, cause); }

Value readDocument(ByteReader& in, BsonReader& reader) {
  try {
    return reader.read(in, kMaxMessageBytes);
  } catch (const Error& error) {
    throw refusal(Code::InvalidBson, concat("a document of the request cannot be read: ", error.what()));
  }
}

uint32_t addToCrc32c(uint32_t crc, const void* bytes, size_t size) {
  return ::crc32_iscsi(static_cast<unsigned char*>(const_cast<void*>(bytes)), static_cast<int>(size), crc);
}

std::string_view withoutChecksum(const Head& head, std::string_view body) {
  ByteReader in(body);
  const std::string_view sections = in.take(body.size() - sizeof(uint32_t));
  if (in.raw<uint32_t>() != ~addToCrc32c(addToCrc32c(~0U, &head, sizeof head), sections.data(), sections.size())) {
    refuse("the message's checksum is wrong");
  }
  return sections;
}

Field readSequence(ByteReader& in, BsonReader& reader, Arena& arena) {
  ByteReader section(in.take(in.raw<uint32_t>() - sizeof(uint32_t)));
  const std::string_view name = section.untilNul();
  if (!isUtf8(name)) refuse("the name of a document sequence is not UTF-8");
  std::vector<Value> documents;
  while (!section.atEnd()) documents.push_back(readDocument(section, reader));
  return {name, Value::arrayOf(arena.copyArray<Value>(documents))};
}

Request requestOf(std::string_view database, Value body, const std::vector<Field>& sequences, Arena& arena) {
  std::vector<Field> fields(body.fields().begin(), body.fields().end());
  std::erase_if(fields, [](const Field& field) { return std::ranges::count(kEnvelopeFields, field.name) != 0; });
  if (fields.empty()) throw Error::usage("the command is empty: its first field has to name it");
  fields.insert(fields.end(), sequences.begin(), sequences.end());
  if (dropRepeatedNames(fields) != fields.size()) refuse("a document sequence has the name of another field");
  return {database, Value::objectOf(arena.copyArray<Field>(fields))};
}

Request parseMsg(const Head& head, std::string_view bytes, Arena& arena) {
  if ((head.flags & kRequiredFlags & ~(kChecksumPresent | kMoreToCome)) != 0) refuse("the message has unknown flags");
  BsonReader reader(arena);
  Value body;
  std::vector<Field> sequences;
  for (ByteReader in((head.flags & kChecksumPresent) != 0 ? withoutChecksum(head, bytes) : bytes); !in.atEnd();) {
    const auto kind = in.raw<uint8_t>();
    if (kind == kSequenceSection) {
      sequences.push_back(readSequence(in, reader, arena));
    } else if (kind != kBodySection) {
      refuse(concat("the message has a section of the unknown kind ", int{kind}));
    } else if (body.exists()) {
      refuse("the message has two bodies");
    } else {
      body = readDocument(in, reader);
    }
  }
  if (!body.exists()) refuse("the message has no body");
  if (!body["$db"].isString()) throw Error::usage("the command lacks $db, the name of its database");
  return requestOf(body["$db"].asString(), body, sequences, arena);
}

Request parseQuery(std::string_view bytes, Arena& arena) {
  constexpr std::string_view kCommands = ".$cmd";
  ByteReader in(bytes);
  const std::string_view collection = in.untilNul();
  if (!collection.ends_with(kCommands) || !isUtf8(collection)) {
    refuse("OP_QUERY is only for commands: use a driver for MongoDB 3.6 or later");
  }
  in.take(2 * sizeof(uint32_t));  // how many to skip and to return
  BsonReader reader(arena);
  const Value query = readDocument(in, reader);
  return requestOf(collection.substr(0, collection.size() - kCommands.size()),
                   query["$query"].isObject() ? query["$query"] : query, {}, arena);
}

}  // namespace

void Head::check(bool authenticated) const {
  if (opcode != kOpMsg && opcode != kOpQuery) {
    refuse(concat("the opcode ", opcode, " is not served: use a driver for MongoDB 3.6 or later, without TLS"));
  }
  if (length <= sizeof(Head)) refuse(concat("a message cannot have ", length, " bytes"));
  if (length > kMaxMessageBytes) {
    refuse(concat("a message of ", length, " bytes is past the limit of ", kMaxMessageBytes >> 20,
                  " MiB: send fewer documents at a time"));
  }
  if (!authenticated && length > kSmallMessageBytes) {
    throw refusal(Code::Unauthorized,
                  concat("a message of more than ", kSmallMessageBytes >> 10,
                         " KiB requires authentication: connect with the URI that the server printed"));
  }
}

bool Head::wantsReply() const { return opcode != kOpMsg || (flags & kMoreToCome) == 0; }

Request parseRequest(const Head& head, std::string_view body, Arena& arena) {
  try {
    return head.opcode == kOpMsg ? parseMsg(head, body, arena) : parseQuery(body, arena);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Usage) throw;
    refuse("the message is cut short or damaged");
  }
}

Buffer frameReply(const Head& request, Value reply) {
  const bool legacy = request.opcode != kOpMsg;
  Buffer out;
  out.appendRaw(Head{.responseTo = request.requestId, .opcode = legacy ? kOpReply : kOpMsg});
  if (legacy) {
    out.appendRaw(std::to_array<uint32_t>({0, 0, 0, 1}));  // no cursor, starting from 0, one document
  } else {
    out.appendRaw(kBodySection);
  }
  appendBson(out, reply);
  if (out.size() > kMaxMessageBytes) {
    throw failure(Code::BsonObjectTooLarge, concat("the reply of ", out.size(), " bytes is past the limit of ",
                                                   kMaxMessageBytes >> 20, " MiB: ask for fewer fields"));
  }
  storeBytes(out.data(), static_cast<uint32_t>(out.size()));
  return out;
}

}  // namespace mapfold::server
