#include "input/bytes/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/option_names.hpp"
#include "base/text.hpp"

namespace mapfold {
namespace {

using namespace std::string_view_literals;
using Converter = std::unique_ptr<void, int (*)(iconv_t)>;

Converter openConverter(const std::string& encoding) {
  // A suffix such as //IGNORE would drop text unasked.
  iconv_t converter = ::iconv_open("UTF-8", encoding.substr(0, encoding.find('/')).c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    throw Error::usage(concat("unknown encoding ", encoding, ": `iconv --list` shows the names"));
  }
  return {converter, ::iconv_close};
}

constexpr std::string_view kYen = "¥";
constexpr std::string_view kOverline = "‾";

/// By its standard, Shift_JIS has these two signs where every program that writes it means `\` and `~`.
bool replacesAscii(const std::string& encoding) {
  std::string ascii = "\\~";
  std::array<char, 16> converted{};
  char* input = ascii.data();
  char* output = converted.data();
  size_t inputLeft = ascii.size();
  size_t outputLeft = converted.size();
  ::iconv(openConverter(encoding).get(), &input, &inputLeft, &output, &outputLeft);
  return std::string_view(converted.data(), output) == concat(kYen, kOverline);
}

/// Returns the new end.
char* restoreAscii(char* start, const char* end) {
  for (std::string_view rest(start, end); !rest.empty();) {
    const bool yen = rest.starts_with(kYen);
    const bool overline = rest.starts_with(kOverline);
    *start++ = yen ? '\\' : overline ? '~' : rest[0];
    rest.remove_prefix(yen ? kYen.size() : overline ? kOverline.size() : 1);
  }
  return start;
}

class TextDecoder final : public Decoder {
 public:
  TextDecoder(std::unique_ptr<Lookahead> in, const std::string& name, const std::string& encoding)
      : Decoder(std::move(in), concat(name, ": the ", encoding, " text")),
        name_(name),
        encoding_(encoding),
        converter_(openConverter(encoding)),
        replacesAscii_(replacesAscii(encoding)) {}

 private:
  size_t step(char* to, size_t size) override {
    char* input = const_cast<char*>(in_->held().data());
    size_t inputLeft = in_->held().size();
    char* output = to;
    const bool failed = inputLeft != 0 && ::iconv(converter_.get(), &input, &inputLeft, &output, &size) == SIZE_MAX;
    if (failed && errno == EILSEQ && output == to) {
      throw Error(concat(name_, ':', line_, ": the text is not ", encoding_, ": name its encoding with ",
                         option("ReadOptions::encoding"),
                         replacesAscii_ ? ", which for files from Windows is cp932" : ""));
    }
    in_->consume(in_->held().size() - inputLeft);
    if (replacesAscii_) output = restoreAscii(to, output);
    line_ += static_cast<uint64_t>(std::count(to, output, '\n'));
    return static_cast<size_t>(output - to);
  }
  bool unfinished() const override { return !in_->held().empty(); }
  /// A letter waits for an accent that may follow it.
  size_t flush(char* to, size_t size) override {
    char* output = to;
    ::iconv(converter_.get(), nullptr, nullptr, &output, &size);
    return static_cast<size_t>(output - to);
  }

  std::string name_;
  std::string encoding_;
  Converter converter_;
  bool replacesAscii_;
  uint64_t line_ = 1;
};

}  // namespace

void checkEncoding(const std::string& encoding) {
  if (!encoding.empty()) openConverter(encoding);
}

bool convertToUtf8(std::unique_ptr<Lookahead>& bytes, std::string encoding, const std::string& name) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kMarks = {
      {{kUtf8Mark, ""},
       {"\xff\xfe\0\0"sv, "UTF-32LE"},
       {"\0\0\xfe\xff"sv, "UTF-32BE"},
       {"\xff\xfe", "UTF-16LE"},
       {"\xfe\xff", "UTF-16BE"}}};
  for (const auto& [mark, marked] : kMarks) {
    if (!bytes->startsWith(mark)) continue;
    bytes->consume(mark.size());
    encoding = marked;
    break;
  }
  if (encoding.empty()) return false;
  bytes = std::make_unique<Lookahead>(std::make_unique<TextDecoder>(std::move(bytes), name, encoding));
  return true;
}

}  // namespace mapfold
