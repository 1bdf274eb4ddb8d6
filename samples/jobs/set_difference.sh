# The users in friends who are not in customers: note where each id occurs, then keep those with that one source.
mapfold run friends customers --db samples --map 'emit(id, source())' --reduce set --having 'value == ["friends"]'
