# Each customer's visits and total: a left join, then a job on its pairs.
mapfold join samples/customers.jsonl samples/transactions.jsonl --on id=customer --kind left |
  mapfold run --map 'emit(_id, {city: value.left.city, visits: value.right.id, total: value.right.amount})' \
    --reduce '{city: first, visits: count_distinct, total: sum}'
