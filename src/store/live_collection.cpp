#include "store/live_collection.hpp"

#include <algorithm>
#include <exception>
#include <unordered_set>

#include "base/codes.hpp"
#include "store/collection_editor.hpp"
#include "store/collection_view.hpp"
#include "store/waiting_writes.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

/// An index takes about as long to build as this many scans.
constexpr int kScansBeforeIndex = 4;
/// Below this, a scan's own start costs more than the index.
constexpr uint64_t kWorthAScan = 1 << 20;
/// A shorter journal is never worth a rewrite with its syncs.
constexpr uint64_t kShortJournal = 4 << 20;

/// Picks the one document that an edit is for, from those that it is shown in order.
class Choice {
 public:
  explicit Choice(const LiveCollection::Edit& edit) : edit_(edit) {}

  /// False if no later one can be better.
  bool consider(Value candidate) {
    ++seen_;
    if (!edit_.matches(candidate)) return true;
    key_.clear();
    if (edit_.order) edit_.order(candidate, key_);
    if (!document.exists() || key_.view() < least_.view()) {
      least_.swap(key_);
      document = candidate;
      position = seen_ - 1;
    }
    return edit_.order != nullptr;
  }

  OwnedValue document;
  uint64_t position = 0;

 private:
  const LiveCollection::Edit& edit_;
  uint64_t seen_ = 0;
  Buffer key_;
  Buffer least_;
};

using IdSet = std::unordered_set<Value, IdHash>;

}  // namespace

/// Holds the folder's lock, with the view up to date. False if there is no such collection, or if to bring the
/// view up to date would be a write that is not allowed.
class LiveCollection::Lock {
 public:
  enum class Need { Content, FileOnly };

  Lock(LiveCollection& owner, const Interrupt& interrupt, Need need = Need::Content) : view_(owner.view_) {
    try {
      while (open(owner)) {
        using State = CollectionView::State;
        view_->lock(interrupt);
        if (owner.readOnly_ && hasWaitingWrites(view_->target())) {
          view_.reset();
          return;
        }
        const State state = need == Need::Content ? view_->refresh(interrupt)
                            : view_->isInPlace()  ? State::Current
                                                  : State::Replaced;
        if (state == State::Current) return;
        view_.reset();
        owner.scans_ = 0;
        if (state == State::Unsettled) const WriteTurn settling(owner.folder_, owner.name_, interrupt);
      }
    } catch (...) {
      view_.reset();
      throw;
    }
  }
  Lock(const Lock&) = delete;
  ~Lock() {
    if (view_ != nullptr) view_->unlock();
    if (std::uncaught_exceptions() > exceptions_ && !spared_) view_.reset();
  }

  explicit operator bool() const { return view_ != nullptr; }
  /// Runs the caller's code, whose failure does the view no harm.
  template <class Action>
  auto spare(const Action& action) {
    spared_ = true;
    auto result = action();
    spared_ = false;
    return result;
  }

 private:
  bool open(LiveCollection& owner) {
    if (view_ != nullptr && !view_->reopen()) view_.reset();
    while (view_ == nullptr) {
      const auto file = findCollection(owner.folder_, owner.name_);
      if (!file) return false;
      try {
        const auto known = std::move(owner.greatest_);
        view_ = std::make_unique<CollectionView>(*file, owner.allowance_,
                                                 known != nullptr ? std::optional(*known) : std::nullopt);
      } catch (const Error&) {
        if (findCollection(owner.folder_, owner.name_) == file) throw;  // or another writer has just dropped it
      }
    }
    return true;
  }

  std::unique_ptr<CollectionView>& view_;
  int exceptions_ = std::uncaught_exceptions();
  bool spared_ = false;
};

LiveCollection::LiveCollection(fs::path folder, std::string name, Allowance& allowance, bool readOnly)
    : folder_(std::move(folder)), name_(std::move(name)), allowance_(allowance), readOnly_(readOnly) {
  checkCollectionName(name_);
}

LiveCollection::~LiveCollection() = default;

bool LiveCollection::create(const Runtime& runtime) {
  if (findCollection(folder_, name_)) return false;
  const WriteTurn turn(folder_, name_, runtime.interrupt);
  if (!turn.exists()) CollectionWriter(turn, runtime.interrupt).commit();
  return !turn.exists();
}

