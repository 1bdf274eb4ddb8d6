var conn = new Mongo(db.getMongo().host);
db = conn.getDB("crm");
for (var i = 0; i < 300; i++) db.contacts.insert({_id: i, email: "User" + i % 41 + "@example.org", seen: i % 7});
db.contacts.ensureIndex({email: 1}, {background: true});
printjson(db.contacts.getIndexes().map(function (index) { return index.name; }));

db.contacts.find().noCursorTimeout().forEach(function (contact) {
  contact.email = contact.email.toLowerCase();
  db.contacts.save(contact);
});
var groups = db.contacts.mapReduce(
  function () { emit(this.email, {ids: [this._id]}); },
  function (email, values) { return {ids: values.reduce(function (all, v) { return v.ids.concat(all); }, [])}; },
  {out: {replace: "tmp.duplicates"}});
db[groups.result].find().forEach(function (group) {
  var ids = group.value.ids.sort(function (a, b) { return a - b; });
  db.contacts.remove({_id: {$in: ids.slice(1)}});
});
print(groups.drop(), db.contacts.count(), db.contacts.stats().count, db.getCollectionNames());
printjson(db.contacts.find({}, {_id: 0}, 2, 3).hint({_id: 1}).maxTimeMS(60000).toArray());
