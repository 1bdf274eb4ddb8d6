#include "base/process.hpp"

#include <doctest/doctest.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

using namespace mapfold;

namespace {

Launch shell(const std::string& script) { return {{"sh", "-c", script}}; }
void ignore(std::string_view /*bytes*/) {}

}  // namespace

TEST_CASE("a program's status and both outputs come back") {
  const Finished done = runToEnd({{"sh", "-c", "echo $WORD; pwd >&2; exit 3"}, {{"WORD", "a'b"}}, "/"});
  CHECK(done.output == "a'b\n");
  CHECK(done.errors == "/\n");
  CHECK(done.status.toString() == "exited with status 3");
  CHECK(runToEnd(shell("kill -9 $$")).status.signal == SIGKILL);
}

// qemu-user makes vfork a fork, so posix_spawn cannot learn that exec failed.
TEST_CASE("a missing program is named" * doctest::skip(std::getenv("MAPFOLD_UNDER_QEMU") != nullptr)) {
  CHECK_THROWS_WITH(runToEnd({{"no-such-program"}}), "cannot run no-such-program: No such file or directory");
}

TEST_CASE("full pipes do not deadlock") {
  const std::string input(4 << 20, 'x');
  size_t bytes = 0;
  const auto count = [&](std::string_view part) { bytes += part.size(); };
  Process process(shell("head -c 1000000 /dev/zero >&2; cat"), {count, count});
  CHECK(process.write(input));
  CHECK(process.finish().succeeded());
  CHECK(bytes == input.size() + 1000000);
}

TEST_CASE("writing to a child that has left raises no signal") {
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  Process process(shell("exit 0"), {ignore, ignore});
  CHECK_FALSE(process.write(std::string(4 << 20, 'x')));
  CHECK(process.finish().succeeded());
  std::signal(SIGPIPE, before);
}

TEST_CASE("a child does not inherit ignored signals") {
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  CHECK(runToEnd(shell("kill -PIPE $$")).status.signal == SIGPIPE);
  std::signal(SIGPIPE, before);
}

TEST_CASE("a failure does not wait for what the child left running") {
  CHECK(runToEnd(shell("sleep 1000 & exit 1")).status.code == 1);
}

TEST_CASE("a cancelled child is ended") {
  std::string id;
  {
    Process process(shell("echo $$; exec sleep 1000"), {[&](std::string_view bytes) { id += bytes; }, ignore,
                                                        [&] {
                                                          if (!id.empty()) throw Error("cancelled");
                                                        }});
    CHECK_THROWS_WITH(process.finish(), "cancelled");
  }
  CHECK(::kill(std::stoi(id), 0) != 0);
}