std::vector<size_t> LiveCollection::insert(const Runtime& runtime, const Insertion& insertion) {
  keepJournalShort(runtime.interrupt);
  std::optional<FileStamp> withoutTheIds;
  if (!insertion.idsAreNew && insertion.scanFindsAny &&
      (view_ == nullptr || !(view_->isIndexed() || view_->allFollow(insertion.documents)))) {
    if (Lock(*this, runtime.interrupt) && view_->stamp().size > kWorthAScan && !view_->allFollow(insertion.documents) &&
        scans_++ < kScansBeforeIndex) {
      if (const FileStamp before = view_->stamp(); !insertion.scanFindsAny()) withoutTheIds = before;
    }
  }
  for (;; create(runtime)) {
    const Lock lock(*this, runtime.interrupt);
    if (!lock) continue;
    const bool appends = view_->canAppend(runtime);
    const bool areNew =
        insertion.idsAreNew || (appends && (withoutTheIds == view_->stamp() || view_->allFollow(insertion.documents)));
    if (!areNew || !appends) view_->index(runtime);

    std::vector<Value> accepted;
    std::vector<size_t> taken;
    IdSet earlier;
    for (size_t i = 0; i < insertion.documents.size() && (taken.empty() || !insertion.ordered); ++i) {
      const Value id = insertion.documents[i]["_id"];
      if ((!areNew && view_->find(id).exists()) || (!insertion.idsAreNew && !earlier.insert(id).second)) {
        taken.push_back(i);
      } else {
        accepted.push_back(insertion.documents[i]);
      }
    }
    if (accepted.empty()) return taken;
    beginWrite();
    if (appends) {
      view_->append(runtime, accepted);
    } else {
      Buffer lines;
      for (const Value document : accepted) view_->encode(runtime, Journal::Action::Insert, document, lines);
      view_->record(lines.view());
    }
    return taken;
  }
}

void LiveCollection::append(const Runtime& runtime, std::span<const Value> documents) {
  const auto duplicate = [this](Value id) {
    return failure(Code::DuplicateKey, concat(printable(name_), " would have the _id ",
                                              printable(shortened(id.toString())), " twice, so nothing was inserted"));
  };
  IdSet ids;
  std::vector<Value> named;
  for (const Value document : documents) {
    if (!document["_id"].exists()) continue;
    if (!ids.insert(document["_id"]).second) throw duplicate(document["_id"]);
    named.push_back(document);
  }
  create(runtime);
  if (const Lock lock(*this, runtime.interrupt); lock && view_->canAppend(runtime)) {
    if (!named.empty() && !view_->allFollow(named)) {
      view_->index(runtime);
      for (const Value document : named) {
        if (view_->find(document["_id"]).exists()) throw duplicate(document["_id"]);
      }
    }
    beginWrite();
    return view_->append(runtime, documents);
  }
  const WriteTurn turn(folder_, name_, runtime.interrupt);
  CollectionEditor editor(turn, runtime.interrupt, runtime.maxDocumentBytes());
  for (Value stored; (stored = editor.next()).exists();) {
    if (!ids.empty() && stored["_id"].exists() && ids.contains(stored["_id"])) throw duplicate(stored["_id"]);
  }
  for (const Value document : documents) editor.add(document);
  editor.commit();
}

void LiveCollection::edit(const Runtime& runtime, const Edit& edit) {
  keepJournalShort(runtime.interrupt);
  // A journal pays off only for the edits that follow it.
  const bool alone = !std::exchange(edited_, true);
  if (Lock lock(*this, runtime.interrupt); !lock || (!alone && editInJournal(runtime, lock, edit))) return;
  rewrite(runtime, edit);
}

bool LiveCollection::editInJournal(const Runtime& runtime, Lock& lock, const Edit& edit) {
  if (edit.many && edit.ids.empty()) return false;
  view_->index(runtime);
  if (!view_->hasProperIds()) return false;
  auto found = edit.ids.empty() ? std::nullopt : view_->findAll(edit.ids, runtime.spoolBytes());
  Buffer lines;
  const auto change = [&](Value old) {
    const std::optional<Value> changed = lock.spare([&] { return edit.change(old); });
    if (!changed) return;
    changed->exists() ? view_->encode(runtime, Journal::Action::Replace, *changed, lines)
                      : view_->encode(runtime, Journal::Action::Remove, old, lines);
  };
  if (edit.many) {
    if (!found) return false;
    for (const OwnedValue& document : *found) {
      if (lock.spare([&] { return edit.matches(document); })) change(document);
    }
  } else {
    Choice choice(edit);
    const auto consider = [&](Value document) { return lock.spare([&] { return choice.consider(document); }); };
    found ? void(std::ranges::find_if_not(*found, consider)) : view_->forEach(runtime, consider);
    if (!choice.document.exists()) return true;
    if (!choice.document["_id"].exists()) return false;
    change(choice.document);
  }
  if (lines.empty()) return true;
  beginWrite();
  view_->record(lines.view());
  return true;
}

