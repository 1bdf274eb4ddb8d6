#pragma once

#include <array>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/simd.hpp"
#include "input/json/token_index.hpp"
#include "value/batch.hpp"

namespace mapfold {

struct Edge;

/// Where in documents a value stands: as one field of the object at another spot, or as any element of the array there.
struct Spot {
  static constexpr uint32_t kUnread = UINT32_MAX;

  Spot* parent = nullptr;
  bool inArray = false;
  /// The containers around it.
  int depth = 0;
  uint32_t slot = kUnread;
  /// The first of the edges that start at its value's opening bracket, and of those that start after its value.
  Edge* into = nullptr;
  Edge* after = nullptr;
};

/// Text that documents have had between two values, such as `},"commit":{"rev":`, and what to do with the value that
/// follows. It starts and ends with a token. Equal text has equal tokens, so one comparison proves all that syntax.
struct alignas(64) Edge {
  static constexpr size_t kMostBytes = 64;

  enum class Action : uint8_t {
    Pass,         ///< Nothing: the text ends with an unread string, or was too long for one edge.
    Skip,         ///< Validate the value.
    SkipInteger,  ///< The same, where that was a plain integer at first.
    Keep,         ///< Build it, for `slot`.
    Enter,        ///< Parts of it are wanted: `next` leads into it.
    End,          ///< The document is over.
  };

  template <class Words>
  [[gnu::always_inline]] bool starts(const char* at) const {
    if ((Words::differing(at, text.data()) & used[0]) != 0) return false;
    return used[1] == 0 || (Words::differing(at + 32, text.data() + 32) & used[1]) == 0;
  }

  /// The same, but quicker for up to 16 bytes, as most names have.
  [[gnu::always_inline]] bool startsShort(const char* at) const {
    const uint64_t equal = Block::maskOf(loadBytes<Block::Lane>(at) == loadBytes<Block::Lane>(text.data()));
    return (used[0] & ~equal) == 0 ? true : equal == 0xffff && starts<PortableWords>(at);
  }

  /// The first of the edges that may follow, and the one to try if this does not match.
  Edge* next = nullptr;
  Edge* other = nullptr;
  /// A bit for each byte of the text. A blank edge, which waits for its text, has a byte that UTF-8 never has.
  std::array<uint32_t, 2> used{1, 0};
  uint32_t slot = 0;
  uint8_t tokens = 0;
  Action action = Action::Pass;
  uint8_t nameSize = 0;
  /// That of the value's spot.
  uint8_t depth = 0;
  std::array<char, kMostBytes> text{'\xff'};
  /// Where to go on if the value is a container.
  Edge* inner = nullptr;
  /// It is one of this spot's edges `into`, or `after`.
  Spot* from = nullptr;
  bool leadsInto = false;
  /// No more edges are learnt as its others.
  bool closed = false;
  /// How many are tried before it, and the first of them.
  uint8_t rank = 0;
  Edge* eldest = nullptr;
};

/// The shapes that one reader's documents have had, learnt edge by edge when none matches.
///
/// Outside the values that are built, all edges that lead to one spot go on alike. So arrays are loops, and optional
/// fields do not multiply the edges. A repeated name needs no care there: its last value overwrites the slot. Inside a
/// value that is built, an edge is one name with its colon, and edges form a tree, which proves that no name repeats.
///
/// Memory is bounded. Whoever gets no edge reads the rest of that container without any.
class Shapes {
 public:
  explicit Shapes(const RowLayout& layout) : layout_(layout) { forget(); }
  Shapes(const Shapes&) = delete;

  /// Call it before each text. Shapes change along a file and between files, so now and then it forgets all edges.
  void startText(std::string_view text);

  Edge* documents() const { return spots_.front().into; }
  /// The names of objects in the value of a slot.
  Edge* namesIn(size_t slot);
  /// Matches nothing, and learns nothing.
  Edge* noNames() { return &noNames_; }

  /// Adds an edge for the text at `token`, after `last`, the last that was tried. Null if it will not.
  Edge* learn(Edge& last, Token token);
  /// The same for a name, which follows the `earlier` fields of an object that is being built.
  Edge* learnName(Edge& last, Token token, std::span<const Field> earlier);

 private:
  /// How far an edge has come.
  struct Reach {
    Token token;
    Spot* spot;
    bool atValue;
  };

  void forget();
  bool mayLearn(Edge& last);
  bool extend(Token first, Reach& reach);
  bool mayOpen(const Reach& reach) const;
  Spot* memberOf(Spot& container, bool isArray, std::string_view rawName);
  Edge* blank(Spot* from = nullptr, bool leadsInto = false);
  Edge& append(Edge& last, Token first, Token end);

  const RowLayout& layout_;
  const char* text_ = nullptr;
  size_t bytesSeen_ = 0;
  size_t lessons_ = 0;
  std::deque<Edge> edges_;
  std::deque<Spot> spots_;
  /// By the container's spot, and `[` or the field's name after `{`.
  std::map<std::pair<const Spot*, std::string>, Spot*> members_;
  std::vector<Edge*> names_;
  Edge noNames_{.closed = true};
};

}  // namespace mapfold
