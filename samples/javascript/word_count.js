// A mongo shell script that brings its own data: mapfold script word_count.js
db.notes.drop();
db.notes.insertMany([
  {text: 'Fold the map'},
  {text: 'Map the fold, then fold the map'},
]);

var map = function () {
  this.text.toLowerCase().match(/\w+/g).forEach(function (word) { emit(word, 1); });
};
var reduce = function (word, counts) { return Array.sum(counts); };

var reply = db.notes.mapReduce(map, reduce, {out: 'counts'});
assert.eq(4, reply.counts.output);
db.counts.find().sort({value: -1, _id: 1}).limit(3).forEach(printjson);
