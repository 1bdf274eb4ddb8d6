# The most used word, in two steps: count the words, then take the greatest {count, word}.
mapfold run samples/river.txt --map 'words(line)' --reduce sum \
  --then --map 'emit("most used", {count: value, word: _id})' --reduce max
