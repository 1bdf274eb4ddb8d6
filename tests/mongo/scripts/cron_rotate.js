// Keeps the log short: yesterday's moves to an archive database, and a report replaces the last one.
var logs = db.getSisterDB("logs"), archive = db.getSisterDB("archive");
for (var i = 0; i < 250; i++) logs.current.insert({n: i, level: i % 10 ? "info" : "error", host: "web" + i % 3});
logs.report.insert({stale: true});

assert.commandWorked(logs.current.renameCollection("rotated"));
logs.createCollection("current");
logs.rotated.mapReduce(function () { emit(this.host, this.level == "error" ? 1 : 0); },
                       function (host, values) { return Array.sum(values); }, "report_new");
print(logs.report_new.renameCollection("report").ok);
print(logs.report_new.renameCollection("report", true).ok);
assert.commandWorked(db.adminCommand({renameCollection: "logs.rotated", to: "archive.day1"}));

[logs, archive].forEach(function (database) {
  database.getCollectionNames().forEach(function (name) { print(database[name], database[name].count()); });
});
logs.report.find().sort({_id: 1}).forEach(printjson);
print(archive.stats().objects, archive.dropDatabase().ok, archive.getCollectionNames().length);
print(db.getMongo().getDBNames().filter(function (name) { return name == "logs" || name == "archive"; }));
