#include "input/csv/evidence.hpp"

#include "base/bytes.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "value/path_names.hpp"

namespace mapfold {

using namespace trait;

void Evidence::add(Traits traits, const Witness& cell) {
  seen_ |= traits;
  for (Traits rest = traits & ~kFractionLengths; rest != 0; rest &= rest - 1) {
    const auto [known, isNew] = first_.try_emplace(rest & (0 - rest), cell);
    if (!isNew && cell.precedes(known->second)) known->second = cell;
  }
}

const Witness& Evidence::first(Traits traits) const {
  const Witness* found = nullptr;
  for (const auto& [shown, cell] : first_) {
    if ((shown & traits) != 0 && (found == nullptr || cell.precedes(*found))) found = &cell;
  }
  if (found == nullptr) throw Error("the types of a table's columns were passed on with a part missing");
  return *found;
}

std::string Evidence::explain(const std::string& name, const TypeRules& rules) const {
  const std::string column = spellColumn(name);
  const auto cell = [this](Traits traits) { return concat('"', first(traits).text, "\" at ", first(traits).place); };
  const auto types = [&](const char* type) {
    return option("ReadOptions::types", concat('\'', column, '=', type, '\''));
  };
  const auto [type, cause, against] = rules.judge(name, seen_);
  const std::string start = concat("The column ", column, " is ");
  if (type.mayBeVersions) {
    return concat(start, "numbers, but ", cell(kTrailingZero), " may be a version. ", types("text"),
                  " keeps each cell as it is written, and ", types("number"), " takes 3.1 and 3.10 as one.");
  }
  if (type.kind != ColumnType::Kind::Text) {
    return concat(start, type.kind == ColumnType::Kind::Number ? "numbers" : "booleans", ", as all its cells are like ",
                  cell(kNumber | kBoolean), ". ", types("text"), " keeps them as they are written.");
  }
  const char* kind = (seen_ & (kBoolean | kNumber)) == kBoolean ? "boolean" : "number";
  if (cause == 0) return concat(start, "text, as it has only gaps. ", types("number"), " makes them null.");
  if (cause == kText && (seen_ & kWord) == 0) {
    const bool isCode = (seen_ & kCode) != 0 && &first(kText) == &first(kCode);
    return concat(start, "text, as ", cell(kText), isCode ? " may be a code. " : " has quotes that it does not need. ",
                  types(kind), " overrides that.");
  }
  if (cause == kText && Numeral::ofAmount(first(kWord).text).form() != Numeral::Form::None)
    return concat(start, "text, because of ", cell(kWord), ". number(", column, ") reads such amounts, which ",
                  types("number"), " refuses.");
  if (cause == kText && (seen_ & (kNumber | kBoolean | kCode)) == 0)
    return concat(start, "text, as none of its cells is a number.");
  if (cause == kText || against != 0 || rules.decimal() != '\0') {
    return concat(start, "text, because of ", cell(cause == kText ? kWord : cause),
                  against != 0 ? " beside " + cell(against) : "", ". Mend such cells; ", types(kind),
                  " stops at the first.");
  }
  return concat(start, "text, as the decimal mark of ", cell(cause), " is in doubt. Give ",
                option("ReadOptions::decimal", ","), " for numbers like 1.200,5 or ",
                option("ReadOptions::decimal", "."), " for numbers like 1,200.5");
}

std::string Evidence::save(const std::map<std::string, Evidence>& columns) {
  Buffer out;
  for (const auto& [name, evidence] : columns) {
    out.appendSized(name);
    out.appendVarint(evidence.seen_);
    out.appendVarint(evidence.first_.size());
    for (const auto& [shown, cell] : evidence.first_) {
      out.appendVarint(shown);
      out.appendVarint(cell.line);
      out.appendSized(cell.place);
      out.appendSized(cell.text);
    }
  }
  return toHex(out.view()) + '\n';
}

void Evidence::load(std::string_view lines, std::map<std::string, Evidence>& columns) {
  uint64_t file = 0;
  for (const std::string_view line : split(lines, '\n')) {
    const std::optional<std::string> bytes = fromHex(line);
    if (!bytes) throw Error::usage("that is not what `mapfold task columns` printed");
    for (ByteReader in(*bytes); !in.atEnd();) {
      Evidence& evidence = columns[std::string(in.sized())];
      evidence.seen_ |= in.varint();
      for (uint64_t count = in.varint(); count != 0; --count) {
        const Traits shown = in.varint();
        evidence.add(shown, {file, in.varint(), std::string(in.sized()), std::string(in.sized())});
      }
    }
    ++file;
  }
}

std::string spellColumn(const std::string& name) {
  std::string path;
  appendPathStep(path, name);
  return printable(path);
}

}  // namespace mapfold
