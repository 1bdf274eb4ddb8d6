#include "rerun/follow.hpp"

#include <algorithm>

#include "base/option_names.hpp"
#include "engine/exec/attempt.hpp"
#include "engine/exec/pass.hpp"
#include "engine/plan/lowering.hpp"
#include "engine/plan/optimizer.hpp"
#include "engine/plan/properties.hpp"
#include "engine/plan/split.hpp"
#include "rerun/followed_input.hpp"
#include "rerun/part_reader.hpp"
#include "rerun/saved_states.hpp"

namespace mapfold {
namespace {

using Sources = std::vector<FollowedFile*>;

/// The rounds of a followed job, in each of which it reads what is new.
class Follower {
 public:
  /// `paths` must outlive it.
  Follower(const Runtime& runtime, const CollectionData& input, const PathSet& paths, const Following& terms)
      : runtime_(runtime), terms_(terms), input_(runtime, input, terms.stop), reader_(runtime, input, paths) {}
  virtual ~Follower() = default;

  void run(bool isEager) {
    using Clock = FollowedInput::Clock;
    // However many files there are, looking at them in vain takes a fiftieth of the time at most.
    constexpr int kRest = 50;
    for (Clock::time_point next = Clock::now() + (input_.hasFiles() ? 0 : 1) * terms_.every; !isOver_;) {
      input_.wait(next, isEager);
      const Clock::time_point start = Clock::now();
      const Sources due = input_.look();
      const Clock::duration rest = due.empty() ? kRest * (Clock::now() - start) : Clock::duration();
      if (!due.empty()) readNew(due);
      if (input_.hasEnded()) break;
      if (Clock::now() < next) continue;
      show(false);
      next = Clock::now() + std::max<Clock::duration>(terms_.every, rest);
    }
    if (isOver_) return;
    facts_.judge();
    show(true);
  }

 protected:
  /// It has to change nothing if it throws.
  virtual void read(const Sources& sources) = 0;
  /// Call it when a column has changed its type. False: the sources are to be looked at again first.
  virtual bool takeNewType(const std::string& explanation) = 0;
  virtual void show(bool isEnd) = 0;

  OpenInput opener(FollowedFile& source) {
    return [this, &source](const PathSet&) { return reader_.open({input_.open(source)}, runtime_.threads); };
  }

  /// Runs `work` in an attempt that knows the columns.
  void withColumns(const Sources& sources, const std::function<void()>& work) {
    std::vector<InputFile> files;
    for (const FollowedFile* source : sources) files.push_back(source->input);
    runtime_.tables->attempt([&] {
      reader_.announce(files);
      runtime_.tables->commit();
      work();
    });
  }

  /// A later document may yet have what a check misses, so until the input ends a slip is only a note.
  bool isSound() {
    try {
      facts_.judge();
      hasNoted_ = false;
    } catch (const Error& slip) {
      if (!std::exchange(hasNoted_, true)) runtime_.log(concat("note: so far, ", slip.what()));
    }
    return !hasNoted_;
  }

  void deliver(const std::function<JobFacts(const Output&)>& produce) {
    isOver_ = !terms_.deliver(input_.listed(), produce) || isOver_;
  }

  const Runtime& runtime_;
  const Following& terms_;
  FollowedInput input_;
  JobFacts facts_;
  bool isOver_ = false;

 private:
  void readNew(Sources due) {
    try {
      while (!survey(due)) due = input_.look();
      read(due);
    } catch (const Error& error) {
      const auto hasGone = [this](FollowedFile* source) { return input_.dropIfGone(*source); };
      if (error.kind() != Error::Kind::Job || std::ranges::none_of(due, hasGone)) throw;
    }
  }

  bool survey(const Sources& sources) {
    const PartReader::Types before = reader_.types();
    for (FollowedFile* source : sources) {
      if (source->input.format == InputFormat::Csv)
        reader_.learn(reader_.survey({input_.open(*source)}, runtime_.threads));
    }
    const PartReader::Types after = reader_.types();
    const auto changed =
        std::ranges::find_if(before, [&](const auto& column) { return after.at(column.first) != column.second; });
    return changed == before.end() || takeNewType(reader_.explain(changed->first));
  }

  PartReader reader_;
  bool hasNoted_ = false;
};

/// For a plan that groups. Between rounds, its states wait in a temporary file.
class TotalsFollower final : public Follower {
 public:
  TotalsFollower(const Runtime& runtime, const CollectionData& input, const SplitPlan& split, const Following& terms)
      : Follower(runtime, input, split.part.scan.paths, terms), split_(split) {}

 private:
  /// Leaves room for a file's chunks of many years.
  static constexpr int kFileShift = 38;

  void restoreInto(Shuffle& shuffle) const {
    ShuffleWriter writer(shuffle, 1);
    readBlocks(states_, 0, statesBytes_, [&](std::string_view block) { restoreStates(block, writer); });
    writer.finish();
  }

