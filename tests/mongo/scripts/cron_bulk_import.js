var rows = [["tea", 3], ["mug", 1], ["tea", 4], ["pot", 0], ["mug", 2]];
var bulk = db.stock.initializeOrderedBulkOp();
rows.forEach(function (row) {
  bulk.find({_id: row[0]}).upsert().updateOne({$inc: {count: row[1]}, $max: {most: row[1]}, $setOnInsert: {isNew: true}});
});
bulk.find({count: 0}).remove();
printjson(bulk.execute());

printjson(db.stock.bulkWrite([
  {insertOne: {document: {_id: "jar", count: 9}}},
  {updateMany: {filter: {isNew: true}, update: {$unset: {isNew: ""}, $mul: {count: 1.5}}}},
  {deleteOne: {filter: {_id: "none"}}},
]));

var again = db.stock.insert({_id: "jar"});
print(again.nInserted, again.hasWriteError(), again.getWriteError().code);
try {
  db.stock.insertMany([{_id: "box"}, {_id: "tea"}, {_id: "bag"}], {ordered: false});
} catch (error) {
  var failed = error.getWriteErrors();
  print(error.nInserted, failed.length, failed[0].index, failed[0].code);
}
db.stock.find().sort({_id: 1}).forEach(printjson);
