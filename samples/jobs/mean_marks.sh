# The mean mark of each section.
mapfold run samples/marks.json --map 'emit(sec, marks)' --reduce avg
