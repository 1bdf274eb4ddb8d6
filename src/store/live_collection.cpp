#include "store/live_collection.hpp"

#include <algorithm>
#include <exception>
#include <unordered_set>

#include "store/collection_editor.hpp"
#include "store/collection_view.hpp"
#include "value/key.hpp"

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

}  // namespace

/// Holds the folder's lock, with the view up to date. False if there is no such collection.
class LiveCollection::Lock {
 public:
  enum class Need { Content, FileOnly };

  Lock(LiveCollection& owner, const Interrupt& interrupt, Need need = Need::Content) : view_(owner.view_) {
    try {
      while (open(owner)) {
        using State = CollectionView::State;
        view_->lock(interrupt);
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

LiveCollection::LiveCollection(fs::path folder, std::string name, Allowance& allowance)
    : folder_(std::move(folder)), name_(std::move(name)), allowance_(allowance) {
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
    std::unordered_set<std::string> earlier;
    Buffer key;
    const auto isRepeated = [&](Value id) {
      key.clear();
      appendKey(key, id);
      return !earlier.emplace(key.view()).second;
    };
    for (size_t i = 0; i < insertion.documents.size() && (taken.empty() || !insertion.ordered); ++i) {
      const Value id = insertion.documents[i]["_id"];
      if ((!areNew && view_->find(id).exists()) || (!insertion.idsAreNew && isRepeated(id))) {
        taken.push_back(i);
      } else {
        accepted.push_back(insertion.documents[i]);
      }
    }
    if (accepted.empty()) return taken;
    beginWrite();
    appends ? view_->append(runtime, accepted) : view_->record(runtime, Journal::Action::Insert, accepted);
    return taken;
  }
}

void LiveCollection::append(const Runtime& runtime, std::span<const Value> documents) {
  create(runtime);
  if (const Lock lock(*this, runtime.interrupt); lock && view_->canAppend(runtime)) {
    beginWrite();
    return view_->append(runtime, documents);
  }
  const WriteTurn turn(folder_, name_, runtime.interrupt);
  CollectionEditor editor(turn, runtime.interrupt, runtime.maxDocumentBytes());
  for (const Value document : documents) editor.add(document);
  editor.commit();
}

void LiveCollection::edit(const Runtime& runtime, const Edit& edit) {
  keepJournalShort(runtime.interrupt);
  // A journal pays off only for the edits that follow it.
  const bool alone = !std::exchange(edited_, true);
  if (Lock lock(*this, runtime.interrupt); !lock) {
    return;
  } else if (!alone && (!edit.many || edit.id.exists())) {  // NOLINT(readability-else-after-return)
    view_->index(runtime);
    Choice choice(edit);
    const auto consider = [&](Value document) { return lock.spare([&] { return choice.consider(document); }); };
    if (!edit.id.exists() || !view_->hasProperIds()) {
      view_->forEach(runtime, consider);
    } else if (const Value found = view_->find(edit.id); found.exists()) {
      consider(found);
    }
    if (!choice.document.exists()) return;
    if (const Value old = choice.document; old["_id"].exists() && view_->hasProperIds()) {
      const std::optional<Value> changed = lock.spare([&] { return edit.change(old); });
      if (!changed) return;
      beginWrite();
      return changed->exists() ? view_->record(runtime, Journal::Action::Replace, {&*changed, 1})
                               : view_->record(runtime, Journal::Action::Remove, {&old, 1});
    }
  }
  rewrite(runtime, edit);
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

std::optional<OwnedValue> LiveCollection::lookUp(const Runtime& runtime, Value id) {
  try {
    const Lock lock(*this, runtime.interrupt);
    if (!lock) return std::nullopt;
    if (!view_->isIndexed() && view_->journalBytes() == 0 && scans_++ < kScansBeforeIndex) return std::nullopt;
    view_->index(runtime);
    if (!view_->hasProperIds()) return std::nullopt;
    return std::optional<OwnedValue>(std::in_place, view_->find(id));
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

uint64_t LiveCollection::bytesToSettle() const {
  return view_ != nullptr && view_->journalBytes() != 0 ? view_->contentBytes() + view_->journalBytes() : 0;
}

void appendDocuments(const Runtime& runtime, const fs::path& folder, const std::string& name,
                     std::span<const Value> documents) {
  Allowance allowance(runtime.memory / 8, runtime.tempDir);
  LiveCollection collection(folder, name, allowance);
  try {
    collection.append(runtime, documents);
  } catch (const Error&) {
    collection.settle(runtime.interrupt);  // for the side file's sake
    throw;
  }
  collection.settle(runtime.interrupt);
}

bool dropCollection(const Runtime& runtime, const fs::path& folder, const std::string& name) {
  if (liesInArchive(folder)) const WriteTurn refused(folder, name, runtime.interrupt);
  Allowance allowance(0, runtime.tempDir);
  return LiveCollection(folder, name, allowance).drop(runtime);
}

}  // namespace mapfold
