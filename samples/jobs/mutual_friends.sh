# For each two friends, the friends that they share.
mapfold run samples/friends.jsonl --load samples/jobs/mutual_friends.cpp --map friend_lists --reduce intersection
