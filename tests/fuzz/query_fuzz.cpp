// [QUERY, DOCUMENT, SORT]: any of them gives an answer or an Error, and $nor gives the opposite answer.
#include "fuzz.hpp"
#include "query/mongo/filter.hpp"
#include "query/mongo/sort_order.hpp"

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
    const std::array<Field, 1> row = {{{"", parts[1]}}};
    const uint64_t mark = 0;
    Batch::Row kept = 0;
    const Batch batch{&RowLayout::whole(), row.data(), &mark, nullptr, Batch::firstRows(1)};
    require(Filter(parts[0]).narrow(batch, scratch, &kept).size() == (matches ? 1 : 0),
            "a batch matches as a document does");
    const SortOrder order(parts[2]);
    std::vector<Value> values(order.parts().size());
    order.pick(document, values.data());
  } catch (const Error& error) {
    require(*error.what() != '\0', "an error has no text");
  }
}
