# The words that set an issue apart most.
texts=$(mapfold find samples/issues.json | wc -l)
mapfold run samples/issues.json --load samples/jobs/tf_idf.cpp --scope "{texts: $texts}" \
  --map 'emit(words(title, body)[], number)' --reduce tf_idf \
  --top 4 --select '{issue: _id[0], word: _id[1], weight: round(value, 2)}'