  void read(const Sources& sources) override {
    JobFacts facts = facts_;
    File states = File::temporary(runtime_.tempDir);
    withColumns(sources, [&] {
      // Each file that is mapped into a shuffle keeps memory of its own there, so those are emptied one by one.
      const auto all = split_.newPartShuffle(runtime_, runtime_.groupBytes(4));
      restoreInto(*all);
      ShuffleWriter writer(*all, 1);
      for (FollowedFile* source : sources) {
        const auto shuffle = split_.newPartShuffle(runtime_, runtime_.groupBytes(2));
        facts.merge(split_.mapInto(*shuffle, opener(*source), (source->number << kFileShift) + source->at.chunks));
        saveStates(*shuffle, workers(), [&](std::string_view block) { restoreStates(block, writer); });
      }
      writer.finish();
      saveStates(*all, workers(), [&](std::string_view block) { states.write(block); });
    });
    for (FollowedFile* source : sources) input_.advance(*source);
    isNew_ = isNew_ || facts.read != facts_.read || facts.skipped.count != facts_.skipped.count;
    facts_ = std::move(facts);
    states_ = std::move(states);
    statesBytes_ = static_cast<uint64_t>(states_.status().st_size);
  }

  bool takeNewType(const std::string& explanation) override {
    if (!input_.rewind()) {
      throw Error::usage(
          concat("a column has changed its type, and not all of its earlier rows are still there. Start ",
                 "again, with its type in ", option("ReadOptions::types"), ". ", explanation));
    }
    facts_ = {};
    statesBytes_ = 0;
    return false;
  }

  void show(bool isEnd) override {
    if (!std::exchange(isNew_, false) && (hasShown_ || !isEnd)) return;
    hasShown_ = true;
    const bool judges = isSound();
    deliver([&](const Output& output) {
      JobFacts facts;
      attempt(runtime_, output, [&](const Output& guarded) {
        auto shuffle = split_.grouping->newShuffle(PlanRun(runtime_, runtime_.groupBytes(2)));
        const auto scripts = runtime_.enterWorker();
        restoreInto(*shuffle);
        facts = split_.finish(std::move(shuffle), facts_, guarded, judges);
      });
      return facts;
    });
  }

  size_t workers() const { return split_.grouping->functors().workerLimit(); }

  const SplitPlan& split_;
  File states_;
  uint64_t statesBytes_ = 0;
  bool isNew_ = false;
  bool hasShown_ = false;
};

/// For a plan that holds no documents. It may have a limit, which counts over all rounds.
class StreamFollower final : public Follower {
 public:
  /// `head` ends before the limit, and `tail` has the nodes after it.
  StreamFollower(const Runtime& runtime, const CollectionData& input, const Plan& head, uint64_t limit,
                 const Plan& tail, const Following& terms)
      : Follower(runtime, input, head.scan.paths, terms), head_(head), tail_(tail), left_(limit) {}

 private:
  void read(const Sources& sources) override {
    JobFacts facts = facts_;
    uint64_t left = left_;
    bool isFull = false;
    std::shared_ptr<const Spool> found;
    withColumns(sources, [&] {
      found = spooled(runtime_, "", [&](const Output& output) {
        for (auto source = sources.begin(); source != sources.end() && !isFull; ++source) {
          PlanRun run = runOf(head_, runtime_);
          run.judges = false;
          const uint64_t count = writeInOrder(run, *openPlan(head_, run, opener(**source)), output, left);
          facts.merge(run.facts);
          isFull = left != 0 && (left -= count) == 0;
        }
      });
    });
    for (auto source = sources.begin(); source != sources.end() && !isFull; ++source) input_.advance(**source);
    const bool hasSkipped = facts.skipped.count != facts_.skipped.count;
    facts_ = std::move(facts);
    left_ = left;
    isOver_ = isFull;
    if (found->size() != 0 || hasSkipped) deliver([&](const Output& output) { return write(found, output); });
    if (!isFull) isSound();
  }

  JobFacts write(std::shared_ptr<const Spool> found, const Output& output) {
    PlanRun run = runOf(tail_, runtime_);
    run.judges = false;
    const uint64_t count = writePlan(tail_, run, Spool::opener(std::move(found)), output);
    facts_.merge(run.facts);
    JobFacts facts = facts_;
    facts.output = count;
    return facts;
  }

  bool takeNewType(const std::string& explanation) override {
    runtime_.log("note: a column has another type from here on. " + explanation);
    return true;
  }
  void show(bool /*isEnd*/) override {}

  const Plan& head_;
  const Plan& tail_;
  uint64_t left_;
};

}  // namespace

bool followsTotals(const Plan& plan) { return std::ranges::any_of(plan.nodes, &Node::is<op::Group>); }

void follow(const Runtime& runtime, const Plan& plan, const CollectionData& input, const Following& terms) {
  if (followsTotals(plan)) {
    const SplitPlan split(plan, concat("with ", option("Options::follow")));
    return TotalsFollower(runtime, input, split, terms).run(false);
  }
  if (plan.carriesState)
    throw Error::usage(concat("a function that carries state cannot run with ", option("Options::follow")));
  Plan head = optimized(plan, Wanted());
  const auto slice = std::ranges::find_if(head.nodes, &Node::is<op::Slice>);
  for (const Node& node : head.nodes) {
    const bool isLimit = node.is<op::Slice>() && &node == &*slice && node.as<op::Slice>()->skip == 0;
    if (isLimit || (!holds(node) && !node.is<op::Slice>() && node.branches.empty())) continue;
    throw Error::usage(concat(node.label, " needs the whole input, so with ", option("Options::follow"),
                              " it can only come after a group"));
  }
  const uint64_t limit = slice != head.nodes.end() ? slice->as<op::Slice>()->limit : 0;
  Plan tail;
  if (limit != 0) tail.nodes.assign(slice + 1, head.nodes.end());
  head.nodes.erase(slice, head.nodes.end());
  StreamFollower(runtime, input, head, limit, tail, terms).run(true);
}

}  // namespace mapfold
