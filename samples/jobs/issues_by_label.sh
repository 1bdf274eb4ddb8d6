# Open issues for each label.
mapfold run samples/issues.json --query '{state: "open"}' --map 'emit(labels[].name)' --reduce count
