# The ten most used words of a text.
mapfold run samples/river.txt --map 'words(line)' --reduce sum --top 10
