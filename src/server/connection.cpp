#include "server/connection.hpp"

#include <algorithm>
#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <asio/read.hpp>
#include <exception>
#include <utility>

#include "base/codes.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace mapfold::server {
namespace {

/// A client that asked for no reply will never hear of it, so the server's user does.
void logFailure(Value reply, const Execution& job) {
  const Value cause = reply["errmsg"].exists() ? reply["errmsg"] : reply["writeErrors"][0]["errmsg"];
  if (cause.isString() && job.log) job.log(concat("mapfold: an unacknowledged write failed: ", cause.asString()));
}

}  // namespace

Connection::Connection(Shared& shared, Socket socket, Conversation conversation)
    : shared_(shared), socket_(std::move(socket)), conversation_(std::move(conversation)) {
  shared_.connections.insert(this);
}

void Connection::close() {
  stop_.request_stop();
  shared_.connections.erase(this);
  asio::error_code closedAlready;
  socket_.close(closedAlready);
}

Connection::Clock::time_point Connection::strangerSince() const {
  return onWorker_ || conversation_.authenticated() ? Clock::time_point::max() : lastHeard_;
}

void Connection::readHead() {
  asio::async_read(socket_, asio::buffer(&nextHead_, sizeof nextHead_),
                   [this, self = shared_from_this()](asio::error_code error, size_t) {
                     if (error) {
                       // A client may well leave after a write that needs no reply.
                       if (head_.wantsReply()) close();
                       return;
                     }
                     hasNextHead_ = true;
                     if (!serving_) beginRequest();
                   });
}

void Connection::beginRequest() {
  hasNextHead_ = false;
  if (broken_) return discardInput();
  serving_ = true;
  head_ = nextHead_;
  lastHeard_ = Clock::now();
  try {
    head_.check(conversation_.authenticated());
    parcel_.emplace(shared_.budget, head_.bodyBytes());
  } catch (const Error& error) {
    return refuseUnread(error);
  }
  readBody(0);
}

void Connection::readBody(size_t offset) {
  if (offset == parcel_->size()) {
    readHead();
    return dispatch();
  }
  socket_.async_read_some(asio::buffer(window_, parcel_->size() - offset),
                          [this, self = shared_from_this(), offset](asio::error_code error, size_t count) {
                            if (error) return close();
                            try {
                              parcel_->append({window_.data(), count});
                            } catch (const Error& full) {
                              return refuseUnread(full);
                            }
                            readBody(offset + count);
                          });
}

void Connection::dispatch() {
  // Heartbeats and logins wait for no job.
  if (head_.length <= kSmallMessageBytes && respond(nullptr)) return send(0);
  onWorker_ = true;
  asio::post(shared_.workers,
             [this, self = shared_from_this(), work = asio::make_work_guard(shared_.sockets)]() mutable {
               respond(&Budget::Share(shared_.budget, stop_.get_token()).execution());
               // Moved, so that only the sockets' thread ever destroys a connection.
               asio::post(shared_.sockets, [this, kept = std::move(self)] {
                 onWorker_ = false;
                 send(0);
               });
             });
}

/// Puts the reply in place of the request. False if that takes a job, and there is none.
bool Connection::respond(const Execution* job) {
  try {
    if (job != nullptr) Interrupt(*job).check();
    if (body_.empty()) body_ = parcel_->take();
    Arena arena;
    const Request request = parseRequest(head_, body_.view(), arena);
    std::optional<OwnedValue> reply = conversation_.answer(request);
    if (!reply) {
      if (job == nullptr) return false;
      reply = shared_.session.run(request.database, request.command, *job);
      if (!head_.wantsReply()) logFailure(*reply, *job);
    }
    parcel_.emplace(shared_.budget, frameReply(head_, *reply));
  } catch (const Error& error) {
    refuse(error);
  } catch (const std::exception& error) {
    refuse(Error(error.what()));
  }
  body_ = Buffer();
  return true;
}

void Connection::refuse(const Error& error) {
  broken_ |= hasCode(error, Code::ProtocolError);
  // Short enough to need no file, which may be what has failed.
  const Error told(printable(shortened(error.what(), kSmallMessageBytes / 8)), error.kind(), error.code());
  parcel_.emplace(shared_.budget, frameReply(head_, view(errorReply(told))));
}

void Connection::refuseUnread(const Error& error) {
  broken_ = true;
  refuse(error);
  readHead();
  send(0);
}

void Connection::send(size_t offset) {
  if (!head_.wantsReply() || offset == parcel_->size()) {
    parcel_.reset();
    serving_ = false;
    if (asio::error_code gone; broken_) socket_.shutdown(Socket::shutdown_send, gone);
    if (hasNextHead_) beginRequest();
    return;
  }
  std::string_view piece;
  try {
    piece = parcel_->piece(offset, window_);
  } catch (const Error&) {
    return close();  // half a reply is out, so nothing else can be said
  }
  socket_.async_write_some(asio::buffer(piece),
                           [this, self = shared_from_this(), offset](asio::error_code error, size_t count) {
                             error ? close() : send(offset + count);
                           });
}

/// To close now would fail a client that is still writing, before it has read why it was refused.
void Connection::discardInput() {
  socket_.async_read_some(asio::buffer(window_), [this, self = shared_from_this()](asio::error_code error, size_t) {
    if (!error) discardInput();
  });
}

}  // namespace mapfold::server
