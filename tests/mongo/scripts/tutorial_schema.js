// Which fields does a collection have? Then some of them are mended.
db.people.insert([{_id: 1, name: "Ada", age: "36", langs: ["en"]}, {_id: 2, name: "Bo", age: 41, nick: null},
                  {_id: 3, fullname: "Cy", scores: [{of: "a", n: 3}, {of: "b", n: 9}]}]);
var keys = db.people.mapReduce(function () { for (var key in this) emit(key, null); },
                               function () { return null; }, {out: "people_keys"});
printjson(db[keys.result].distinct("_id"));

var cursor = db.people.find({age: {$type: "string"}});
while (cursor.hasNext()) {
  var person = cursor.next();
  db.people.updateOne({_id: person._id}, {$set: {age: NumberInt(person.age)}, $addToSet: {langs: {$each: ["en", "fr"]}}});
}
db.people.updateMany({fullname: {$exists: true}}, {$rename: {fullname: "name"}});
db.people.updateMany({scores: {$exists: true}}, {$inc: {"scores.$[low].n": 2}}, {arrayFilters: [{"low.n": {$lt: 5}}]});
db.people.updateMany({}, {$pull: {scores: {n: {$gt: 8}}}, $unset: {nick: 1}});
db.people.updateMany({age: {$gt: 0}}, [{$set: {months: {$multiply: ["$age", 12]}}}]);
db.people.find().sort({_id: 1}).forEach(printjson);
db.people.aggregate({$match: {age: {$gt: 0}}}, {$group: {_id: null, mean: {$avg: "$age"}}}).forEach(printjson);
