use library
printjson(db.books.insert({_id: 1, title: "Tides", tags: ["sea"], copies: 2}));
printjson(db.books.insert([{_id: 2, title: "Stones", copies: 0}, {_id: 3, title: "Winds", copies: 7}]));
print(db.books.update({title: "Tides"}, {$push: {tags: {$each: ["moon", "salt"], $sort: -1}}}));
print(db.books.update({copies: {$lt: 5}}, {$inc: {copies: 1}}, false, true));
print(db.books.update({_id: 4}, {title: "Rain"}, {upsert: true}));
printjson(db.books.updateOne({_id: 3}, {$set: {copies: 7}}));
printjson(db.books.updateMany({}, {$rename: {copies: "stock.count"}}));
printjson(db.books.replaceOne({_id: 5}, {title: "Snow"}, {upsert: true}));
print(db.books.remove({"stock.count": 1}));
printjson(db.books.deleteOne({title: /^S/}));
db.books.find().sort({_id: 1}).forEach(printjson);
printjson(db.books.findOne({tags: "moon"}, {title: 1}));
printjson(db.books.distinct("tags").sort());
show collections
