#include "input/csv/cell_reader.hpp"

#include "base/option_names.hpp"
#include "input/chunks/chunker.hpp"
#include "input/csv/csv_index.hpp"
#include "value/json/json_tokens.hpp"
#include "value/number/decimal.hpp"

namespace mapfold {

using Kind = ColumnType::Kind;

namespace {

/// Reads past the cell, into the chunk's padding at most. `number` wraps past 19 digits.
[[gnu::always_inline]] inline const char* addDigits(const char* at, uint64_t& number) {
  for (;; at += 8) {
    const auto word = loadBytes<uint64_t>(at);
    const int count = leadingDigits(word);
    if (count != 0) number = number * kPowersOfTen[count] + digitsValue(word, count);
    if (count != 8) return at + count;
  }
}

}  // namespace

CellReader::CellReader(const ParserContext& context) : context_(context), table_(*context.chunker.settings().table) {}

void CellReader::beginFile(const CsvHeader& header) {
  header_ = &header;
  columns_.clear();
  for (const Table::Reading& reading : table_.meet(*context_.chunk.file, header)) {
    const bool isText = reading.type.kind == Kind::Text && reading.known == ~Traits{0} && !header.isPadded;
    const bool hasIntegers = reading.type.kind == Kind::Number && (reading.known & trait::kWhole) != 0;
    const auto quick = isText ? Column::Quick::Text : hasIntegers ? Column::Quick::Integer : Column::Quick::None;
    columns_.push_back({reading, columns_.size(), quick});
  }
  lonePoint_ = trait::ofForm(Numeral::Form::LonePoint, header.delimiter);
  comma_ = trait::ofForm(Numeral::Form::Comma, header.delimiter);
  const char decimal = table_.rules().decimal();
  textMark_ = decimal == ',' || (decimal == '\0' && lonePoint_ == trait::kLonePointInDoubt) ? kPointInDoubt : 0;
}

void CellReader::beginChunk(std::string_view text, size_t offset) {
  text_ = text.data();
  offset_ = offset;
  onlyJudges_ = context_.chunker.settings().onlyJudges || table_.isWrong();
  quotedRow_ = SIZE_MAX;
}

/// -12 or 0.25, if it shows nothing new.
[[gnu::always_inline]] inline bool CellReader::readPlainNumber(std::string_view cell, const Column& column,
                                                               Value& value) const {
  constexpr size_t kMostExactDigits = 15;
  const bool negative = cell[0] == '-';
  const char* const first = cell.data() + (negative ? 1 : 0);
  uint64_t digits = 0;
  const char* const mark = addDigits(first, digits);
  const auto whole = static_cast<size_t>(mark - first);
  if (whole - 1 >= 18 || *first + int{whole == 1} <= '0') return false;
  if (mark == cell.end()) {
    value = negative ? -static_cast<int64_t>(digits) : static_cast<int64_t>(digits);
    return (column.known & trait::kWhole) != 0;
  }
  if (*mark != column.type.decimal || addDigits(mark + 1, digits) != cell.end()) return false;
  const auto places = static_cast<size_t>(cell.end() - mark - 1);
  const bool isLone = places == 3 && whole <= 3 && *first != '0';
  const Traits traits = *mark == '.' ? (isLone ? lonePoint_ : trait::kPoint) | trait::ofFraction(places, cell.back())
                        : isLone     ? trait::kLoneComma
                                     : comma_;
  if (places == 0 || (traits & ~column.known) != 0 || column.type.mayBeVersions) return false;
  if (whole + places > kMostExactDigits)
    return *mark == '.' && readNumber(cell.begin(), cell.end(), context_.batch.arena(), value) == cell.end();
  const double size = static_cast<double>(digits) / static_cast<double>(kPowersOfTen[places]);
  value = negative ? -size : size;
  return true;
}

Value CellReader::readOther(const uint32_t* row, Column& column) {
  const std::string_view cell = cellAt(row + column.index);
  if (cell.empty()) return nullptr;
  Value value;
  const bool isNumber = column.type.kind == Kind::Number && column.type.decimal != '\0';
  return isNumber && readPlainNumber(cell, column, value) ? value : readAny(row, column);
}

[[gnu::noinline]] Value CellReader::readAny(const uint32_t* row, Column& column) {
  std::string_view content = cellAt(row + column.index);
  if (header_->isPadded && (content = withoutPadding(content)).empty()) return nullptr;
  const auto unquoted = content[0] == '"' ? unquote(content, context_.batch.arena()) : std::nullopt;
  content = unquoted.value_or(content);
  const Value asText = Value::fromBytes(Type::String, content, textMark_);
  const bool isText = column.type.kind == Kind::Text;
  if (isText && column.known == ~Traits{0}) return asText;

  const std::string_view text = withoutPadding(content);
  const Numeral numeral(text);
  Traits traits = traitsOf(text, numeral);
  if (unquoted && (traits & (trait::kNumber | trait::kBoolean)) != 0 && isQuotedByChoice(row, content))
    traits |= trait::kQuotedByChoice;
  if ((traits & ~column.known) != 0) [[unlikely]] {
    const uint64_t line = context_.locator.locate(offset_ + row[0]).line;
    table_.report(header_->names[column.index], traits, *context_.chunk.file, line, content);
    column.known |= traits;
    if (column.type.kind == Kind::Number && traits == trait::kWhole) column.quick = Column::Quick::Integer;
    onlyJudges_ = onlyJudges_ || table_.isWrong();
  }
  if (isText || onlyJudges_) return asText;
  if (traits == trait::kGap) return nullptr;
  const Value value = convert(text, numeral, column.type);
  if (!value.exists()) refuse(row, column, text);
  return value;
}

Traits CellReader::traitsOf(std::string_view text, const Numeral& numeral) const {
  if (numeral.form() == Numeral::Form::None)
    return spellsGap(text) ? trait::kGap : spellsBoolean(text) ? trait::kBoolean : trait::kWord;
  // Some numbers have too many digits, or too large an exponent, to be held.
  const auto startsExponent = [](char c) { return c == 'e' || c == 'E'; };
  const bool mayNotFit =
      text.size() > Decimal::kDigits || (text.size() > 4 && std::ranges::any_of(text, startsExponent));
  if (mayNotFit && !parseNumber(numeral.asJson(numeral.fits('.') ? '.' : ','), context_.batch.arena()))
    return trait::kWord;
  Traits traits = trait::ofForm(numeral.form(), header_->delimiter) | (numeral.mayBeCode() ? trait::kCode : 0);
  if (const std::string_view fraction = numeral.fraction(); !fraction.empty() && numeral.fits('.'))
    traits |= trait::ofFraction(fraction.size(), fraction.back());
  return traits;
}

bool CellReader::isQuotedByChoice(const uint32_t* row, std::string_view content) {
  // Excel quotes commas between tabs too.
  const char delimiter = header_->delimiter == '\t' ? ',' : header_->delimiter;
  if (content.find(delimiter) != std::string_view::npos) return false;
  if (std::exchange(quotedRow_, row[0]) != row[0]) {
    rowHasBareCell_ = std::ranges::any_of(columns_, [&](const Column& column) {
      const std::string_view cell = withoutPadding(cellAt(row + column.index));
      return !cell.starts_with('"') && !spellsGap(cell);
    });
  }
  return rowHasBareCell_;
}

/// Missing if the cell is not of that type.
Value CellReader::convert(std::string_view text, const Numeral& numeral, const ColumnType& type) const {
  if (type.kind == Kind::Boolean) return spellsBoolean(text) ? Value(text.size() == 4) : Value();
  if (!numeral.fits(type.decimal)) return {};
  const Value number = parseNumber(numeral.asJson(type.decimal), context_.batch.arena()).value_or(Value());
  return type.mayBeVersions && number.type() == Type::Double ? asPossibleVersion(number.asDouble()) : number;
}

void CellReader::refuse(const uint32_t* row, const Column& column, std::string_view text) const {
  const std::string start = concat(context_.locator.locate(offset_ + row[0]).toString(), ": the cell \"",
                                   printable(shortened(text)), "\" in ", spellColumn(header_->names[column.index]));
  if (column.type.kind == Kind::Number && column.type.decimal == '\0' && Numeral(text).form() != Numeral::Form::None) {
    throw Error(concat(start, " needs a decimal mark that its column does not settle: give ",
                       option("ReadOptions::decimal", ","), " for 1.200,5 or ", option("ReadOptions::decimal", "."),
                       " for 1,200.5"));
  }
  const std::string_view wanted = column.type.kind == Kind::Boolean ? "true or false"
                                  : column.type.decimal == ','      ? "a number like 1.200,5"
                                                                    : "a number like 1,200.5";
  throw Error(
      concat(start, " is not ", wanted, ", as ", option("ReadOptions::types"), " says: mend it, or drop that type"));
}

}  // namespace mapfold
