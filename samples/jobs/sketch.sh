# Distinct visitors over two runs, with no list of them kept. The true count is 30,000.
load=(--load samples/jobs/sketch.cpp)
seq 1 20000 | mapfold run "${load[@]}" --map 'emit("all", this)' --reduce sketch --out visitors --quiet
seq 10001 30000 | mapfold run "${load[@]}" --map 'emit("all", this)' --reduce sketch --out visitors --out-mode reduce --quiet
mapfold find visitors "${load[@]}" --select '{about: estimate(value)}'
