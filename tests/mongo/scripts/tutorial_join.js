// Joins two collections by reducing both into one.
db.authors.insert([{_id: 1, name: "Ada"}, {_id: 2, name: "Bo"}, {_id: 3, name: "Cy"}]);
db.posts.insert([{author: 1, title: "b"}, {author: 2, title: "c"}, {author: 1, title: "a"}, {author: 9, title: "z"}]);
var merge = function (key, values) {
  var joined = {};
  values.forEach(function (value) {
    if ("titles" in value) joined.titles = value.titles.concat(joined.titles || []);
    if ("name" in value) joined.name = value.name;
  });
  return joined;
};
db.authors.mapReduce(function () { emit(this._id, {name: this.name}); }, merge, {out: {reduce: "joined"}});
db.posts.mapReduce(function () { emit(this.author, {titles: [this.title]}); }, merge, {out: {reduce: "joined"}});
db.joined.find().sort({_id: 1}).forEach(function (row) {
  db.joined.update({_id: row._id}, {name: row.value.name || null, titles: (row.value.titles || []).sort()});
});
db.joined.find().sort({_id: 1}).forEach(printjson);
