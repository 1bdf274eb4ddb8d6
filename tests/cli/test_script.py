"""`mapfold script`."""
import json
import os
import random
import resource
import subprocess
import time

from harness import ENV, MAPFOLD, ROOT, CommandTest, json_lines

FILL = "db.c.insertMany([{_id: 1, k: 'a', n: 5}, {_id: 2, k: 'b', n: 7}, {_id: 3, k: 'a', n: 1}]);\n"
JOB = "var m = function () { emit(this.k, this.n); }, r = function (k, v) { return Array.sum(v); };\n"


class ScriptTest(CommandTest):
    def script(self, source, *options):
        self.write("job.js", source)
        return ["script", "job.js", *options]

    def prints(self, source, *lines, options=()):
        self.assertEqual(self.output(*self.script(source, *options)).splitlines(), list(lines))


class Script(ScriptTest):
    def test_scripts_print_what_the_legacy_shell_printed(self):
        scripts = sorted((ROOT / "tests/mongo/scripts").glob("*.js"))
        self.assertTrue(scripts)
        for script in scripts:
            with self.subTest(script.name):
                self.assertEqual(self.output("script", script, "--mongodb", "4.2"),
                                 script.with_suffix(".out").read_text())

    def test_prompt_lines_inside_text_stay(self):
        self.prints("use one\nprint(`${db}\nuse care\nexit\n`.trim());\nuse two\nprint(db);\nexit\nprint(1);",
                    "one", "use care", "exit", "two")

    def test_return_original(self):
        self.prints("db.c.insertOne({}); print(db.c.findOneAndUpdate({}, {$set: {n: 1}}, {returnOriginal: false}).n)",
                    "1")

    def test_console_and_code_with_a_scope(self):
        done = self.call(*self.script(FILL + JOB + """
            var map = Code('function () { emit(0, this.n * rate + extra); }', {rate: 10, extra: 5});
            var [result] = db.c.mapReduce(map, r, {out: {inline: 1}, scope: {extra: 1}}).results;
            console.log('%s of %d:', 'sum', db.c.stats().count, result); console.error(db.version());"""))
        self.assertEqual((done.stdout, done.stderr), ('sum of 3: { "_id" : 0, "value" : 133 }\n', "8.0.0\n"))

    def test_out_reduce_refuses_only_a_reducer_that_counts(self):
        def twice(reducer):
            return FILL + f"""for (const _ of [1, 2])
                db.c.mapReduce(function () {{ emit(this.k, {{s: 'x' + this.n}}); }}, {reducer},
                               {{out: {{reduce: 'o'}}}});
                print(db.o.count());"""

        prepends = "v.reduce((all, one) => one.s + ',' + all, '')"
        for stamp in ["ObjectId()", "ObjectId().str", "Date.now()", "Date()", "new Date().toISOString()"]:
            self.prints(twice(f"(k, v) => (sleep(3), {{at: {stamp}, s: {prepends}}})"), "2")
        for counts in ["v.length", "({n: v.length})", "'n=' + v.length"]:
            self.refuses(*self.script(twice(f"(k, v) => {counts}")), says="do not count values")

    def test_map_reduce(self):
        self.prints(FILL + JOB + """
            var inline = db.c.mapReduce(m, r, {out: {inline: 1}, query: {n: {$gt: 1}}});
            printjson(inline.results); printjson(inline.counts);
            var stored = db.c.mapReduce(m, r, 'totals');
            print(stored.result, stored.ok, tojson(stored.convertToSingleObject()));
            assert.commandWorked(db.runCommand({mapreduce: 'c', map: m, reduce: r, out: {reduce: 'totals'},
                finalize: (k, v) => scale(v), scope: {scale: (v) => v * factor, factor: NumberLong(1)}}));
            db.totals.find().forEach(printjson);""",
                    '[ { "_id" : "a", "value" : 5 }, { "_id" : "b", "value" : 7 } ]',
                    '{ "input" : 2, "emit" : 2, "reduce" : 2, "output" : 2 }',
                    'totals 1 { "a" : 6, "b" : 7 }', '{ "_id" : "a", "value" : 12 }', '{ "_id" : "b", "value" : 14 }')

    def test_a_job_does_not_see_the_scripts_variables(self):
        source = FILL + JOB + "var rate = 2;\ndb.c.mapReduce(function () {\n  emit(rate, 1);\n}, r, 'out');"
        self.refuses(*self.script(source), says=["job.js:4", "line 5", "rate is not defined\n    emit(rate, 1);\n"])

    def test_cursors(self):
        self.prints(FILL + """
            var ids = (cursor) => print(cursor.toArray().map((d) => d._id).join());
            ids(db.c.find().sort({n: -1}).limit(2)); ids(db.c.find({k: /a/}).skip(1)); ids(db.c.find().skip(9));
            var cursor = db.c.find({n: {$lt: 6}});
            while (cursor.hasNext()) print(cursor.next().n);
            print(db.c.countDocuments({k: 'a'}), db.c.find().limit(1).count(), db.c.find().skip(1).size());
            print(db.c.findOne({k: 'z'}), db.c.find()[1].k, db.getCollectionNames());
            db.c.find({_id: 2}, {n: 1, _id: 0})""",
                    "2,1", "3", "", "5", "1", "2 3 2", "null b c", '{ "n" : 7 }')

    def test_distinct(self):
        self.prints("""db.c.insertMany([{a: 2}, {a: [1, NumberLong(2), [3]]}, {a: null}, {}, {a: []}, {a: {b: 'x'}},
                {a: [{b: 'y'}, {b: ['x', 'z']}, [{b: 'hidden'}]], n: 1}]);
            print(JSON.stringify(db.c.distinct('a', {'a.b': {$exists: false}})));
            print(db.c.distinct('a.b'), db.c.distinct('a.0.b'), db.c.distinct('none').length);
            print(db.runCommand({distinct: 'c', key: 'a.1.b', query: {n: 1}}).values);
            db.c.distinct('n')""",
                    "[null,1,2,[3]]", "x,y,z y 0", "x,z", "[ 1 ]")

    def test_the_folder_above_a_dump_suggests_the_database(self):
        self.write("dump/shop/orders.bson", b"")
        done = self.call(*self.script("print(db.orders.count())", "--db", "dump"))
        self.assertEqual((done.returncode, done.stdout), (0, "0\n"))
        self.assertIn("did you mean --db dump/shop?", done.stderr)
        self.refuses("find", "orders", "--db", "dump", says="did you mean --db dump/shop?")

    def test_projections(self):
        self.prints("""db.c.insertOne({_id: 1, a: [{b: 1, c: 2}, 3], d: 4});
            for (const p of [{'a.b': 1}, {'a.b': 0, _id: 0}, {_id: 1}, {_id: 0}])
                print(JSON.stringify(db.c.findOne({}, p)));
            assert.throws(() => db.c.findOne({}, {a: 1, d: 0}));""",
                    '{"_id":1,"a":[{"b":1}]}', '{"a":[{"c":2},3],"d":4}', '{"_id":1}', '{"a":[{"b":1,"c":2},3],"d":4}')

    def test_projections_of_part_of_an_array(self):
        """The answers are MongoDB 8.0's."""
        cases = [("{}", "{a: {$slice: -1}, e: 1}", '{"_id":1,"a":[4],"e":1}'),
                 ("{}", "{a: {$slice: [1, 2]}, _id: 1}", '{"_id":1,"a":[2,3]}'),
                 ("{}", "{c: {d: {$slice: 1}}, a: 0, b: 0}", '{"_id":1,"c":{"d":[7]},"e":1}'),
                 ("{}", "{b: {$elemMatch: {k: 2}}, e: 1}", '{"_id":1,"e":1,"b":[{"k":2,"l":[3,4]}]}'),
                 ("{}", "{b: {$elemMatch: {k: 9}}}", '{"_id":1}'),
                 ("{}", "{a: {$elemMatch: {$gt: 2}}, _id: 0}", '{"a":[3]}'),
                 ("{'b.k': 2}", "{'b.l.$': 1, e: 1}", '{"_id":1,"b":[{"l":[3,4]}],"e":1}'),
                 ("{}", "{x: {$slice: ['$a', 1]}}", '{"_id":1,"x":[1]}')]
        self.prints("""db.c.insert({_id: 1, a: [1, 2, 3, 4], b: [{k: 1, l: [1, 2]}, {k: 2, l: [3, 4]}, 5],
                c: {d: [7, 8, 9]}, e: 1});
            assert.throws(() => db.c.findOne({}, {'a.$': 1}));"""
                    + "".join(f"print(JSON.stringify(db.c.findOne({query}, {fields})));" for query, fields, _ in cases),
                    *[wanted for _, _, wanted in cases])

    def test_a_loop_of_inserts_and_a_long_cursor(self):
        self.prints("""for (let i = 0; i < 20000; i++) db.c.insertOne({i, pad: 'x'.repeat(200)});
            let next = 0;
            const ids = new Set();
            db.c.find().forEach((d) => { assert.eq(next++, d.i); ids.add(d._id.str); });
            db.c.find().sort({$natural: -1}).skip(2).limit(19000).forEach((d) => assert.eq(--next - 2, d.i));
            print(next, ids.size);""", "1000 20000", options=["--memory", "64M"])

    def test_types_survive_the_store(self):
        self.prints("""db.c.insertOne({_id: 1, a: NumberLong(5), b: NumberLong('9007199254740993'),
                c: ISODate('2024-01-01')});
            printjsononeline(db.c.findOne({c: {$gte: new Date(0)}}));""",
                    '{  "_id" : 1,  "a" : NumberLong(5),  "b" : NumberLong("9007199254740993"),  '
                    '"c" : ISODate("2024-01-01T00:00:00Z") }')

    def test_an_id_is_unique(self):
        self.write("data/c.jsonl", [{"_id": 2}])
        self.refuses(*self.script(FILL, "--db", "data"), says=["job.js:1", "E11000"])
        self.assertEqual([d["_id"] for d in json_lines((self.folder / "data/c.jsonl").read_text())], [2, 1])
        self.refuses(*self.script("var id = db.c.insertOne({}).insertedId; db.c.insertOne({_id: id});"), says="E11000")

    def test_without_db_no_file_is_touched(self):
        kept = self.write("c.jsonl", [{"a": 1}])
        (self.folder / "tmp").mkdir()
        self.prints("print(db.c.drop(), db.c.count()); db.d.insertOne({});", "false 0", options=["--temp-dir", "tmp"])
        self.assertEqual(os.listdir(self.folder / "tmp"), [])
        self.refuses(*self.script(JOB + "db.c.mapReduce(m, r, 'o')"), says=["no collection c", "--db"])
        self.assertTrue(kept.exists())
        self.prints("print(db.c.drop())", "true", options=["--db", "."])
        self.assertFalse(kept.exists())

    def test_a_name_stays_in_the_database(self):
        kept = self.write("c.jsonl", [{}])
        (self.folder / "data").mkdir()
        for call in ("drop()", "insertOne({})"):
            self.assertEqual(self.call(*self.script(f"db['../c'].{call}", "--db", "data")).returncode, 1)
        self.assertEqual(kept.read_text(), "{}\n")

    def test_two_databases_are_not_mixed_up(self):
        self.prints("use shop\n" + FILL + JOB + """db.c.mapReduce(m, r, {out: {replace: 'totals', db: 'shop'}});
            print(db.getSiblingDB('shop').totals.count());""", "2")
        kept = self.write("shop/c.jsonl", [{"k": 1, "n": 1}])
        for use in ["db.getSiblingDB('scratch').c.drop();", "use scratch\ndb.dropDatabase();",
                    "db.c.mapReduce(m, r, {out: {replace: 'c', db: 'scratch'}});",
                    "db.adminCommand({renameCollection: 'shop.c', to: 'scratch.c'});"]:
            self.refuses(*self.script(JOB + use, "--db", "shop"), says=["no database scratch", "--db-name scratch"])
        self.refuses(*self.script("db.c.count(); new Mongo('backup').getDB('shop').c.drop();", "--db", "shop/"),
                     says="second server")
        self.assertEqual((os.listdir(kept.parent), kept.read_text()), (["c.jsonl"], '{"k": 1, "n": 1}\n'))
        self.prints("print(db, connect('localhost:27017/scratch').c.count())", "scratch 1",
                    options=["--db", "shop", "--db-name", "scratch"])

    def test_a_root_has_a_folder_for_each_database(self):
        self.write("root/shop/orders.jsonl", [{"_id": 1}])
        notes = self.write("root/shop/notes.txt", "mine")
        self.prints("""use shop
            db.getSisterDB('copy').orders.insert(db.orders.findOne());
            show dbs
            show collections
            db.dropDatabase();
            print(db.getMongo().getDBNames());
            assert.throws(() => db.getSiblingDB('..').c.insert({}));""",
                    "copy  0.000GB", "shop  0.000GB", "orders", "copy", options=["--root", "root"])
        self.assertEqual(os.listdir(notes.parent), ["notes.txt"])
        self.refuses(*self.script("", "--root", "root", "--db", "root"), says="not both", status=2)

    def test_a_failed_command_is_never_silent(self):
        bad = FILL + JOB + "var reply = db.runCommand({mapReduce: 'c', map: m, reduce: 'throw 1', out: 'o'});\n"
        self.prints(bad + "assert.commandFailed(reply); print(/reduce/.test(reply.errmsg));", "true")
        self.refuses(*self.script(bad), says=["job.js:3", "uncaught exception: 1"])
        self.refuses(*self.script(bad + "db.c.drop();"), says="job.js:3")

    def test_a_time_limit_can_be_caught(self):
        self.prints(FILL + JOB + """
            var error = assert.throws(() => db.c.mapReduce(function () { for (;;); }, r, {out: 'o', maxTimeMS: 100}));
            print(/time limit/.test(error.message), db.c.count());""", "true 3")

    def test_what_is_not_supported_says_so(self):
        for source, says in [("db.c.watch()", "db.c.watch() is not supported"), ("db.eval('1')", "db.eval()"),
                             ("db.createCollection('c', {capped: true, size: 9}); 1", "capped"),
                             ("db.createCollection('c', {validator: {a: 1}}); 1", "validator"),
                             ("db.createView('v', 'c', []); 1", "viewOn"),
                             ("db.c.find().collation({locale: 'fr'}).next()", "collation"),
                             ("db.c.findOneAndDelete({}, {includeResultMetadata: true})", "includeResultMetadata"),
                             ("db.c.find({$query: {}, $maxScan: 1}).next()", "maxScan"),
                             ("db.c.createIndex({a: 1}, {uniqe: true})", "did you mean unique?"),
                             ("db.c.save({}); db.c.mapReduce({$functor: '@f'}, 'sum', 'o')", "from a file"),
                             ("db.runCommand({shutdown: 1})", "shutdown"),
                             ("db.c.createIndex({a: 1}, {unique: true})", "unique"), ("\n\nvar = 1", "job.js:3"),
                             ("(async () => { await 1; nothing(); })()", "nothing is not defined")]:
            with self.subTest(source):
                self.refuses(*self.script(source), says=says)

    def test_the_listed_differences_from_mongodb(self):
        self.prints("""db.c.insertMany([{_id: 1, v: Timestamp(0, 0)}, {_id: 2, v: /a/}]);
            db.c.insertOne({_id: 3, v: {$dbPointer: {$ref: 'c', $id: ObjectId()}}});
            print(db.c.findOne().v.t, db.c.find().sort({v: 1}).map((d) => d._id).join(''));
            const joined = db.c.mapReduce(function () { emit(0, '' + this._id); }, (k, v) => v.join(''),
                                          {out: {inline: 1}});
            const twice = {year: 2023, month: 4, day: 1, hour: 23, minute: 30, timezone: 'America/Santiago'};
            print(joined.results[0].value, db.c.aggregate({$set: {v: {$dateFromParts: twice}}}).next().v.toJSON());""",
                    "0 312", "123 2023-04-02T03:30:00.000Z")

    def test_a_hint_sets_the_order_or_is_refused(self):
        """The orders are MongoDB 8.0's."""
        fill = """db.c.insertMany([{_id: 3, a: 1}, {_id: 1, a: 2}, {_id: 2, a: 1}, {_id: 0}]);
            db.c.createIndex({a: -1});
            var ids = (cursor) => print(cursor.toArray().map((d) => d._id).join());"""
        self.prints(fill + """
            for (const hint of ['a_-1', {_id: 1}, {$natural: -1}, {}]) ids(db.c.find().hint(hint));
            ids(db.c.find().hint('a_-1').sort({_id: -1})); ids(db.c.aggregate([{$limit: 2}], {hint: '_id_'}));
            print(db.c.findOneAndDelete({}, {hint: {a: -1}})._id, db.none.find().hint('any').count());
            db.c.deleteOne({}, {hint: '_id_'}); db.c.updateOne({}, {$set: {a: 9}}, {hint: '_id_'});
            ids(db.c.find().sort({a: -1}).batchSize(-1));""",
                    "1,3,2,0", "0,1,2,3", "0,2,1,3", "3,1,2,0", "3,2,1,0", "0,1", "1 0", "2")
        self.prints(fill + """
            db.c.createIndex({p: 1}, {partialFilterExpression: {a: 2}}); db.c.createIndex({s: 1}, {sparse: true});
            for (const hint of [{p: 1}, 's_1', {none: 1}]) {
              for (const use of [() => db.c.deleteMany({}, {hint}), () => db.c.updateMany({}, {$set: {a: 1}}, {hint}),
                                 () => db.c.findOneAndDelete({}, {hint}), () => db.c.find().hint(hint).count(),
                                 () => db.c.distinct('a', {}, {hint}), () => db.c.aggregate([], {hint}),
                                 () => db.c.find({$query: {}, $hint: hint}).next()])
                assert(/hint/.test(assert.throws(use).message));
            }
            print(db.c.count(), db.c.count({a: 1}));""", "4 2")

    def test_a_refused_constraint_stops_writes_until_the_drop(self):
        for ask in ["db.c.createIndex({k: 1}, {unique: true})", "db.c.createIndex({t: 1}, {expireAfterSeconds: 0})",
                    "db.createCollection('c', {collation: {locale: 'fr'}}).ok",
                    "db.runCommand({collMod: 'c', validator: {k: 1}}).ok"]:
            done = self.call(*self.script(f"try {{ {ask}; }} catch (error) {{}}" + """
                for (const write of [() => db.c.insertOne({}), () => db.c.updateOne({}, {$set: {k: 1}}, {upsert: 1}),
                                     () => db.d.aggregate([{$merge: 'c'}])])
                  assert(/takes no more writes/.test(assert.throws(write).message));
                db.d.insertOne({}); print(db.c.count());
                db.dropDatabase(); db.c.insertOne({}); print(db.c.count());"""))
            self.assertEqual((done.returncode, done.stdout), (0, "0\n1\n"), done.stderr)
            self.assertEqual(done.stderr.count("test.c takes no more writes"), 1)

    def test_asserts(self):
        pairs = [("(1)", "(0)"), (".eq([1], [1])", ".eq(1, 2)"), (".neq(1, 2)", ".neq({a: 1}, {a: 1})"),
                 (".docEq({a: 1, b: 2}, {b: 2, a: 1})", ".docEq({a: 1}, {a: 2})"), (".lt(1, 2)", ".lt(2, 2)"),
                 (".lte(2, 2)", ".lte(3, 2)"), (".gt(2, 1)", ".gt(2, 2)"), (".gte(2, 2)", ".gte(1, 2)"),
                 (".between(1, 1, 2)", ".betweenEx(1, 1, 2)"), (".close(1, 1.00001)", ".close(1, 1.001)"),
                 (".contains(1, [1])", ".contains(2, [1])"), (".isnull(undefined)", ".isnull(0)"),
                 (".sameMembers([1, 2], [2, 1])", ".sameMembers([1, 1], [1, 2])"),
                 (".includes('ab', 'b')", ".includes('a', 'b')"),
                 (".throws(() => nothing)", ".throws(() => 1)"),
                 (".doesNotThrow(() => 1)", ".doesNotThrow(() => nothing)"),
                 (".commandWorked({ok: 1})", ".commandWorked({ok: 0})"),
                 (".commandFailed({ok: 0})", ".commandFailed({ok: 1})"),
                 (".writeOK(db.c.insert({}))", ".writeOK({})"), (".soon(() => true)", ".soon(() => false, '', 5, 1)")]
        source = "".join(f"assert{good}; try {{ assert{bad}; print('missed'); }} catch (e) {{ print(e.name); }}\n"
                         for good, bad in pairs)
        self.prints(source, *["Error"] * len(pairs))
        self.refuses(*self.script("\nassert.eq(1, 2, 'sums');"),
                     says="job.js:2: Error: [1] != [2] are not equal : sums")

    def test_quit_and_output_streams(self):
        done = self.call(*self.script("#!/usr/bin/env mongo\nuse shop\n" + FILL + JOB + """print('script');
            db.c.mapReduce(function () { print('job'); }, r, {out: {inline: 1}, limit: 1});
            try { quit(3); } finally { print('too late'); }"""))
        self.assertEqual((done.returncode, done.stdout, done.stderr), (3, "script\n", "job\n"))


