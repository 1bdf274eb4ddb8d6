"""`$where`, `let`, chance, `explain` and `load` in the shell, and the stages that have to spill."""
from harness import CommandTest

EIGHT = "for (let i = 1; i <= 8; i++) db.c.insertOne({_id: i, a: i, l: [i, 0]});\n"


class Shell(CommandTest):
    def prints(self, source, wanted, *options):
        self.assertEqual(self.output("script", "-", *options, stdin=EIGHT + source).strip(), wanted)

    def fails(self, source, says, *options):
        self.refuses("script", "-", *options, stdin=EIGHT + source, says=says)

    def test_where(self):
        self.prints("""db.system.js.insertOne({_id: 'odd', value: function (n) { return n % 2; }});
            print(db.c.count('odd(this.a)'), db.c.distinct('a', {$where: 'obj.a > 6'}),
                  db.c.findOne({_id: 2, $where: 'this.a > 2'}),
                  db.c.updateMany({l: 0, $where: function () { return this.a < 3; }}, {$inc: {'l.$': 5}}).modifiedCount,
                  db.c.deleteMany({$where: 'this.l[1] == 5'}).deletedCount,
                  db.c.findOneAndDelete({$where: 'this.a == 8'}).a, db.c.count())""", "4 7,8 null 2 2 8 5")
        job = """print(db.c.mapReduce(function () { emit(0, this.a); }, (k, v) => Array.sum(v),
                                      {query: {$where: 'this.a > 6'}, out: {inline: 1}}).results[0].value)"""
        self.prints(job, "15", "--mongodb", "4.2")
        self.fails(job, "$where is not allowed")
        self.fails("db.c.updateOne({}, {$pull: {l: {$where: 'true'}}})", "$where")

    def test_let(self):
        self.prints("""const query = {$expr: {$gte: ['$a', '$$n']}};
            print(db.c.findOne(query, {b: '$$n'}, {let: {n: 3}}).b,
                  db.c.updateMany(query, [{$set: {b: '$$n', t: '$$NOW'}}], {let: {n: 6}}).modifiedCount,
                  db.c.distinct('t').length, db.c.findOneAndUpdate(query, {$inc: {a: 1}}, {let: {n: 7}}).b,
                  db.c.deleteMany(query, {let: {n: 8}}).deletedCount,
                  db.c.bulkWrite([{deleteOne: {filter: query}}], {let: {n: 6}}).deletedCount)""", "3 3 1 6 2 1")

    def test_each_command_draws_anew(self):
        source = EIGHT + """const draw = () => db.c.aggregate([{$set: {r: {$rand: {}}}}]).map(d => d.r).join();
            const take = () => db.c.aggregate([{$sample: {size: 5}}]).map(d => d._id).join();
            print(draw()); print(draw()); print(take()); print(take());
            const gone = db.c.deleteMany({$sampleRate: 0.5}).deletedCount;
            assert(gone + db.c.count() == 8);"""
        first, again, other = (self.output("script", "-", *seed, stdin=source) for seed in ([], [], ["--seed", 9]))
        self.assertEqual(first, again)
        self.assertEqual(len(set((first + other).split())), 8)

    def test_explain_changes_nothing(self):
        self.prints("""const e = db.c.explain('executionStats'), query = {a: {$gt: 5}};
            const all = [e.find(query).finish(), e.count(query), e.distinct('a', query), e.remove(query),
                         e.update(query, {$set: {b: 1}}, {multi: true}), e.aggregate([{$match: query}, {$out: 'o'}]),
                         e.mapReduce(function () { emit(this.a, 1); }, (k, v) => 1, {query, out: 'o'})];
            print(all.map(x => x.executionStats.nReturned + '/' + x.executionStats.totalDocsExamined),
                  e.findAndModify({query, remove: true}).executionStats.nReturned, db.c.count({b: null}), db.o.exists(),
                  db.c.aggregate([{$limit: 1}], {explain: true}).queryPlanner.winningPlan.mapfoldPlan[1],
                  'executionStats' in db.c.find().explain())""", ",".join(["3/8"] * 7) + " 1 8 null Limit 1 false")
        self.fails("db.runCommand({explain: {drop: 'c'}}); 1", "no plan")
        self.fails("db.runCommand({explain: {find: 'c', filtre: {}}}); 1", "did you mean filter?")

    def test_load(self):
        self.write("lib/a.js", "var twice = n => 2 * n;\nfunction bad() { nothing(); }\n")
        self.prints("print(load('lib/a.js'), twice(2), __quiet, db.c._shortName, db.c._fullName)",
                    "true 4 false c test.c")
        self.fails("load('lib/a.js'); bad()", "lib/a.js:2")
        self.fails("load('none.js')", "none.js")
        self.fails("db.c.findOne({$where: 'load(\"lib/a.js\")'})", "load is not defined")
        self.fails("db.c.mapReduce(function () { load('lib/a.js'); }, (k, v) => 1, 'o')", "load is not defined")

    def test_documents_need_no_collection(self):
        self.prints("print(db.aggregate([{$documents: '$$d'}], {let: {d: [{a: 1}, {a: 2}]}}).itcount())", "2")
        self.fails("db.c.aggregate([{$documents: []}])", "names no collection")
        self.fails("db.aggregate([{$limit: 1}])", "must start with $documents")
        self.assertEqual(self.results("aggregate", "--pipeline", "[{$documents: [{a: 1}]}]"), [{"a": 1}])
        self.write("in.jsonl", [{"a": 2}])
        self.refuses("aggregate", "in", "--pipeline", "[{$documents: []}]", says="names no collection", status=2)


