#pragma once

#include <array>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/simd.hpp"
#include "input/token_index.hpp"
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
    Skip,   ///< Validate the value.
    Keep,   ///< Build it, for `slot`.
    Enter,  ///< Parts of it are wanted: `next` leads into it.
    Pass,   ///< No value follows. The text was too long for one edge.
    End,    ///< The document is over.
  };

  /// `Vectors::differing` compares 32 bytes.
  template <class Vectors>
  [[gnu::always_inline]] bool starts(const char* at) const {
    if ((Vectors::differing(at, text.data()) & used[0]) != 0) return false;
    return used[1] == 0 || (Vectors::differing(at + 32, text.data() + 32) & used[1]) == 0;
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
  /// How many more edges may be learnt as its others.
  uint8_t othersLeft = 0;
};

struct PortableCompare {
  [[gnu::always_inline]] static uint32_t differing(const char* left, const char* right) {
    const auto equal = [&](size_t at) {
      return Block::maskOf(loadBytes<Block::Lane>(left + at) == loadBytes<Block::Lane>(right + at));
    };
    return ~static_cast<uint32_t>(equal(0) | equal(16) << 16);
  }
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
  bool mayLearn(const Edge& last);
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
  Edge noNames_;
};

}  // namespace mapfold
