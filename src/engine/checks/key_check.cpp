#include "engine/checks/key_check.hpp"

#include "base/codes.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "engine/checks/path_advice.hpp"
#include "value/strictness.hpp"

namespace mapfold {
namespace {

/// What makes a side's keys like the other's. Empty if nothing does.
std::string keyConversion(const KeyPart& side, const KeyPart& other, bool isForeign) {
  const auto holds = [](const KeyPart& part, Type type) { return (part.types & typeBit(type)) != 0; };
  const auto call = [&](const char* name) { return concat("write ", name, '(', side.text, ") for ", side.text); };
  if (!Strictness::current().inPipeline) {
    if (holds(side, Type::Array)) return concat("write ", side.text, "[] for each element");
    if (holds(side, Type::ObjectId) && holds(other, Type::String)) return call("text");
    if (holds(side, Type::String) && holds(other, Type::Date)) return call("time");
    if (!holds(side, Type::String) || !holds(other, Type::Int32)) return "";
    return concat(call("number"), ", or text(", other.text, ") for ", other.text, " if they are codes");
  }
  const char* name = holds(other, Type::ObjectId) ? "$toObjectId"
                     : holds(other, Type::Date)   ? "$toDate"
                     : holds(other, Type::Int32)  ? "$toDecimal"
                     : holds(other, Type::String) ? "$toString"
                                                  : nullptr;
  if (isForeign || name == nullptr || holds(side, Type::Object)) return "";
  if (side.text.starts_with('"') || side.text.starts_with('{')) return concat("write {", name, ": ", side.text, '}');
  return concat("convert it first, as in {$set: {\"", side.text, "\": {", name, ": \"$", side.text, "\"}}}");
}

/// Empty if something may match.
std::string explainUnlikeKeys(const KeyPart& left, const KeyPart& right) {
  if (left.types == 0 || right.types == 0 || (left.types & right.types) != 0) return "";
  std::string remedy = keyConversion(left, right, false);
  if (remedy.empty()) remedy = keyConversion(right, left, true);
  return printable(concat("nothing can match, as ", left.text, " holds only ", typeNames(left.types),
                          ", and the other side's ", right.text, " only ", typeNames(right.types), ": ",
                          remedy.empty() ? "join by paths of one type" : remedy, ". ", option("Options::lenient"),
                          " allows it"));
}

}  // namespace

KeyTypes::KeyTypes(const std::vector<std::string>& parts) {
  for (const std::string& text : parts) parts_.push_back({text});
}

void KeyTypes::merge(const KeyTypes& other) {
  if (parts_.empty()) parts_ = other.parts_;
  for (size_t i = 0; i < parts_.size(); ++i) parts_[i].types |= other.parts_[i].types;
}

void JoinCheck::add(Side side, const KeyTypes& types) {
  const std::lock_guard lock(mutex_);
  sides_[side].merge(types);
}

void JoinCheck::judge(const std::string& label) const {
  const std::vector<KeyPart>& left = sides_[Left].parts();
  const std::vector<KeyPart>& right = sides_[Right].parts();
  for (size_t i = 0; Strictness::current().on && left.size() == right.size() && i < left.size(); ++i) {
    const std::string cause = explainUnlikeKeys(left[i], right[i]);
    if (!cause.empty()) throw typeError(concat(label, label.empty() ? "" : ": ", cause));
  }
}

}  // namespace mapfold
