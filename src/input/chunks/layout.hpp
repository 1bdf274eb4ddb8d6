#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "value/json/json_reader.hpp"

namespace mapfold {

/// Walks what stands around the documents of a JSON file: top-level lists, and the wrappers that `--records` steps
/// into. A copy made between two items lets another reader go on from there.
class Layout {
 public:
  enum class Item {
    End,  ///< The text ran out.
    Document,
    Ignored,  ///< A part of a wrapper, to be validated and dropped.
  };

  Layout() = default;
  /// `records` must outlive the layout and its copies.
  explicit Layout(std::span<const std::string> records) : records_(records) {}

  /// Moves the reader to the start of the next item, which the caller must then read.
  Item next(JsonReader& reader);
  /// Call it after a top-level document: anything on its line but another document makes the line bad.
  static void checkLineAfterDocument(JsonReader& reader, size_t start);
  /// Call it where the file, or a part that is known to be whole, ends.
  void checkClosed(const JsonReader& reader) const;

  /// Whether the next token is right after an item. Moves the reader to it.
  bool mayFollowItem(JsonReader& reader) const;

  /// The current item is a field's value, which `RecordKeys` has to make a document of.
  bool isKeyed() const { return !open_.empty() && open_.back().role == Role::Keyed; }
  /// That field's name.
  std::string_view key() const { return key_; }

  bool atTopLevel() const { return open_.empty(); }
  /// The items that follow are all of one kind, with commas between them.
  bool inList() const { return !open_.empty() && open_.back().closer() == ']'; }

  /// Between two items. It must be loaded with the same `records`.
  void save(Buffer& out) const;
  void load(ByteReader& in);

  /// The byte in front of the text that it starts.
  char before = '\n';

 private:
  enum class Role { Documents, Ignored, Wrappers, Wrapper, Keyed };
  struct Container {
    Role role;
    size_t step = 0;  ///< Of a wrapper: which name of the path it must have. Of a list of them: theirs.
    bool found = false;
    bool afterItem = false;

    char closer() const { return role == Role::Wrapper || role == Role::Keyed ? '}' : ']'; }
  };

  bool enterTopLevel(JsonReader& reader);
  void enterWrapper(JsonReader& reader, size_t step);
  bool enterField(JsonReader& reader);
  void closeWrapper(const JsonReader& reader);
  bool passSeparator(JsonReader& reader);
  std::string recordsPath(size_t steps) const;

  std::span<const std::string> records_;
  std::vector<Container> open_;
  /// In the open array of wrappers: how many names lead to one that some wrapper lacked, and whether any had them all.
  size_t lacked_ = 0;
  bool reached_ = false;
  std::string_view key_;  ///< It points into the text or the arena.
};

/// The names of a dotted path, in which `odd.name` stands in backticks. A last step `*` is an empty name,
/// and `[]` has a name of its own.
std::vector<std::string> parseRecordsPath(std::string_view path);

}  // namespace mapfold
