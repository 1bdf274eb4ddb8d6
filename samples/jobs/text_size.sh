# The lines, words and characters of each file. Line ends are not counted.
mapfold run samples/river.txt \
  --map 'emit(source(), {words: length(words(line)), characters: length(line)})' \
  --reduce '{lines: count, words: sum, characters: sum}'
