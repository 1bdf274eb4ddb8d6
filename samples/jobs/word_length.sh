# The average length of a word, with a combiner. The built-in `avg` does the same.
mapfold run samples/river.txt --load samples/jobs/word_length.cpp \
  --map 'emit("all", {letters: length(words(line)[]), words: 1})' --reduce totals --combine --finalize mean
mapfold run samples/river.txt --map 'emit("all", length(words(line)[]))' --reduce avg
