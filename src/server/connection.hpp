#pragma once

#include <array>
#include <asio/generic/stream_protocol.hpp>
#include <asio/io_context.hpp>
#include <asio/thread_pool.hpp>
#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>

#include "mapfold/session.hpp"
#include "server/budget.hpp"
#include "server/conversation.hpp"
#include "server/limits.hpp"
#include "server/parcel.hpp"

namespace mapfold::server {

class Connection;

/// What all connections have in common.
struct Shared {
  Session& session;
  Budget budget;
  std::set<Connection*> connections{};
  /// One thread runs it, and with it all sockets.
  asio::io_context sockets{1};
  asio::thread_pool workers{budget.jobsAtOnce()};
};

/// One client, with one request at a time. It lives as long as an operation on it is pending.
///
/// While a request is served, the head of the next one is being read. That is how a client is seen to leave.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  using Socket = asio::generic::stream_protocol::socket;
  using Clock = std::chrono::steady_clock;

  Connection(Shared& shared, Socket socket, Conversation conversation);
  Connection(const Connection&) = delete;
  ~Connection() { shared_.connections.erase(this); }

  void start() { readHead(); }
  /// Cancels the job too.
  void close();
  /// When a client that has not logged in was last heard. For any other, the end of time.
  Clock::time_point strangerSince() const;

 private:
  void readHead();
  void beginRequest();
  void readBody(size_t offset);
  void dispatch();
  bool respond(const Execution* job);
  void refuse(const Error& error);
  void refuseUnread(const Error& error);
  void send(size_t offset);
  void discardInput();

  Shared& shared_;
  Socket socket_;
  Conversation conversation_;
  std::stop_source stop_;
  Clock::time_point lastHeard_ = Clock::now();

  Head head_;
  Head nextHead_;
  /// The request, and then the reply.
  std::optional<Parcel> parcel_;
  Buffer body_;
  std::array<char, kSmallMessageBytes> window_;

  bool serving_ = false;
  bool onWorker_ = false;
  bool hasNextHead_ = false;
  /// What the client sends can no longer be cut into messages.
  bool broken_ = false;
};

}  // namespace mapfold::server
