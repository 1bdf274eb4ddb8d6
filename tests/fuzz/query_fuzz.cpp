// [QUERY, DOCUMENT, SORT]: any of them gives an answer or an Error, and $nor gives the opposite answer.
#include "fuzz.hpp"
#include "query/filter.hpp"
#include "query/sort_order.hpp"

using namespace mapfold;

void fuzz(std::string_view input) {
  try {
    const OwnedValue parts = OwnedValue::parse(input);
    const Document document(parts[1]);
    Arena scratch;
    const bool matches = Filter(parts[0]).matches(document, scratch);
    if (parts[0].isObject()) {
      require(Filter(view(object({{"$nor", array({parts[0]})}}))).matches(document, scratch) != matches,
              "$nor agrees with its query");
    }
    Buffer key;
    SortOrder(parts[2]).appendKey(document, key);
  } catch (const Error& error) {
    require(*error.what() != '\0', "an error has no text");
  }
}
