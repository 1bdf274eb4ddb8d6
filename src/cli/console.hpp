#pragma once

#include <string>
#include <string_view>

namespace mapfold::cli {

/// Whoever read standard output has gone, as after `| head`.
struct ClosedPipe {};

/// The command has said all that it has to, and ends with this status.
struct ExitStatus {
  int status;
};

/// Unbuffered. Throws `ClosedPipe`, or an error for a full disk.
void writeOut(std::string_view text);

/// Ends each line, and escapes all control characters but tabs.
std::string printableLines(std::string_view lines);

/// Writes `printableLines` to standard error.
void writeError(std::string_view lines);

/// Draws over the status line on standard error, which any other output erases first. Empty erases it.
void showStatus(std::string_view line);

struct Screen {
  bool terminal = false;
  bool colour = false;
  size_t columns = 80;
  size_t rows = 24;

  static Screen of(int descriptor);
  /// With that SGR attribute, if the screen takes colour.
  std::string styled(std::string_view attribute, std::string_view text) const;
};

/// The columns that a terminal gives to `printable` text.
size_t displayWidth(std::string_view text);
/// Exactly that wide: padded with spaces, or cut with an ellipsis.
std::string fitted(std::string_view text, size_t width, bool alignRight = false);
/// At most that wide, with an ellipsis in the middle if it is cut.
std::string cutInMiddle(std::string_view text, size_t width);
/// A bar of that many columns, to an eighth.
std::string bar(double columns);

}  // namespace mapfold::cli
