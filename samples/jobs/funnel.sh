# How many users got to each step, after all steps before it.
mapfold run samples/clicks.jsonl --load samples/jobs/funnel.cpp \
  --map 'emit(user, [time(at), page])' --reduce 'funnel("home", "cart", "pay")' \
  --then --map 'emit(value[])' --reduce count --order 'desc(value)'
