# For each word, the issues with it in their title. The second command looks up the words that are in several.
mapfold run samples/issues.json --map 'emit(words(title)[], number)' --reduce set --out index
mapfold find index --query '{"value.1": {$exists: true}}'
