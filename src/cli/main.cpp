#include <new>

#include <malloc.h>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/help.hpp"
#include "cli/option_spelling.hpp"
#include "cli/session.hpp"
#include "cli/signals.hpp"

namespace mapfold::cli {

std::vector<Command (*)()> commandMakers() {
  return {runCommand,   findCommand,   aggregateCommand, commandCommand,  joinCommand,  scriptCommand,
          serveCommand, streamCommand, taskCommand,      functorsCommand, manualCommand};
}

}  // namespace mapfold::cli

int main(int argc, char** argv) {
  using namespace mapfold;
#ifdef M_MMAP_THRESHOLD
  // Left to itself, glibc moves ever larger blocks to its heaps, and what large documents freed there counts as in use.
  ::mallopt(M_MMAP_THRESHOLD, 2 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 4 << 20);
#endif
  nameOptionsAsFlags();
  const cli::SignalWatch signals;
  try {
    if (auto call = cli::parseCall({argv + 1, argv + argc})) {
      cli::Session session(std::move(call->flags), signals.token());
      call->run(session);
    }
    return 0;
  } catch (const cli::ClosedPipe&) {
    return 0;
  } catch (const cli::ExitStatus& exit) {
    return exit.status;
  } catch (const Error& error) {
    if (!signals.token().stop_requested()) cli::writeError(concat("mapfold: ", error.what()));
    return error.kind() == Error::Kind::Usage ? 2 : 1;
  } catch (const std::bad_alloc&) {
    cli::writeError("mapfold: out of memory: give a lower --memory, so that the job spills to disk sooner");
  } catch (const std::exception& error) {
    cli::writeError(concat("mapfold: ", error.what()));
  }
  return 1;
}
