// Adds each night's visits to running totals, and remembers how far it has come.
var stats = db.getSiblingDB("stats");

function night(visits) {
  db.visits.insertMany(visits);
  var state = stats.state.findOne({_id: "visits"}) || {_id: "visits", until: new Date(0)};
  var latest = db.visits.find().sort({at: -1}).limit(1).next().at;
  db.visits.mapReduce(
    function () { emit({user: this.user, month: this.at.getUTCMonth() + 1}, {seconds: this.seconds, visits: 1, mean: 0}); },
    function (key, values) {
      var sum = {seconds: 0, visits: 0, mean: 0};
      values.forEach(function (v) { sum.seconds += v.seconds; sum.visits += v.visits; });
      return sum;
    },
    {query: {at: {$gt: state.until, $lte: latest}}, out: {reduce: "monthly", db: "stats"},
     finalize: function (key, sum) { sum.mean = sum.seconds / sum.visits; return sum; }});
  state.until = latest;
  stats.state.save(state);
  print("removed", db.visits.remove({at: {$lt: new Date(latest - 864e5)}}).nRemoved);
}

night([{user: "a", at: ISODate("2021-01-30T10:00:00Z"), seconds: 30}, {user: "b", at: ISODate("2021-01-30T11:00:00Z"), seconds: 5}]);
night([{user: "a", at: ISODate("2021-01-31T12:00:00Z"), seconds: 15}, {user: "a", at: ISODate("2021-02-01T01:00:00Z"), seconds: 9}]);
stats.monthly.find().sort({_id: 1}).forEach(printjson);
printjson(stats.state.findOne());
