// Totals for each customer, first as mapReduce and then as a pipeline.
db.orders.drop();
db.orders.insertMany([
  {_id: 1, customer: "ada", placed: new Date("2020-03-01"), price: 25, items: [{sku: "tea", qty: 5}, {sku: "mug", qty: 5}]},
  {_id: 2, customer: "ada", placed: new Date("2020-03-08"), price: 70, items: [{sku: "tea", qty: 8}]},
  {_id: 3, customer: "bo", placed: new Date("2020-03-08"), price: 50, items: [{sku: "pot", qty: 10}, {sku: "tea", qty: 1}]},
  {_id: 4, customer: "cy", placed: new Date("2020-03-18"), price: 12.5, items: [{sku: "mug", qty: 2}]},
]);
var result = db.orders.mapReduce(
  function () { emit(this.customer, this.price); },
  function (customer, prices) { return Array.sum(prices); },
  {out: "totals"});
print(result.result, result.ok, result.counts.input, result.counts.output);
db.totals.find().sort({_id: 1}).forEach(printjson);

db.orders.mapReduce(
  function () {
    for (var i = 0; i < this.items.length; i++) emit(this.items[i].sku, {count: 1, qty: this.items[i].qty});
  },
  function (sku, parts) {
    var total = {count: 0, qty: 0};
    parts.forEach(function (part) { total.count += part.count; total.qty += part.qty; });
    return total;
  },
  {out: {merge: "by_sku"}, query: {placed: {$gte: new Date("2020-03-02")}},
   finalize: function (sku, total) { total.avg = total.qty / total.count; return total; }});
db.by_sku.find().sort({"value.qty": -1}).forEach(printjson);

db.orders.aggregate([{$group: {_id: "$customer", value: {$sum: "$price"}}}, {$out: "totals2"}]);
printjson(db.totals2.find({}, {value: 1, _id: 0}).sort({value: -1}).toArray());
