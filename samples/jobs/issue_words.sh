# The most used words of issues, without stop words.
mapfold run samples/issues.json --load samples/jobs/issue_words.cpp \
  --map 'except_stop_words(words(title, body)[])' --reduce sum --top 5 \
  --scope '{stop: ["a", "and", "for", "i", "in", "is", "it", "of", "on", "the", "to", "when", "with"]}'
