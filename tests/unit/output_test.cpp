#include "engine/exec/output.hpp"

#include <doctest/doctest.h>

#include <future>

namespace mapfold {
namespace {

/// Two workers write the numbers below `kTasks`, one in each task. The first task ends only once the last has begun.
struct HeldUpOutput {
  static constexpr uint64_t kTasks = 10;

  void run() {
    const Runtime runtime({});
    OrderedOutput output(runtime, {Output::Encoding::JsonLines, [this](std::string_view bytes, uint64_t /*documents*/) {
                                     if (bytes == refused) throw Error("the disk is full");
                                     text += bytes;
                                   }});
    output.run(2, [this](OrderedOutput::Writer& writer) {
      for (uint64_t ticket = 0; (ticket = tickets++) < kTasks;) {
        if (!writer.runTask(ticket, [&] { produce(writer, ticket); })) return;
      }
    });
  }

  void produce(OrderedOutput::Writer& writer, uint64_t ticket) {
    if (ticket == kTasks - 1) lastHasBegun.set_value();
    if (ticket == 0)
      wasOvertaken = lastHasBegun.get_future().wait_for(std::chrono::seconds(20)) == std::future_status::ready;
    if (ticket == failing) throw Error("the task fails");
    const Field row{"", Value(ticket)};
    writer.take({&RowLayout::whole(), &row, &ticket, nullptr, Batch::firstRows(1)});
  }

  uint64_t failing = kTasks;
  std::string refused;
  std::string text;
  bool wasOvertaken = false;
  std::atomic<uint64_t> tickets = 0;
  std::promise<void> lastHasBegun;
};

TEST_CASE("output: a slow task holds up no other, and comes out as in a serial run") {
  HeldUpOutput output;
  SUBCASE("with no failure") {
    output.run();
    CHECK(output.text == "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n");
  }
  SUBCASE("if it fails") {
    output.failing = 0;
    CHECK_THROWS_WITH(output.run(), "the task fails");
    CHECK(output.text.empty());
  }
  SUBCASE("if what another has left cannot be written") {
    output.refused = "3\n";
    CHECK_THROWS_WITH(output.run(), "the disk is full");
    CHECK(output.text == "0\n1\n2\n");
  }
  CHECK(output.wasOvertaken);
}

}  // namespace
}  // namespace mapfold
