# Each user's visits. Half an hour with no click ends one.
mapfold run samples/clicks.jsonl --load samples/jobs/sessions.cpp --map 'emit(user, time(at))' --reduce 'sessions(30)'
