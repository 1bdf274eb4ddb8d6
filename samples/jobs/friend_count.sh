# How many friends each user has.
mapfold run samples/friends.jsonl --map 'emit(id, length(friends))' --reduce sum