class Stages(CommandTest):
    COUNT = 6000

    def setUp(self):
        super().setUp()
        self.write("in.jsonl", [{"_id": i, "up": i // 2, "k": i % 3, "pad": "x" * 50} for i in range(self.COUNT)])

    def every_way(self, stages, *options):
        job = ["aggregate", "in", "--pipeline", stages, *options]
        first = self.results(*job, "--threads", 1)
        self.assertTrue(self.results(*job, "--threads", 3, "--memory", "256K") == first, stages)
        return first

    def test_chance_is_fair_and_follows_the_seed(self):
        stages = """[{$match: {$sampleRate: 0.25}}, {$set: {r: {$rand: {}}, s: {$rand: {}}}},
                     {$group: {_id: 0, n: {$count: {}}, r: {$avg: "$r"}, p: {$avg: {$multiply: ["$r", "$s"]}}}}]"""
        [drawn] = self.every_way(stages)
        self.assertAlmostEqual(drawn["n"] / self.COUNT, 0.25, delta=0.03)
        self.assertAlmostEqual(drawn["r"], 0.5, delta=0.03)
        self.assertAlmostEqual(drawn["p"], 0.25, delta=0.03)
        self.assertNotEqual(self.every_way(stages, "--seed", 1), [drawn])
        query = ["find", "in", "--query", "{$sampleRate: 0.25}", "--select", "_id"]
        self.assertEqual(len(self.results(*query)), drawn["n"])
        self.assertNotEqual(self.results(*query, "--seed", 1), self.results(*query))

    def test_a_sample_is_that_of_the_option_in_no_order(self):
        ids = [each["_id"] for each in self.every_way("[{$sample: {size: 900}}]", "--seed", 5)]
        self.assertEqual(sorted(ids), self.results("find", "in", "--sample", 900, "--seed", 5, "--select", "_id"))
        self.assertAlmostEqual(sum(ids[:300]) / 300 / self.COUNT, 0.5, delta=0.08)
        own = self.every_way("""[{$limit: 5}, {$lookup: {from: "in", pipeline: [{$sample: {size: 1}}], as: "m"}},
                                 {$group: {_id: "$m._id"}}]""")
        self.assertEqual(len(own), 5)

    def test_a_graph_and_buckets_spill(self):
        [tree] = self.every_way("""[{$match: {_id: 1}}, {$graphLookup: {from: "in", startWith: "$_id", as: "all",
            connectFromField: "_id", connectToField: "up", depthField: "d"}},
            {$project: {i: "$all._id", d: "$all.d"}}]""")
        self.assertTrue(tree["i"] == list(range(2, self.COUNT)))
        self.assertTrue(tree["d"] == [i.bit_length() - 2 for i in tree["i"]])
        hub = self.every_way("""[{$limit: 2}, {$graphLookup: {from: "in", startWith: "$k", as: "all",
            connectFromField: "k", connectToField: "k"}}, {$project: {n: {$size: "$all"}}}]""")
        self.assertEqual([each["n"] for each in hub], [self.COUNT // 3] * 2)
        buckets = self.every_way('[{$bucketAuto: {groupBy: "$up", buckets: 4, output: {d: {$last: "$$ROOT"}}}}]')
        self.assertEqual([each["d"]["_id"] for each in buckets], [1499, 2999, 4499, 5999])

    def test_searches_that_start_alike_or_not(self):
        for start, of in [("$k", lambda i: i % 3), ("$up", lambda i: i // 2), ("$_id", lambda i: i)]:
            found = self.every_way("""[{$graphLookup: {from: "in", startWith: "%s", as: "all", depthField: "d",
                connectFromField: "up", connectToField: "_id"}}, {$project: {i: "$all._id", d: "$all.d"}}]""" % start)
            depths = [list(range(of(i).bit_length() + 1)) for i in range(self.COUNT)]
            self.assertTrue(found == [{"_id": i, "i": [of(i) >> d for d in each], "d": each}
                                      for i, each in enumerate(depths)], start)

    def test_long_starts_that_differ_at_their_ends(self):
        found = self.every_way("""[{$limit: 4}, {$graphLookup: {from: "in", as: "all", maxDepth: 0,
            startWith: {$concatArrays: [{$range: [-900, 0]}, ["$_id"]]}, connectFromField: "up",
            connectToField: "_id"}}, {$project: {i: "$all._id"}}]""")
        self.assertEqual([each["i"] for each in found], [[0], [1], [2], [3]])

    def test_buckets_keep_the_order_of_their_documents(self):
        buckets = self.every_way('[{$bucketAuto: {groupBy: "$k", buckets: 3, output: {i: {$push: "$_id"}}}}]')
        self.assertTrue([each["i"] for each in buckets] == [list(range(k, self.COUNT, 3)) for k in range(3)])
        many = self.every_way('[{$bucketAuto: {groupBy: "$_id", buckets: 1000000}}]')
        self.assertTrue(many == [{"_id": {"min": i, "max": min(i + 1, self.COUNT - 1)}, "count": 1}
                                 for i in range(self.COUNT)])

    def test_buckets_of_spelt_numbers_name_their_path(self):
        self.write("text.jsonl", [{"price": "9"}, {"price": "10"}])
        self.refuses("aggregate", "text", "--pipeline", '[{$bucketAuto: {groupBy: "$price", buckets: 2}}]',
                     says="$bucketAuto by price would put")

    def test_slips(self):
        graph = '{$graphLookup: {from: "in", startWith: "$up", connectFromField: "%s", connectToField: "%s", as: "a"}}'
        for stage, says in [(graph % ("upp", "_id"), "did you mean up?"), (graph % ("up", "id"), "the path id"),
                            (graph % ("up", "pad"), "text"), ('{$bucketAuto: {groupBy: "$upp", buckets: 2}}', "upp"),
                            ('{$bucketAuto: {groupBy: "$k", buckets: 2, output: {n: {$sum: "$upp"}}}}', "upp")]:
            self.refuses("aggregate", "in", "--pipeline", f"[{stage}]", says=says)
