# The most used pairs of neighbouring words.
mapfold run samples/river.txt --map 'ngrams(2, line)' --reduce sum --top 5
