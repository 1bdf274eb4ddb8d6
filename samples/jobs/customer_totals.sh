# Each customer's visits and total: a left join, then a step over its pairs.
mapfold join samples/customers.jsonl samples/transactions.jsonl --on id=customer --kind left \
  --then --map 'emit(_id)' --reduce '{city: first(left.city), visits: count(right.id), total: sum(right.amount)}'
