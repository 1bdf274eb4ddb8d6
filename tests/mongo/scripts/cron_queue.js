function nextId(name) {
  return db.counters.findAndModify({query: {_id: name}, update: {$inc: {seq: 1}}, new: true, upsert: true}).seq;
}
["mail", "report", "backup", "mail"].forEach(function (kind, i) {
  db.jobs.insertOne({_id: nextId("jobs"), kind: kind, priority: i % 3, state: "new", tries: []});
});
var job;
while ((job = db.jobs.findOneAndUpdate({state: "new"}, {$set: {state: "taken"}, $push: {tries: {host: "a", ok: false}}},
                                       {sort: {priority: -1, _id: 1}, returnNewDocument: true})) !== null) {
  print("took", job._id, job.kind, job.tries.length);
  if (job.kind !== "backup") db.jobs.update({_id: job._id, "tries.host": "a"}, {$set: {"tries.$.ok": true, state: "done"}});
}
printjson(db.jobs.findOneAndDelete({state: "done"}, {sort: {_id: -1}, projection: {kind: 1}}));
db.jobs.find().sort({_id: 1}).forEach(printjsononeline);