void LiveCollection::rewrite(const Runtime& runtime, const Edit& edit) {
  const WriteTurn turn(folder_, name_, runtime.interrupt);
  if (!turn.exists()) return;
  Choice choice(edit);
  {
    const Content content(turn.file(), runtime.interrupt);
    DocumentWalk walk(content, content.start(), runtime.interrupt, runtime.maxDocumentBytes());
    for (Value document; (document = walk.next()).exists() && choice.consider(document);) {
    }
  }
  if (!choice.document.exists()) return;
  CollectionEditor editor(turn, runtime.interrupt, runtime.maxDocumentBytes());
  bool anyChanged = false;
  for (uint64_t position = 0; edit.many || position <= choice.position; ++position) {
    const Value document = editor.next();
    if (!document.exists()) break;
    if (position < choice.position || (position > choice.position && !edit.matches(document))) continue;
    const std::optional<Value> changed = edit.change(document);
    if (changed) changed->exists() ? editor.replace(*changed) : editor.remove();
    anyChanged = anyChanged || changed;
  }
  if (anyChanged) editor.commit();
}

std::optional<std::vector<OwnedValue>> LiveCollection::lookUp(const Runtime& runtime, std::span<const Value> ids) {
  try {
    const Lock lock(*this, runtime.interrupt);
    if (!lock) return std::nullopt;
    if (!view_->isIndexed() && view_->journalBytes() == 0 && scans_++ < kScansBeforeIndex) return std::nullopt;
    view_->index(runtime);
    if (!view_->hasProperIds()) return std::nullopt;
    return view_->findAll(ids, runtime.spoolBytes());
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Cancelled) throw;
    // The scan says what is wrong with the file, if it reads that far.
    scans_ = INT32_MIN;
    return std::nullopt;
  }
}

bool LiveCollection::drop(const Runtime& runtime) {
  const Lock lock(*this, runtime.interrupt, Lock::Need::FileOnly);
  if (!lock) return false;
  finishRename(folder_, name_);  // or a replaced file would count again
  view_->remove();
  view_.reset();
  return true;
}

void LiveCollection::keepJournalShort(const Interrupt& interrupt) {
  if (view_ != nullptr && view_->journalBytes() > std::max(view_->contentBytes(), kShortJournal)) settle(interrupt);
}

void LiveCollection::beginWrite() {
  settled_ = false;
  if (unsynced_.native() != view_->target().native()) unsynced_ = view_->target();
}

void LiveCollection::sync() {
  if (unsynced_.empty()) return;
  // If the journal is gone, whoever applied it has synced the new file.
  syncIfPresent(Journal::pathFor(unsynced_));
  syncIfPresent(unsynced_);
  unsynced_.clear();
}

void LiveCollection::settle(const Interrupt& interrupt) {
  if (settled_) return;
  sync();
  if (findCollection(folder_, name_)) const WriteTurn settling(folder_, name_, interrupt);
  if (view_ != nullptr && !view_->isInPlace()) view_.reset();
  settled_ = true;
}

void LiveCollection::rest() {
  if (view_ != nullptr && view_->greatest()) greatest_ = std::make_unique<GreatestId>(*view_->greatest());
  view_.reset();
}

void LiveCollection::closeFiles() {
  if (view_ != nullptr) view_->close();
}

uint64_t LiveCollection::bytesToSettle() const {
  return view_ != nullptr && view_->journalBytes() != 0 ? view_->contentBytes() + view_->journalBytes() : 0;
}

void appendDocuments(const Runtime& runtime, const fs::path& folder, const std::string& name,
                     std::span<const Value> documents) {
  struct Kept {
    Kept(const Runtime& first, fs::path file)
        : path(std::move(file)),
          allowance(first.memory / 8, first.tempDir),
          collection(path.parent_path(), path.filename(), allowance) {}

    fs::path path;
    Allowance allowance;
    LiveCollection collection;
  };
  // Or a loop of inserts would read the whole file for the `_id`s of each.
  thread_local std::unique_ptr<Kept> last;
  checkCollectionName(name);
  const fs::path place = fs::absolute(folder / name);
  std::unique_ptr<Kept> kept = std::move(last);
  if (kept == nullptr || kept->path != place) kept = std::make_unique<Kept>(runtime, place);
  try {
    kept->collection.append(runtime, documents);
  } catch (const Error&) {
    kept->collection.settle(runtime.interrupt);  // for the side file's sake
    throw;
  }
  kept->collection.settle(runtime.interrupt);
  kept->collection.closeFiles();
  last = std::move(kept);
}

bool dropCollection(const Runtime& runtime, const fs::path& folder, const std::string& name) {
  refuseChangeInArchive(folder, name);
  Allowance allowance(0, runtime.tempDir);
  return LiveCollection(folder, name, allowance).drop(runtime);
}

}  // namespace mapfold
