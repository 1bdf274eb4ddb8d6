#include "store/collection_view.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <map>

#include "input/bytes/append_mark.hpp"
#include "store/folder.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

void keepGreater(OwnedValue& greatest, Value id) {
  if (id.exists() && (!greatest.exists() || id > greatest)) greatest = id;
}

}  // namespace

CollectionView::CollectionView(fs::path path, Allowance& allowance, std::optional<GreatestId> known)
    : path_(std::move(path)),
      target_(fs::weakly_canonical(fs::absolute(path_))),
      markPath_(sideFile(target_, AppendMark::kKind)),
      journalPath_(Journal::pathFor(target_)),
      allowance_(allowance),
      folder_(File::open(target_.parent_path(), O_RDONLY | O_DIRECTORY)),
      file_(File::open(path_, O_RDONLY | O_NONBLOCK)),
      stamp_(file_.status()),
      greatest_(std::move(known)) {
  if (!S_ISREG(file_.status().st_mode)) throw Error(concat(path_.string(), " is no regular file"));
  stamp_.modified = -1;  // so that the first refresh looks for a broken append
}

void CollectionView::lock(const Interrupt& interrupt) const { awaitLock(folder_, interrupt); }

void CollectionView::unlock() const { ::flock(folder_.descriptor(), LOCK_UN); }

bool CollectionView::isInPlace() const {
  const auto now = FileStamp::of(path_);
  return now && now->inode == stamp_.inode;
}

void CollectionView::close() {
  folder_ = {};
  file_ = {};
  mark_ = {};
  writable_ = false;
  journal_.reset();
  content_.reset();
  form_.reset();
  lastRead_ = {};
}

bool CollectionView::reopen() {
  if (file_.isOpen()) return true;
  if (FileStamp::of(path_) != stamp_) return false;
  folder_ = File::open(target_.parent_path(), O_RDONLY | O_DIRECTORY);
  file_ = File::open(path_, O_RDONLY | O_NONBLOCK);
  return FileStamp(file_.status()) == stamp_;
}

CollectionView::State CollectionView::refresh(const Interrupt& interrupt) {
  const auto now = FileStamp::of(path_);
  if (!now || now->inode != stamp_.inode) return State::Replaced;
  if (*now != stamp_) noticeChange();
  const auto side = FileStamp::of(journalPath_);
  if (journal_ != nullptr && (!side || side->inode != journal_->inode())) journal_.reset();
  if (!side) return State::Current;
  if (journal_ == nullptr) journal_ = std::make_unique<Journal>(target_, allowance_);
  journal_->catchUp(interrupt);
  return journal_->fits(stamp_) ? State::Current : State::Unsettled;
}

void CollectionView::noticeChange() {
  cutBrokenAppend(target_);
  const FileStamp now(file_.status());
  const auto mark = AppendMark::read(markPath_, file_);
  const uint64_t series = mark && mark->to == now.size ? mark->series : 0;
  if (series != 0 && series == series_ && now.size > stamp_.size && content_ != nullptr) {
    content_->growTo(now.size);
    if (form_) form_->endsLine = true;
  } else {
    ids_.reset();
    form_.reset();
    content_.reset();
  }
  series_ = series;
  stamp_ = now;
}

Content& CollectionView::content(const Runtime& runtime) {
  if (content_ == nullptr) content_ = std::make_unique<Content>(path_, runtime.interrupt, allowance_.folder());
  return *content_;
}

void CollectionView::index(const Runtime& runtime) {
  const Content& bytes = content(runtime);
  if (!ids_) {
    ids_.emplace(allowance_, [this](Extent extent) { return (lastRead_ = content_->documentAt(extent)).value["_id"]; });
    indexedTo_ = bytes.start();
    properIds_ = true;
    greatestIndexed_ = {};
  }
  if (indexedTo_ == content_->end() && knowsGreatest()) return;
  DocumentWalk walk(*content_, indexedTo_, runtime.interrupt, runtime.maxDocumentBytes());
  for (Value document; (document = walk.next()).exists();) {
    const Value id = document["_id"];
    keepGreater(greatestIndexed_, id);
    if (!document.isObject() || (id.exists() && (!ids_->set(id, walk.extent()) || id.isArray()))) properIds_ = false;
  }
  indexedTo_ = content_->end();
  greatest_ = {stamp_, greatestIndexed_};
}

bool CollectionView::allFollow(std::span<const Value> documents) const {
  return knowsGreatest() && std::ranges::all_of(documents, [this](Value document) {
           return !greatest_->id.exists() || document["_id"] > greatest_->id;
         });
}

StoredDocument CollectionView::findStored(Value id) {
  if (const auto later = journal_ != nullptr ? journal_->find(id) : std::nullopt) return *later;
  return ids_->find(id) ? lastRead_ : StoredDocument();
}

