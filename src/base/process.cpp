#include "base/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>

#include "base/text.hpp"

namespace mapfold {
namespace {

constexpr int kPollMillis = 100;
/// Four times the default, for fewer context switches.
constexpr int kPipeBytes = 256 << 10;

/// Gives the parent's end, which never blocks, and the child's.
std::pair<File, File> makePipe(bool toChild, const std::string& program) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw systemError("make a pipe for " + program);
  const int own = ends[toChild ? 1 : 0];
  ::fcntl(own, F_SETFL, O_NONBLOCK);
  return {File(own, "a pipe of " + program), File(ends[toChild ? 0 : 1], "")};
}

std::vector<std::string> environmentWith(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!variables.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : variables) entries.push_back(concat(name, '=', value));
  return entries;
}

std::vector<char*> pointersTo(const std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (size_t i = 0; i < texts.size(); ++i) pointers[i] = const_cast<char*>(texts[i].c_str());
  return pointers;
}

pid_t spawn(const Launch& launch, const std::array<File, 3>& streams) {
  const std::vector<std::string> environment = environmentWith(launch.variables);
  const std::vector<char*> variables = pointersTo(environment);
  const std::vector<char*> arguments = pointersTo(launch.arguments);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < 3; ++i) ::posix_spawn_file_actions_adddup2(&actions, streams[i].descriptor(), i);
  if (!launch.folder.empty()) ::posix_spawn_file_actions_addchdir_np(&actions, launch.folder.c_str());
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  pid_t id = 0;
  const int failure = ::posix_spawnp(&id, arguments[0], &actions, &attributes, arguments.data(), variables.data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  errno = failure;
  if (failure != 0) throw systemError("run " + launch.arguments[0]);
  return id;
}

/// The signal is held back on this thread and taken off again, because the program may not ignore it.
ssize_t writeWithoutSignal(int descriptor, std::string_view bytes) {
  sigset_t broken;
  sigset_t before;
  ::sigemptyset(&broken);
  ::sigaddset(&broken, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &broken, &before);
  const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
  const int failure = errno;
  const timespec noWait{};
  if (count != static_cast<ssize_t>(bytes.size())) ::sigtimedwait(&broken, nullptr, &noWait);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = failure;
  return count;
}

/// The child stays a zombie, so that its number cannot pass to another process group.
bool peekAtExit(pid_t id, siginfo_t& info) {
  return ::waitid(P_PID, static_cast<id_t>(id), &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace

std::string ExitStatus::toString() const {
  return signal == 0 ? concat("exited with status ", code)
                     : concat("was ended by signal ", signal, " (", ::strsignal(signal), ')');
}

Process::Process(const Launch& launch, Handlers handlers) : handlers_(std::move(handlers)), block_(kPipeBytes) {
  std::array<File, 3> streams;
  std::tie(input_, streams[0]) = makePipe(true, launch.arguments.at(0));
  std::tie(output_, streams[1]) = makePipe(false, launch.arguments[0]);
  std::tie(errors_, streams[2]) = makePipe(false, launch.arguments[0]);
  for (const File* pipe : {&input_, &output_}) ::fcntl(pipe->descriptor(), F_SETPIPE_SZ, kPipeBytes);
  id_ = spawn(launch, streams);
}

Process::~Process() {
  constexpr std::chrono::milliseconds kGrace{1000};  // to remove its temporary files
  siginfo_t info{};
  if (!peekAtExit(id_, info)) return;  // the program has reaped it
  ::kill(-id_, SIGTERM);
  const auto deadline = std::chrono::steady_clock::now() + kGrace;
  while (std::chrono::steady_clock::now() < deadline && peekAtExit(id_, info) && info.si_pid == 0) ::usleep(1000);
  ::kill(-id_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(id_, nullptr, 0));
}

bool Process::hasExited() {
  if (status_) return true;
  siginfo_t info{};
  if (!peekAtExit(id_, info)) throw systemError("wait for a child process (is SIGCHLD ignored?)");
  if (info.si_pid == 0) return false;
  status_ = info.si_code == CLD_EXITED ? ExitStatus{.code = info.si_status} : ExitStatus{.signal = info.si_status};
  return true;
}

bool Process::pump(std::string_view& pending, int timeoutMillis) {
  if (handlers_.whileWaiting) handlers_.whileWaiting();
  std::array<pollfd, 3> pipes = {{{pending.empty() ? -1 : input_.descriptor(), POLLOUT, 0},
                                  {output_.descriptor(), POLLIN, 0},
                                  {errors_.descriptor(), POLLIN, 0}}};
  const int ready = TEMP_FAILURE_RETRY(::poll(pipes.data(), pipes.size(), timeoutMillis));
  if (ready < 0) throw systemError("wait for a child process");
  if (pipes[0].revents != 0) {
    const ssize_t count = writeWithoutSignal(input_.descriptor(), pending);
    if (count >= 0) {
      pending.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EPIPE) {
      input_ = File();
    } else if (errno != EAGAIN && errno != EINTR) {
      throw systemError("write " + input_.name());
    }
  }
  const auto serve = [this](File& pipe, const std::function<void(std::string_view)>& handler) {
    const size_t count = pipe.read(block_.data(), block_.size());
    count != 0 ? handler({block_.data(), count}) : void(pipe = File());
  };
  if (pipes[1].revents != 0) serve(output_, handlers_.output);
  if (pipes[2].revents != 0) serve(errors_, handlers_.errors);
  return ready != 0;
}

bool Process::write(std::string_view bytes) {
  while (!bytes.empty() && input_.isOpen()) {
    if (!pump(bytes, kPollMillis) && hasFailed()) input_ = File();
  }
  return input_.isOpen();
}

ExitStatus Process::finish() {
  input_ = File();
  std::string_view nothing;
  // What a successful command has left running may still be writing its output.
  while (output_.isOpen() && !hasFailed()) pump(nothing, kPollMillis);
  for (int millis = 1; !hasExited(); millis = std::min(2 * millis, kPollMillis)) pump(nothing, millis);
  ::kill(-id_, SIGKILL);
  while (pump(nothing, 0)) {
  }
  return *status_;
}

Finished runToEnd(const Launch& launch, std::function<void()> whileWaiting) {
  Finished finished;
  Process process(launch, {[&](std::string_view bytes) { finished.output += bytes; },
                           [&](std::string_view bytes) { finished.errors += bytes; }, std::move(whileWaiting)});
  finished.status = process.finish();
  return finished;
}

}  // namespace mapfold