class Writes(ScriptTest):
    def start(self, source, **options):
        name = f"job{len(os.listdir(self.folder))}.js"
        self.write(name, source)
        return subprocess.Popen([MAPFOLD, "script", name, "--db", "data"], cwd=self.folder, env=ENV, text=True,
                                stdout=subprocess.PIPE, **options)

    def bytes_moved(self, source):
        with self.start(source) as process:
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            with open(f"/proc/{process.pid}/io") as counters:
                moved = sum(int(line.split()[1]) for line in counters if line.startswith(("rchar", "wchar")))
        self.assertEqual(process.returncode, 0)
        return moved

    def stored(self):
        return self.results("find", "c", "--db", "data")

    def test_a_kill_loses_no_write_that_returned(self):
        source = """for (let i = 0; ; i++) {
              db.c.insertOne({_id: i, n: 0, pad: 'x'.repeat(i % 7 * 1500)});
              if (UPDATES && i > 0) db.c.updateOne({_id: i - 1}, {$inc: {n: 1}});
              if (UPDATES && i % 10 == 9) db.c.deleteOne({_id: i - 5});
              if (i % 40 == 39) db.c.count();
              print(i);
            }"""
        generator = random.Random(1)
        for moment in range(40):
            updates = moment % 2
            path = self.write("data/c.json", "[]" if moment % 8 > 5 else "")
            with self.start(source.replace("UPDATES", str(updates))) as process:
                printed = process.stdout.readline()
                time.sleep(generator.random() * 0.03)
                process.kill()
                last = int((printed + process.stdout.read()).split()[-1])
            # Any other program finds whole documents, but for the end of an append.
            text = path.read_text()
            json.loads(text) if text.startswith("[") else json_lines(text[:text.rfind("\n") + 1])
            documents = self.stored()
            found = {each["_id"]: each["n"] for each in documents}
            self.assertEqual(len(found), len(documents))
            self.assertLessEqual(max(found), last + 1)
            for i in range(last + 1):
                removed = updates and i % 10 == 4
                if i != last and not (removed and i + 5 == last + 1):
                    self.assertEqual(found.get(i), None if removed and i + 5 <= last else updates, (moment, i))
            self.assertIn(last, found)
            self.prints("db.c.insertOne({_id: 'after'}); print(db.c.count());", str(len(found) + 1),
                        options=["--db", "data"])
            self.assertEqual(os.listdir(path.parent), ["c.json"])

    FILL_UP = """let stored = 0;
        for (let i = 0; i < 3000; i++) {
          try {
            db.c.insertOne({_id: i, pad: 'x'.repeat(1000)});
            stored++;
          } catch (error) {
            assert(/cannot write/.test(error.message), error.message);
            if (i > stored + 20) break;
          }
        }
        print(stored);"""

    def test_a_write_past_the_size_limit_fails_at_its_own_line(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (300_001, 300_001))

        stored = int(self.output(*self.script(self.FILL_UP, "--db", "data"), preexec_fn=limit))
        self.assertEqual([each["_id"] for each in json_lines((self.folder / "data/c.jsonl").read_text())],
                         list(range(stored)))
        self.assertGreater(stored, 250)
        # The file cannot grow either, so the journal stays until there is room.
        done = self.refuses(*self.script("""db.c.updateOne({_id: 0}, {$set: {n: 1}});
            let i = 1;
            try { for (;; i++) db.c.updateOne({_id: i}, {$set: {n: 'x'.repeat(500)}}); } finally { print(i); }""",
                                         "--db", "data"), says="File too large", preexec_fn=limit)
        self.assertEqual([each["_id"] for each in self.stored() if "n" in each], list(range(int(done.stdout))))

    def test_a_full_disk_fails_at_its_own_line(self):
        (self.folder / "small").mkdir()
        mount = "unshare --map-root-user --mount sh -ec 'mount -t tmpfs -o size=1m none small"
        if self.shell(mount + "'").returncode:
            self.skipTest("a private mount is not allowed here")
        self.write("job.js", self.FILL_UP)
        done = self.shell(mount + "; mapfold script job.js --db small; cp small/c.jsonl .; ls -A small'")
        stored, *files = done.stdout.split()
        self.assertEqual(files, ["c.jsonl"])
        self.assertEqual(len(json_lines((self.folder / "c.jsonl").read_text())), int(stored))

    def test_concurrent_writers_keep_ids_unique_and_all_count(self):
        source = """let mine = 0;
            for (let i = 0; i < 600; i++) {
              try { db.c.insertOne({_id: i}); mine++; } catch (error) { assert.eq(error.code, 11000); }
              if (i >= 300) db.c.updateOne({_id: 'sum'}, {$inc: {n: 1}}, {upsert: true});
              if (i % 100 == 0) assert.gte(db.c.count(), i);
            }
            print(mine);"""
        processes = [self.start(source) for _ in range(4)]
        self.assertEqual(sum(int(process.communicate()[0]) for process in processes), 600)
        documents = json_lines((self.folder / "data/c.jsonl").read_text())
        self.assertEqual([each for each in documents if "n" in each], [{"_id": "sum", "n": 1200}])
        self.assertEqual(sorted(each["_id"] for each in documents if "n" not in each), list(range(600)))
        self.assertEqual(os.listdir(self.folder / "data"), ["c.jsonl"])

    def test_loops_write_what_they_change(self):
        old = "".join(f'{{"_id": {i}, "price": 1.50, "pad": "{"x" * 500}"}}\n' for i in range(4000))
        path = self.write("data/c.jsonl", old)
        moved = self.bytes_moved("""for (let i = 4000; i < 6000; i++) db.c.insertOne({_id: i});
                for (let i = 2000; i < 6000; i++) db.c.save({...db.c.findOne({_id: i}), seen: true});
                assert.throws(() => db.c.insertOne({_id: 7}));""")
        self.assertLess(moved, 40 * len(old))
        self.assertEqual(path.read_text().splitlines()[:2000], old.splitlines()[:2000])
        self.assertEqual([each["_id"] for each in self.stored() if "seen" in each], list(range(2000, 6000)))

    def test_loops_over_lists_of_ids_are_linear(self):
        size = self.write("data/c.jsonl", [{"_id": i, "pad": "x" * 500} for i in range(2000)]).stat().st_size
        self.assertLess(self.bytes_moved("""for (let i = 0; i < 1000; i += 2) {
              const query = {_id: {$in: [i + 1, i]}};
              assert.eq(db.c.find(query, {_id: 1}).toArray(), [{_id: i}, {_id: i + 1}]);
              assert.eq(db.c.updateMany(query, {$set: {n: 1}}).modifiedCount, 2);
              assert.eq(db.c.deleteMany({...query, n: 1}).deletedCount, 2);
            }"""), 40 * size)
        self.assertEqual([each["_id"] for each in self.stored()], list(range(1000, 2000)))

    def test_a_large_folder_shows_each_change_at_once(self):
        for i in range(150):
            self.write(f"data/c{i}.jsonl", "")
        self.write("data/odd.Json", [{}])
        self.prints("""for (let i = 0; i < 20; i++) {
              assert.isnull(db['n' + i].exists());
              db['n' + i].insertOne({});
              assert.eq(db['n' + i].count(), 1);
              assert(db['c' + i].drop() && !db['c' + i].exists());
            }
            db.n0.renameCollection('prelude');
            assert.eq(db.prelude.count(), 1);
            db.odd.renameCollection('even');
            print(db.even.count(), db.odd.exists(), db.getCollectionNames().length);""", "1 null 151",
                    options=["--db", "data"])

    def test_a_damaged_or_wrapped_file_is_left_alone(self):
        for content, options, says in [('{"_id": 1}\n{"_id": 2, "a', [], "c.json:2"),
                                       ('{"rows": [{"_id": 1}]}', ["--records", "rows"], "--records")]:
            path = self.write("data/c.json", content)
            for write in ["insertOne({})", "updateOne({_id: 1}, {$set: {a: 1}})", "deleteMany({})"]:
                self.refuses(*self.script(f"db.c.{write}", "--db", "data", *options), says=says)
            self.assertEqual((path.read_text(), os.listdir(path.parent)), (content, ["c.json"]))
