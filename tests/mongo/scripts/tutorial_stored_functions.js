db.system.js.save({_id: "words", value: function (text) { return text.toLowerCase().match(/[a-z]+/g) || []; }});
db.system.js.save({_id: "isLong", value: function (word) { return word.length >= shortest; }});
db.notes.insert([{text: "The quick fox"}, {text: "the Quick, quick dog"}, {text: "42"}]);
var reply = db.runCommand({
  mapreduce: "notes",
  map: function () { words(this.text).filter(isLong).forEach(function (word) { emit(word, 1); }); },
  reduce: function (word, ones) { return Array.sum(ones); },
  scope: {shortest: 3},
  out: {inline: 1},
});
assert.commandWorked(reply);
printjson(reply.results);
db.loadServerScripts();
print(words("One, two"));
db.system.js.remove({_id: "isLong"});
print(db.system.js.count());
