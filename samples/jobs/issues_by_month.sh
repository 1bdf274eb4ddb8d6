# Issues and their comments for each month.
mapfold run samples/issues.json \
  --map 'emit({y: year(created_at), m: month(created_at)}, {comments: comments})' \
  --reduce '{issues: count, comments: sum}'
