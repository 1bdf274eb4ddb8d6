# Daily totals, kept up to date: each run reads only its own span of time, and reduces it into the stored collection.
roll_up() {
  mapfold run samples/transactions.jsonl --query "{at: {\$gte: '$1', \$lt: '$2'}}" \
    --map 'emit(date(at), {total: amount})' --reduce '{sales: count, total: sum}' --out daily --out-mode reduce
}
roll_up 2024-03-01T00:00 2024-03-02T12:00
roll_up 2024-03-02T12:00 2024-03-04T00:00
mapfold find daily