std::optional<std::vector<OwnedValue>> CollectionView::findAll(std::span<const Value> ids, size_t mostBytes) {
  std::map<uint64_t, OwnedValue> byPlace;
  size_t bytes = 0;
  for (const Value id : ids) {
    if (bytes > mostBytes) return std::nullopt;
    OwnedValue document = find(id);
    if (!document.exists()) continue;
    bytes += document.heapBytes();
    uint64_t place = 0;
    if (ids.size() > 1) {
      const auto inserted = journal_ != nullptr ? journal_->placeOfInserted(id) : std::nullopt;
      place = inserted ? indexedTo_ + *inserted : ids_->find(id).value_or(Extent{}).offset;
    }
    byPlace.emplace(place, std::move(document));
  }
  std::vector<OwnedValue> documents;
  documents.reserve(byPlace.size());
  for (auto& [place, document] : byPlace) documents.push_back(std::move(document));
  return documents;
}

void CollectionView::forEach(const Runtime& runtime, const std::function<bool(Value)>& visit) {
  const Content& bytes = content(runtime);
  DocumentWalk walk(bytes, bytes.start(), runtime.interrupt, runtime.maxDocumentBytes());
  for (Value document; (document = walk.next()).exists();) {
    if (journal_ != nullptr) document = journal_->current(document).value;
    if (document.exists() && !visit(document)) return;
  }
  if (journal_ != nullptr) journal_->forEachInserted(visit);
}

CollectionView::Form CollectionView::examine(const Runtime& runtime) {
  const Content& bytes = content(runtime);
  if (!bytes.isPlain()) return {};
  std::array<char, 64> end{};
  const uint64_t from = bytes.end() - std::min<uint64_t>(end.size(), bytes.end() - bytes.start());
  const std::string_view tail(end.data(), bytes.read(from, end.data(), end.size()));
  const size_t last = tail.find_last_not_of(" \t\r\n");
  const bool endsDocument = !bytes.isBson() && last != std::string_view::npos && tail[last] == '}';
  // Behind a document that is cut short, new ones could not be read.
  if (!endsDocument && !knowsGreatest()) index(runtime);
  if (bytes.isBson()) return {true, true, ""};
  const bool endsList = last != std::string_view::npos && tail[last] == ']';
  DocumentWalk walk(bytes, bytes.start(), runtime.interrupt, runtime.maxDocumentBytes());
  walk.next();
  return {!endsList && !walk.inList(), tail.empty() || isLineEnd(tail.back()), tail.ends_with("\r\n") ? "\r\n" : "\n"};
}

bool CollectionView::canAppend(const Runtime& runtime) {
  if (!form_) form_ = examine(runtime);
  return form_->appendable && journal_ == nullptr;
}

void CollectionView::checkWritable() const {
  if (::access(path_.c_str(), W_OK) != 0) throw systemError("change " + path_.string());
}

void CollectionView::append(const Runtime& runtime, std::span<const Value> documents) {
  encoded_.clear();
  if (!form_->endsLine) encoded_.append(form_->lineEnd);
  for (const Value document : documents) {
    appendStored(encoded_, document, content_->isBson(), runtime.maxDocumentBytes());
    encoded_.append(form_->lineEnd);
  }
  if (!writable_) {
    checkWritable();
    file_ = File::open(path_, O_RDWR | O_APPEND);
    writable_ = true;
  }
  if (!mark_.isOpen() || mark_.status().st_nlink == 0) mark_ = openSideFile(markPath_, file_);
  if (series_ == 0) series_ = static_cast<uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
  const AppendMark mark = AppendMark::before(encoded_.view(), stamp_.inode, stamp_.size, series_);
  writeAt(mark_, 0, {reinterpret_cast<const char*>(&mark), sizeof mark});
  appendWhole(file_, stamp_.size, encoded_.view());
  const bool knew = knowsGreatest();
  stamp_ = FileStamp(file_.status());
  if (knew) {
    for (const Value document : documents) keepGreater(greatest_->id, document["_id"]);
    greatest_->file = stamp_;
  }
  content_->growTo(stamp_.size);
  form_->endsLine = true;
  if (encoded_.capacity() > (64 << 10)) encoded_ = Buffer();
}

void CollectionView::encode(const Runtime& runtime, Journal::Action action, Value document, Buffer& lines) {
  // What BSON cannot hold must be refused now, and not when the journal is applied.
  if (content_->isBson()) appendStored(encoded_, document, true, runtime.maxDocumentBytes());
  encoded_.clear();
  const bool keepsText = action == Journal::Action::Replace && !content_->isBson();
  Journal::encode(lines, action, document, runtime.maxDocumentBytes(),
                  keepsText ? findStored(document["_id"]).bytes : "");
}

void CollectionView::record(std::string_view lines) {
  if (journal_ == nullptr) {
    checkWritable();
    file_.sync();  // the journal describes the file as it is now
    journal_ = std::make_unique<Journal>(target_, allowance_);
  }
  journal_->append(lines, stamp_);
}

void CollectionView::remove() const {
  checkWritable();
  if (::unlink(path_.c_str()) != 0) throw systemError("remove " + path_.string());
  // mongorestore would make the collection again from these.
  for (const fs::path& metadata : metadataPaths(path_)) removeSideFile(metadata);
  // What a link led to stays, with all that was written to it.
  if (!FileStamp::of(target_)) {
    removeSideFile(journalPath_);
    removeSideFile(markPath_);
  }
  folder_.syncAfterChange();
}

}  // namespace mapfold
