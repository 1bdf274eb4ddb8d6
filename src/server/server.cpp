#include "server/server.hpp"

#include <algorithm>
#include <asio/basic_socket_acceptor.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <cctype>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "server/connection.hpp"
#include "server/limits.hpp"
#include "server/socket_file.hpp"

namespace mapfold::server {
namespace {

using namespace std::chrono_literals;
using Protocol = asio::generic::stream_protocol;

constexpr std::string_view kUser = "mapfold";
constexpr size_t kPasswordBytes = 16;
/// The C driver takes no other length.
constexpr size_t kSaltBytes = 28;

std::string percentEncoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const bool plain = std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '.' || c == '_';
    encoded += plain ? std::string(1, c) : c == '/' ? "%2F" : '%' + toHex({&c, 1});
  }
  return encoded;
}

std::string uriPath(const std::string& database) {
  if (database.empty() || database.find_first_of("/\\. \"$") != std::string::npos) {
    throw Error::usage(concat("drivers refuse the database name \"", database, "\": give one such as ",
                              option("SessionOptions::databaseName", "data")));
  }
  return percentEncoded(database);
}

class Server {
 public:
  Server(Session& session, const ServerOptions& options)
      : options_(options),
        identity_{.readOnly = options.session.readOnly,
                  .buildInfo = session.run("admin", view(object({{"buildInfo", 1}})))},
        shared_{session, Budget(options.session.execution)} {}

  void run() {
    const std::string path = options_.session.db.empty() ? "" : uriPath(shared_.session.databaseName());
    options_.ready(concat("mongodb://", options_.port ? listenOnPort() : listenOnSocketFile(), '/', path));
    accept();
    const std::jthread tidier([this](const std::stop_token& ended) { keepTidy(ended); });
    const std::stop_callback onStop(options_.session.execution.stop,
                                    [this] { asio::post(shared_.sockets, [this] { stop(); }); });
    try {
      shared_.sockets.run();
    } catch (...) {
      stop();
      shared_.sockets.run();
      throw;
    }
  }

 private:
  // These two give the part of the URI that lets a client in.
  std::string listenOnSocketFile() {
    const std::filesystem::path& path = socketFile_.emplace().path();
    acceptor_ = asio::local::stream_protocol::acceptor(shared_.sockets, path.native());
    std::filesystem::permissions(path, std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
    return percentEncoded(path.native());
  }

  std::string listenOnPort() {
    using asio::ip::tcp;
    tcp::acceptor onPort(shared_.sockets);
    try {
      onPort = tcp::acceptor(shared_.sockets, {asio::ip::address_v4::loopback(), *options_.port});
    } catch (const asio::system_error& error) {
      throw Error(concat("cannot listen on port ", *options_.port, ": ", error.code().message(), "; ",
                         option("port", "0"), " takes a free one"));
    }
    onPort.set_option(tcp::no_delay(true));  // connections inherit it
    const uint16_t port = onPort.local_endpoint().port();
    acceptor_ = std::move(onPort);
    const std::string password = toHex(randomBytes(kPasswordBytes));
    identity_.credential.emplace(std::string(kUser), password, randomBytes(kSaltBytes));
    return concat(kUser, ':', password, "@127.0.0.1:", port);
  }

  void accept() {
    acceptor_.async_accept([this](asio::error_code error, Connection::Socket socket) {
      if (!acceptor_.is_open()) return;
      if (error) return acceptLater(error);
      if (makeRoom()) {
        std::make_shared<Connection>(shared_, std::move(socket), Conversation(identity_, ++accepted_))->start();
      }
      accept();
    });
  }

  /// As when the process has no more descriptors. To try again at once would spin.
  void acceptLater(asio::error_code error) {
    warn(concat("cannot accept a connection: ", error.message(), "; close clients, or raise `ulimit -n`"));
    acceptTimer_.expires_after(100ms);
    acceptTimer_.async_wait([this](asio::error_code) {
      if (acceptor_.is_open()) accept();
    });
  }

  /// Those who lack the password cannot keep out those who have it.
  bool makeRoom() {
    if (shared_.connections.size() < kMaxConnections) return true;
    Connection* quietest = std::ranges::min(shared_.connections, {}, &Connection::strangerSince);
    if (quietest->strangerSince() == Connection::Clock::time_point::max()) {
      warn(concat("refused a connection past the limit of ", kMaxConnections,
                  ": close clients, or lower their maxPoolSize"));
      return false;
    }
    quietest->close();
    return true;
  }

  /// Seldom, so that clients cannot flood the terminal.
  void warn(const std::string& line) {
    if (Connection::Clock::now() < nextWarning_) return;
    nextWarning_ = Connection::Clock::now() + 1min;
    if (const auto& log = options_.session.execution.log) log("mapfold: " + line);
  }

  /// On a thread of its own, because it writes files, and should not wait for a job either.
  void keepTidy(const std::stop_token& ended) {
    std::mutex unshared;
    std::unique_lock lock(unshared);
    std::condition_variable_any timer;
    while (!timer.wait_for(lock, ended, 1s, [&] { return ended.stop_requested(); })) {
      try {
        shared_.session.tidy();
      } catch (const std::exception& error) {
        asio::post(shared_.sockets, [this, cause = std::string(error.what())] { warn(cause); });
      }
    }
  }

  void stop() {
    acceptor_.close();
    acceptTimer_.cancel();
    socketFile_.reset();
    while (!shared_.connections.empty()) (*shared_.connections.begin())->close();
  }

  const ServerOptions& options_;
  Identity identity_;
  std::optional<SocketFile> socketFile_;
  Shared shared_;
  asio::basic_socket_acceptor<Protocol> acceptor_{shared_.sockets};
  asio::steady_timer acceptTimer_{shared_.sockets};
  int64_t accepted_ = 0;
  Connection::Clock::time_point nextWarning_;
};

}  // namespace

void serve(const ServerOptions& options) {
  SessionOptions unstoppable = options.session;
  unstoppable.execution.stop = {};  // it has to settle after the stop
  unstoppable.mostDocumentBytes = kMaxObjectBytes;
  Session session(std::move(unstoppable));
  Server(session, options).run();
  session.settle();
}

}  // namespace mapfold::server
