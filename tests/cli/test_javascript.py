"""JavaScript functors. Where a value is MongoDB's to define, the expected one is what 8.0 gives."""
import functools
import hashlib
import json
import math
import random
import shutil
import signal
import subprocess

from harness import ENV, MAPFOLD, CommandTest

SUM = "function (key, values) { return Array.sum(values); }"
FIRST = "function (key, values) { return values[0]; }"
# Enough text for several chunks, so that a parallel job would use several workers.
MANY = [{"i": i, "pad": "x" * 200} for i in range(20000)]


def function(body):
    return f"function () {{ {body} }}"


class JavaScriptTest(CommandTest):
    def job(self, documents, map_, reduce=FIRST, *options):
        self.write("in.jsonl", documents)
        return ["run", "in.jsonl", "--map", map_, "--reduce", reduce, *options]

    def evaluate(self, expressions, document=None, **options):
        body = "".join(f"emit({i}, {expression});\n" for i, expression in enumerate(expressions))
        return [value for _, value in self.pairs(*self.job([document or {}], function(body)), **options)]

    def check(self, cases, document=None, **options):
        self.assertEqual(dict(zip(cases, self.evaluate(cases, document, **options))), cases)


class Sources(JavaScriptTest):
    def test_forms_of_a_map(self):
        for source in ["function () { emit(this.k, 1); }", "/* a */ function named() { emit(this.k, 1) }; // b",
                       "(function () { emit(this.k, 1); })", "emit(this.k, 1);", "() => emit(this.k, 1)",
                       "doc => { emit(doc.k, 1); }", "({k}) => emit(k, 1)", "(...all) => emit(all[0].k, 1)",
                       "var map = function () { emit(this.k, 1); };", "\ufefffunction () { emit(this.k, 1); }"]:
            with self.subTest(source):
                self.write("map.js", source)
                self.assertEqual(self.pairs(*self.job([{"k": "a"}] * 2, "@map.js", SUM)), [("a", 2)])

    def test_a_body_gives_its_last_expression(self):
        for source in ["Array.sum(arguments[1])", "var é = '😀', all = arguments[1]; Array.sum(all); // sum",
                       "return Array.sum(arguments[1])"]:
            self.write("reduce.js", source)
            self.assertEqual(self.pairs(*self.job([{}] * 3, "emit(1, 2)", "@reduce.js")), [(1, 6)])

    def test_what_is_no_function_is_refused_without_documents(self):
        for source, says in [("function () {\n emit(1, 1;\n}", ["map function", "line 2", "SyntaxError"]),
                             ("function a() {}\nfunction b() { emit(1, 1); }", "one function"),
                             ("", "one function"), ("}; {", "SyntaxError"),
                             ("async function () { emit(1, 1); }", "promises"),
                             ("function () { Promise.resolve().then(() => emit(1, 1)); }", "promises"),
                             ("function* () { emit(1, 1); }", "generator")]:
            with self.subTest(source):
                self.write("map.js", source)
                self.refuses(*self.job([], "@map.js"), says=says, status=2)

    def test_reading_a_function_takes_no_exponential_time(self):
        steps = "".join(f"x = x && x.{name};" for name in "bcdefghijklmnop")
        nested = "t[" * 40 + "0" + "] += 1" * 40
        for source in [function(f"var x = this.a; {steps} emit(x || 0, this.n);"),
                       function(f"var t = [0]; {nested}; emit(0, this.n);"),
                       function("var x = Object; " + "x = x?.keys || x?.prototype;" * 40 + "emit(0, this.n);"),
                       function(f"emit({'0 + ' * 3000} 0, this.n);"),
                       "/* a */ " * 80 + function("emit(0, this.n);")]:
            with self.subTest(source[:60]):
                self.write("map.js", source)
                self.assertEqual(self.pairs(*self.job([{"a": {"b": {}}, "n": 2}], "@map.js")), [(0, 2)])
        deep = {"a": {"b": {"c": {"d": {"e": {"f": {"g": {"h": 7}}}}}}}}
        self.assertEqual(self.pairs(*self.job([deep], function(f"var x = this.a; {steps[:98]} emit(x, 1);"))), [(7, 1)])

    def test_mixes_with_registered_functors(self):
        documents = [{"k": "a", "n": 1}, {"k": "a", "n": 4}]
        self.assertEqual(self.pairs(*self.job(documents, "emit(k, n)", SUM)), [("a", 5)])
        self.assertEqual(self.pairs(*self.job(documents, function("emit(this.k, this.n)"), "avg",
                                              "--finalize", "(key, mean) => key + mean")), [("a", "a2.5")])

    def test_combine(self):
        job = self.job(MANY, function("emit('k' + this.i % 2, {n: 1})"),
                       "(key, values) => ({n: Array.sum(values.map(v => v.n))})", "--combine")
        self.assertEqual(self.pairs(*job), [("k0", {"n": 10000}), ("k1", {"n": 10000})])


class Types(JavaScriptTest):
    def test_documents_survive_a_round_trip(self):
        text = ('{"long":9007199254740993,"least":-9223372036854775808,"huge":123456789012345678901234567890,'
                '"decimal":{"$numberDecimal":"1.50"},"zero":-0.0,"text":"é😀\\u0000","far":{"$date":{"$numberLong":'
                '"9000000000000000000"}},"regex":{"$regularExpression":{"pattern":"a/b","options":"i"}},"pcre":'
                '{"$regularExpression":{"pattern":"(?i)a++","options":"x"}},"code":{"$code":"while (true);"},'
                '"years":{"b":1,"2024":2,"2023":3},"__proto__":{"x":1},"":[[],{}],"ref":{"$ref":"c","$id":1}}\n')
        # Enough of them for their shape to be compiled.
        self.write("in.jsonl", text * 100)
        out = self.output("run", "in.jsonl", "--map", function("emit(undefined, this)"), "--reduce", "(k, all) => all")
        self.assertEqual(out, '{"_id":null,"value":[' + ",".join([text.strip()] * 100) + "]}\n")

    def test_many_shapes(self):
        chance = random.Random(1)
        names = ["a", "b", "7", "3", "é", 'q"', "\u2028", "constructor", "__proto__", "a_long_name_1", "a_long_name_2"]
        documents = [{name: i for name in chance.sample(names, chance.randrange(4))} for i in range(30000)]
        [(_, got)] = self.pairs(*self.job(documents, function("emit(0, this)"), "(key, all) => all"))
        self.assertEqual(json.dumps(got), json.dumps(documents))

    def test_only_building_what_is_read_changes_nothing(self):
        documents = [{"a": a} for a in [{"b": {"c": 1}, "length": 7, "0": 2}, {"b": [5]}, {"b": None}, {}, [1], "text",
                                        True, False, 0, None, {"valueOf": 1}]] + [{}, [1, 2]]
        for body in ["emit(0, this.a && this.a.b ? this.a.b.c : 'none')", "emit(0, this.a?.length)",
                     "var a = this.a || {}; emit(0, [a[0], typeof a.b, a.b == null])", "emit(0, this.a && this.a)",
                     "var {a, ...rest} = this; emit(0, [rest, typeof a?.valueOf])", "emit(0, 'a' in this)",
                     "var n = 0; for (var o = this.a; o; o = o.b) n++; emit(0, n)", "emit(0, this.length)",
                     "var self = this; [1].forEach(function () { emit(0, self.a?.b); })",
                     "[1].forEach(function () { emit(0, this.a); }, this)", "emit(0, eval('this.a'))",
                     "last = this.a; emit(0, last)", "emit(0, this.hasOwnProperty('a'))",
                     "var {a: x = {b: 3}} = this; emit(0, x?.b)"]:
            with self.subTest(body):
                self.write("c.jsonl", documents)
                command = {"mapReduce": "c", "reduce": "(key, all) => all", "out": {"inline": 1}}
                texts = (json.dumps(command | {"map": function(start + body)}) for start in ("", "Object.keys(this); "))
                picked, whole = (self.results("command", "-", stdin=text)[0]["results"] for text in texts)
                self.assertEqual(picked, whole)

    def test_helpers(self):
        self.check({
            "tojson({a: [1, {}], s: 'x\\n'})": '{ "a" : [ 1, { } ], "s" : "x\\n" }',
            "tojson({a: {b: 1}}, '', false)": '{\n\t"a" : {\n\t\t"b" : 1\n\t}\n}',
            "tojsononeline({a: {b: [1, {}]}, c: []})": '{  "a" : {  "b" : [ 1, {  } ] },  "c" : [ ] }',
            "[this.n.top, this.n.bottom, this.n.exactValueString]": [2097152, 1, "9007199254740993"],
            "NumberDecimal(1.1)": {"$numberDecimal": "1.10000000000000"},
            "ISODate('2024-01-02 03:04:05.6789+01:00')": {"$date": "2024-01-02T02:04:05.679Z"},
            "Array.unique([1, '1', 2, null, undefined])": [1, 2, None],
            "Array.unique(['b', 'a', 'b'])": ["b", "a"],
            "String(UUID('00112233445566778899aabbccddeeff'))": 'UUID("00112233-4455-6677-8899-aabbccddeeff")',
            "(b => [b.hex(), b.length(), b.subtype()])(BinData(128, 'AQID'))": ["010203", 3, 128],
            "['a'.localeCompare('B'), (1234.5).toLocaleString()]": [31, "1234.5"],
            "[new Date(0).toLocaleDateString(), '' + new Date(0)]":
                ["01/01/1970", "Thu Jan 01 1970 00:00:00 GMT+0000 (UTC)"],
            "[Object.bsonsize({a: 'xy'}), Object.bsonsize(this.whole)]": [15, 16],
            "tojsononeline({a: [{b: 1}], c: {}})": '{  "a" : [ { "b" : 1 } ],  "c" : {   } }',
            "'\\ud800x'": "\ufffdx",
            "this.ref.getId()": 4,
            "[typeof MinKey, MinKey() === MinKey, MinKey instanceof MinKey, new MaxKey()]":
                ["function", True, True, {"$maxKey": 1}],
        }, {"n": {"$numberLong": "9007199254740993"}, "whole": {"a": 5.0}, "ref": {"$ref": "c", "$id": 4}},
            env={"TZ": "UTC"})

    def test_remainders_are_exact(self):
        rng = random.Random(5)
        numbers = [0.0, -0.0, 1.0, -1.0, 0.1, 1000.0, 2.0 ** 63, -2.0 ** 63, 2.0 ** 63 - 1024, 1e300, 5e-324]
        numbers += [float(rng.randint(-2 ** 62, 2 ** 62) >> rng.randrange(62)) / rng.choice([1, 1, 8])
                    for _ in range(30)]
        rows = [{"x": repr(x), "y": repr(y), "rest": repr(math.fmod(x, y)) if y else "NaN"}
                for x in numbers for y in numbers]
        job = self.job(rows, function("emit(Object.is(+this.x % +this.y, +this.rest), 1);"), "sum")
        self.assertEqual(self.pairs(*job), [(True, len(rows))])

    def test_another_build_of_the_engine_parses_its_own_library(self):
        listed = subprocess.check_output(["ldd", MAPFOLD], text=True).split()
        name = next(word for word in listed if word.startswith("libmozjs"))
        shutil.copyfile(listed[listed.index(name) + 2], self.folder / name)
        self.check({"[2, 1].map(String).sort().join()": "1,2"}, env={"LD_LIBRARY_PATH": str(self.folder)})

    def test_md5(self):
        self.check({f"hex_md5({json.dumps(text)})": hashlib.md5(text.encode()).hexdigest()
                    for text in ["é😀", *("a" * size for size in range(200))]})

    def test_no_way_out(self):
        names = ["load", "read", "os", "require", "fetch", "db", "quit", "native", "WebAssembly", "Reflect.parse"]
        self.check({f"typeof {name}": "undefined" for name in names})

    def test_what_cannot_be_stored(self):
        for value, says in [("new Date('never')", "invalid Date"), ("new Set([1])", "Array.from"),
                            ("10n ** 40n + 1n", "BigInt"),
                            ("new Map()", "fromEntries"), ("(o => o.o = o)({})", "refers to itself"),
                            ("new Array(4e9)", "larger than"), ("Array(999).fill('x'.repeat(1e6))", "larger than"),
                            ("NumberLong(1.5)", "integer"),
                            ("{get a() { emit(1, 1); }}", "emit can be called only")]:
            with self.subTest(value):
                self.refuses(*self.job([{}], function(f"emit(1, {value})"), FIRST, "--memory", "64MB"),
                             says=[says, "in.jsonl:1", "line 1"])

    def test_print_goes_to_standard_error(self):
        done = self.call(*self.job([{"a": 1}], function("print('a', this.a); printjson(this); emit(1, 1)")))
        self.assertEqual((done.stdout, done.stderr), ('{"_id":1,"value":1}\n', 'a 1\n{ "a" : 1 }\n'))


class Zones(JavaScriptTest):
    def test_text_with_no_offset_is_in_the_zone(self):
        cases = {"2024-03-01 10:00:05": "2024-03-01T01:00:05", "2024-3-1 9:05": "2024-03-01T00:05:00",
                 "2024-03-01T10:00": "2024-03-01T01:00:00", "2024/03/01 10:00": "2024-03-01T01:00:00",
                 "2024-3-1": "2024-03-01T00:00:00", "Mar 1 2024 00:00 +0200": "2024-02-29T22:00:00"}
        job = self.job([{"t": text} for text in cases], function("emit(this.t, new Date(this.t).toJSON())"))
        self.assertEqual(dict(self.pairs(*job, "--timezone", "Asia/Tokyo")), {k: v + ".000Z" for k, v in cases.items()})
        # Newer engines refuse an offset with no time.
        job = self.job([{}], function("emit(0, new Date('Mar 1 2024 +0200').toJSON())"))
        self.assertIn(self.pairs(*job, "--timezone", "Asia/Tokyo")[0][1], ["2024-02-29T22:00:00.000Z", None])

    def test_iso_date_drops_no_end_of_its_text(self):
        job = self.job([{"t": "2024-03-01 10:00:00 +0200"}], function("emit(ISODate(this.t), 1)"))
        self.refuses(*job, says="invalid ISO date")

    def test_set_year_is_in_the_zone(self):
        job = self.job([{}], function("var d = new Date(2024, 0, 1); d.setYear(99); emit(0, d.toDateString())"))
        self.assertEqual(self.pairs(*job, "--timezone", "Asia/Tokyo"), [(0, "Fri Jan 01 1999")])

    def test_a_pipelines_functions_have_the_zone_on_all_threads(self):
        self.write("in.jsonl", MANY[:3000])
        pipeline = '[{$set: {h: {$function: {body: "() => new Date(0).getHours()", args: [], lang: "js"}}}}]'
        self.assertEqual(self.pairs("aggregate", "in", "--pipeline", pipeline, "--then", "--map", "emit(h)", "--reduce",
                                    "count", "--timezone", "Asia/Tokyo"), [(9, 3000)])


class Integers(JavaScriptTest):
    KINDS = {"2147483648": "number", "-9007199254740992": "number", "9007199254740993": "bigint",
             "-9223372036854775808": "bigint", "18446744073709551615": "bigint",
             '{"$numberLong":"5000000000"}': "object", '{"$numberDecimal":"1.5"}': "object"}

    def test_every_step_sees_the_same_kind_and_all_digits_come_back(self):
        for text, kind in self.KINDS.items():
            self.write("in.jsonl", f'{{"n":{text}}}\n' * 2)
            number = 5000000000 if "Long" in text else json.loads(text)
            with self.subTest(text):
                self.assertEqual(
                    self.pairs("run", "in.jsonl", "--map", function("emit(this.n, [this.n, typeof this.n])"),
                               "--reduce", "(key, [[n, kind]]) => [n, kind, typeof key, typeof n]"),
                    [(number, [number] + [kind] * 3)])
                for reduce in ["max", "set"]:
                    self.assertEqual(self.pairs("run", "in.jsonl", "--map", "emit(0, n)", "--reduce", reduce,
                                                "--finalize", "(key, n) => typeof [n].flat()[0]"), [(0, kind)], reduce)

    def test_a_built_in_sum_of_emitted_numbers_is_exact(self):
        documents = [{"n": 2 ** 53 - 1}] * 3
        self.assertEqual(self.pairs(*self.job(documents, function("emit(0, this.n)"), "sum")), [(0, 3 * 2 ** 53 - 3)])

    def test_constructors_keep_their_types(self):
        self.check({"typeof NumberLong(5e9)": "object", "typeof NumberDecimal('1'.repeat(25))": "object",
                    "NumberLong(2n ** 60n).exactValueString": str(2 ** 60)})

    def test_a_command_sees_what_mongoimport_would_store(self):
        self.write("c.jsonl", [{"n": 2 ** 40}])
        command = {"mapReduce": "c", "map": function("emit(this.none, this.n instanceof NumberLong)"), "reduce": FIRST,
                   "out": {"inline": 1}}
        [response] = self.results("command", "-", stdin=json.dumps(command))
        self.assertEqual(response["results"], [{"_id": None, "value": True}])


class Slips(JavaScriptTest):
    DOCUMENTS = [{"k": "a", "marks": 1, "user": {"login": "x"}, "items": [{"sku": "s"}], "a.b": {"c": 1}},
                 {"marks": 2, "user": {"login": "y"}, "items": [], "a.b": {}, "json": '{"x": 1}'}]

    def test_a_path_that_no_document_has_must_not_give_undefined(self):
        for body, says in [("emit(0, this.mark)", "marks"), ("emit(0, this.mark + 1)", "marks"),
                           ("emit({u: this.user.logn}, 1)", "user.login"), ("emit(this.mark, this)", "marks"),
                           ("var {mark} = this; emit(0, [new Date(0), mark])", "marks"),
                           ("var u = this.user || {}; emit(u.logn, 1)", "user.logn"),
                           ("this.items.forEach(item => emit(item.skuu, 1))", "items[].skuu"),
                           ("for (const item of this.items) emit(item.skuu, 1)", "items[].skuu"),
                           ("for (i = 0; i < this.items.length; i++) emit(this.items[i].skuu, 1)", "items[].skuu"),
                           ("emit(this.items.sku, 1)", "items.sku"), ("emit(this['a.b'].d, 1)", "`a.b`.d")]:
            with self.subTest(body):
                self.refuses(*self.job(self.DOCUMENTS, function(body), FIRST), says=says)

    def test_what_is_no_slip(self):
        # `k` is undefined for one document.
        for body in ["emit(this.k, this.user.login.length + this.items.length + this.user.login[0])",
                     "emit(this.k ?? null, this.bonus ?? null)", "this.total = 1; emit(this.k, this.total)",
                     "emit(this.k, this.items.map(item => item.sku.toUpperCase()))", "emit(this.k, this.items[0]?.sku)",
                     "var x = this; x = x.user; x = x.login; emit(this.k, x)",
                     "var j = this.json; j = JSON.parse(j || '{}'); emit(this.k, j.x)"]:
            with self.subTest(body):
                self.assertEqual(len(self.pairs(*self.job(self.DOCUMENTS, function(body)))), 2)

    def test_the_whole_input_decides_at_any_thread_count(self):
        for threads in (1, 4):
            self.assertEqual(len(self.pairs(*self.job(MANY + [{"rare": 1}], function("emit(this.rare, 1)"), "sum",
                                                      "--threads", threads))), 2)
            self.refuses(*self.job(MANY, function("emit(0, this.i == 15000 ? this.rare : 1)"), "count",
                                   "--threads", threads), says="rare")


class Batches(JavaScriptTest):
    ALL = "(key, all) => all"

    def test_a_value_is_as_it_was_when_emitted(self):
        body = """var v = {n: 0, list: [], at: new Date(0)};
                  for (; v.n < 3; v.n++) { emit(0, v); v.list.push(v.n); v.at.setTime(1000 + +v.at); }"""
        wanted = [{"n": n, "list": list(range(n)), "at": {"$date": f"1970-01-01T00:00:0{n}Z"}} for n in range(3)]
        self.assertEqual(self.pairs(*self.job([{}] * 2, function(body), self.ALL)), [(0, wanted * 2)])

    def test_values_of_any_size_and_depth_cross_both_ways_in_order(self):
        chance = random.Random(2)

        def value(depth):
            kind = chance.randrange(7 if depth < 12 else 5)
            if kind < 5:
                text = chance.choice("aé😀") * chance.choice([0, 1, 7, 8, 9, 16, 17, 25, 48, 49, 300])
                text += chance.choice(["", "\0", "b"])
                return [None, True, chance.randrange(-9, 9), chance.random(), text][kind]
            size = chance.choice([0, 1, 2, 3] * 9 + [300, 2100] * (depth == 0))
            items = [value(depth + (1 if size < 9 else 11)) for _ in range(size)]
            return items if kind == 5 else {f"n{i}": item for i, item in enumerate(items)}

        documents = [{"v": value(0)} for _ in range(1500)] + [{"v": json.loads('[{"a":' * 20 + "1" + "}]" * 20)}]
        job = self.job(documents, function("emit(0, this.v); emit(0, bsonWoCompare({a: 2}, {a: 1}))"), self.ALL)
        [(_, got)] = self.pairs(*job)
        self.assertTrue(json.dumps(got) == json.dumps([each for d in documents for each in (d["v"], 1)]))

    def test_documents_of_changing_shapes_in_one_batch(self):
        chance = random.Random(4)
        parts = [True, False, None, 7, 2.5, "s", "t" * 20, "u" * 40, [1], {}, {"b": True},
                 {"x": 1, "b": {"c": "v" * 30}}]
        documents = [dict(chance.sample([(name, chance.choice(parts)) for name in "apz"], chance.randrange(4)))
                     for _ in range(600)]
        emits = "emit(0, [this.a === true, this.a?.b?.c ?? null, this.z ?? null])"

        def below(value, name):
            return value.get(name) if isinstance(value, dict) else None

        wanted = [[d.get("a") is True, below(below(d.get("a"), "b"), "c"), d.get("z")] for d in documents]
        self.assertEqual(self.pairs(*self.job(documents, function(emits), "push")), [(0, wanted)])

    def test_long_lists_of_numbers_of_each_kind(self):
        ints, fractions = list(range(-3000, 3000)), [n / 4 for n in range(5000)]
        values = ints + [2 ** 40, 0.1] + fractions + [None] + ints + ["7", 2 ** 60] + fractions
        self.assertTrue(self.pairs(*self.job([{"v": v} for v in values], "emit(0, v)", self.ALL)) == [(0, values)])

    def test_literals_are_emitted_as_any_object_is(self):
        documents = [{"v": v} for v in [1, "t" * 300, [2], None, {"w": 0.5}] * 60]
        for body, wanted in {
            "emit(0, {b: this.v, 'a b': 1})": lambda v: [{"b": v, "a b": 1}],
            "emit(0, {b: 0, 2: 1, b: this.v})": lambda v: [{"2": 1, "b": v}],
            "emit(0, {a: 1, b: this.v}); emit(0, {b: 2, a: 3})": lambda v: [{"a": 1, "b": v}, {"b": 2, "a": 3}],
            "emit(0, {a: 1}); var e = emit; e(0, {z: this.v})": lambda v: [{"a": 1}, {"z": v}],
            "emit(0, {a: 1}); eval('emit(0, {z: 2})')": lambda v: [{"a": 1}, {"z": 2}],
            "emit(0, {a: 1, ...{z: this.v}})": lambda v: [{"a": 1, "z": v}],
            "emit(0, {a: 1, ['z']: 2})": lambda v: [{"a": 1, "z": 2}],
            "var n = 0; emit(0, {get a() { return ++n; }, v: this.v})": lambda v: [{"a": 1, "v": v}],
        }.items():
            with self.subTest(body):
                [(_, got)] = self.pairs(*self.job(documents, function(body), "push"))
                self.assertTrue(json.dumps(got) == json.dumps([each for d in documents for each in wanted(d["v"])]))
        self.refuses(*self.job([{}], function("emit(0, {a: 1})"), function("emit(0, {a: 1})")), says="only by map")

    def test_a_list_gets_small_and_large_values_of_one_batch_in_order(self):
        rng = random.Random(9)
        values = [rng.choice([i, "é" * rng.randrange(3000), {"a": [i, "x" * rng.randrange(90)]}, [], None])
                  for i in range(3000)]
        job = self.job([{"k": i % 3, "v": value} for i, value in enumerate(values)], function("emit(this.k, this.v);"),
                       "function (key, values) { return values; }")
        self.assertEqual(self.pairs(*job), [(key, values[key::3]) for key in range(3)])

    def test_a_failed_emit_that_is_caught_leaves_nothing(self):
        body = "emit(0, 1); try { emit(0, {a: [2], b: new Set()}); } catch (e) { emit(0, {c: 3}); }"
        self.assertEqual(self.pairs(*self.job([{}] * 2, function(body), self.ALL)), [(0, [1, {"c": 3}] * 2)])

    def test_the_first_fault_in_input_order_is_reported(self):
        documents = [{"a": {"n": 1}}] * 300
        emits = function("emit(0, this.a.n)")
        self.refuses(*self.job(documents + [{"a": {"n": "x"}}, {}] + documents, emits, "sum"),
                     says=["jsonl:301:", '"x"'])
        self.refuses(*self.job(documents + [{}, {"a": {"n": "x"}}], emits, "sum"), says=["jsonl:301:", "TypeError"])

    def test_inherited_fields_are_not_emitted(self):
        body = "Object.prototype.extra = 1; Array.prototype[1] = 5; emit(0, {own: this.a})"
        self.assertEqual(self.pairs(*self.job([{"a": [1, 2]}], function(body))), [(0, {"own": [1, 2]})])

    def test_changed_prototypes_do_not_reach_the_tapes(self):
        body = """for (let i = 0; i < 900; i++) Object.defineProperty(Object.prototype, 700 + i, {set() {}});
                  const wide = {};
                  for (let i = 0; i < this.n; i++) wide['n' + i] = i;
                  emit(0, wide);"""
        for size in (600, 20000):
            self.assertEqual(self.pairs(*self.job([{"n": size}], function(body), "first")),
                             [(0, {f"n{i}": i for i in range(size)})])


class ManyAtOnce(JavaScriptTest):
    """Small keys are reduced and finalized many at once, which must not show."""
    KEYS = [{"i": i} for i in range(700)]
    EMIT = "emit(i, i)"

    def test_keys_and_results_of_all_sizes_keep_their_order(self):
        sizes = [[1, 2, 3, 300, 1, 1, 1, 5000][i % 8] if i % 50 < 8 else 2 for i in range(400)]
        documents = [{"k": k, "v": n} for n in range(5000) for k, size in enumerate(sizes) if n < size]
        reduce = """(k, values) => k % 97 == 5 ? undefined :
                    ({text: 'x'.repeat(k % 31 ? 1 : 300000), hash: values.reduce((h, v) => (h * 31 + v) % 1000003)})"""
        finalize = "(k, r) => r && (k % 41 ? [r.text.length, r.hash] : [r.text.length, r.hash, 'y'.repeat(300000)])"

        def result(k):
            hash_ = functools.reduce(lambda h, v: (h * 31 + v) % 1000003, range(sizes[k]))
            return None if k % 97 == 5 else [1 if k % 31 else 300000, hash_] + ["y" * 300000] * (k % 41 == 0)

        job = self.job(documents, "emit(k, v)", reduce, "--finalize", finalize)
        for options in (["--threads", 1], ["--threads", 3, "--memory", "16MB"]):
            self.assertTrue(self.pairs(*job, *options) == [(k, result(k)) for k in range(400)])

    def test_the_first_key_to_fail_is_named_and_no_call_is_made_twice(self):
        def failing(at):
            return f"function (k) {{\n print('call', k); if (k >= {at}) throw 'no'; return 1; }}"

        done = self.refuses(*self.job(self.KEYS, self.EMIT, failing(200)), says="key 200: reduce function: line 2")
        self.assertEqual(done.stderr.count("call 199\n"), 1)
        self.refuses(*self.job(self.KEYS, self.EMIT, failing(200), "--finalize", failing(199)),
                     says="key 199: finalize function: line 2")
        self.refuses(*self.job(self.KEYS, self.EMIT, "k => k == 140 ? new Set() : 1"), says=["key 140:", "a Set"])

    def test_a_limit_comes_before_a_later_failure(self):
        job = self.job(self.KEYS, self.EMIT, "function (k) { if (k == 3) throw 'no'; return k; }")
        self.assertEqual(self.pairs(*job, "--then", "--limit", 2), [(0, 0), (1, 1)])

    def test_finalize_follows_its_own_reduce_where_state_shows_it(self):
        job = self.job(self.KEYS, self.EMIT, "k => last = k", "--finalize", "() => last", "--scope", "{last: 0}")
        self.assertEqual(self.pairs(*job), [(i, i) for i in range(700)])


class State(JavaScriptTest):
    SCOPE = ('{n: 0, box: {n: 0}, boxes: [{n: 0}], list: [], when: ISODate("1970-01-01"), '
             'next: Code("function () { return ++n; }"), getBox: Code("function () { return box; }")}')

    def test_counters_give_the_serial_answer(self):
        self.write("in.jsonl", MANY)
        for count in ["++n", "next()", "++box.n", "++getBox().n", "list.push(0)", "when.setTime(+when + 1)",
                      "(g = typeof g == 'undefined' ? 1 : g + 1)", "(b => ++b.n)(box)", "boxes.map(b => ++b.n)[0]",
                      "(Math.c = (Math.c || 0) + 1)", "(map.c = (map.c || 0) + 1)", "eval('++n')",
                      "(Array.prototype.c = ([].c || 0) + 1)", "([].push.c = ([].push.c || 0) + 1)",
                      "(function () { return ++this.n; })()"]:
            with self.subTest(count):
                source = f"function map() {{ emit({count} - this.i, 1); }}"
                self.assertEqual(self.pairs("run", "in.jsonl", "--map", source, "--reduce", SUM, "--scope", self.SCOPE,
                                            "--threads", 4), [(1, len(MANY))])

    def test_reduce_and_finalize_run_in_key_order_after_map(self):
        job = self.job(MANY, function("n++; emit(-this.i, 1)"), "function () { return n++; }",
                       "--finalize", "(key, value) => value - key", "--scope", "{n: 0}", "--threads", 4)
        self.assertEqual({value for _, value in self.pairs(*job)}, {2 * len(MANY) - 1})

    def test_a_change_through_a_computed_name_is_caught(self):
        body = "var t = {}; t[this.w] = t[this.w] || {}; t[this.w].n = (t[this.w].n || 0) + 1; emit(t[this.w].n, 1);"
        documents = [{"w": "constructor"}] * 2
        self.refuses(*self.job(documents, function(body)), says=["changed Object", "use serial"])
        self.assertEqual(self.pairs(*self.job(documents, function('"use serial"; ' + body))), [(1, 1), (2, 1)])


class Failures(JavaScriptTest):
    def test_errors_name_document_function_and_line(self):
        documents = [{"a": {"b": 1}}, {}]
        self.refuses(*self.job(documents, "function () {\n  emit(this.a.b, 1);\n}"),
                     says=["in.jsonl:2: map function: line 2: TypeError", "emit(this.a.b, 1);"])
        self.refuses(*self.job(documents, 'emit("k")', "function () {\n\n Array.sum(3); }"),
                     says=["reduce function: line 3", '"k"', "must be an array"])
        self.refuses(*self.job(documents, "emit(1)", SUM, "--finalize", "function () {\n throw {why: 1}; }"),
                     says=["finalize function: line 2", '{ "why" : 1 }'])
        self.refuses(*self.job(documents, function("f()"), SUM, "--scope", '{f: Code("function () {\\n g(); }")}'),
                     says=["scope.f, line 2", "g is not defined"])
        self.refuses(*self.job(documents, "emit(1)", function("emit(1, 1)")), says="only by map")

    def test_an_error_keeps_data_from_the_terminal(self):
        done = self.refuses(*self.job([{"s": "\x1b[2J"}], function("throw new Error(this.s)")), says="[2J")
        self.assertNotIn("\x1b", done.stderr)

    def test_a_refusal_by_the_reducer_cannot_be_caught(self):
        self.refuses(*self.job([{}], function("try { emit(1, 'text'); } catch (e) {}"), "sum"), says="in.jsonl:1")

    def test_time_limit(self):
        self.write("c.jsonl", [{}])
        for body in ["for (;;) try { for (;;); } catch (e) {} finally { continue; }", "sleep(1e9)",
                     "/(a+)+b/.test('a'.repeat(80))"]:
            for step in ("map", "reduce"):
                command = {"mapReduce": "c", "map": "emit(1, 1)", "reduce": SUM, "out": {"inline": 1}, "maxTimeMS": 200}
                self.refuses("command", "-", stdin=json.dumps(command | {step: function(body)}), says="time limit")

    def test_ctrl_c(self):
        job = self.job([{}], function("print('looping'); for (;;);"), SUM, "--out", "result")
        with subprocess.Popen([MAPFOLD, *job], cwd=self.folder, env=ENV, stderr=subprocess.PIPE) as process:
            self.addCleanup(process.kill)
            self.assertEqual(process.stderr.readline(), b"looping\n")
            process.send_signal(signal.SIGINT)
            self.assertIn(process.wait(60), (130, -signal.SIGINT))
        self.assertEqual([path.name for path in self.folder.iterdir()], ["in.jsonl"])

    def test_runaway_memory(self):
        for body in ["var a = []; for (;;) a.push(1);", "var a = []; for (;;) try { a.push({}); } catch (e) {}",
                     "var o = {}; for (var i = 0;; i++) o['x'.repeat(1e5) + i] = 1;",
                     "for (var a = [];;) a.push(new Uint8Array(1e6).fill(1));"]:
            with self.subTest(body):
                self.refuses(*self.job([{}], function(body), SUM, "--memory", "64MB"), says=["out of memory", ":1:"])
        self.refuses(*self.job([{}], function("(function f() { f(); })()")), says="too much recursion")

    def test_a_growing_array_is_stopped_early(self):
        # At 30 million elements it would hold several times its limit.
        body = "for (var a = []; a.length < 3e7;) a.push(1); print('unchecked');"
        done = self.refuses(*self.job([{}], function(body), SUM, "--memory", "64MB"), says="out of memory")
        self.assertFalse(done.stderr.startswith("unchecked"))

    def test_threads_do_not_decide_whether_memory_suffices(self):
        # Each call holds 40 of the 64 MiB for a while.
        body = "if (this.i % 2500 == 0) { var a = new Array(5e6).fill(1); for (let i = 0; i < 9; i++) sleep(5); }"
        job = self.job(MANY, function(body + "emit(0, a ? a[9] : 0)"), "sum", "--memory", "128M", "--threads", 4)
        self.assertEqual(self.pairs(*job), [(0, 8)])

    def test_a_large_scope_gets_fewer_workers(self):
        self.write("c.jsonl", MANY)
        command = {"mapReduce": "c", "map": function("emit('k', table['k' + this.i].n)"), "reduce": {"$functor": "max"},
                   "scope": {"table": {f"k{i}": {"n": i, "s": f"{i:040}"} for i in range(60000)}}, "out": {"inline": 1}}
        [response] = self.results("command", "-", "--memory", "256M", "--threads", 16, stdin=json.dumps(command))
        self.assertEqual(response["results"], [{"_id": "k", "value": len(MANY) - 1}])

    def test_garbage_is_not_held_against_a_job(self):
        body = "for (var i = 0; i < 300; i++) var a = new Array(2e5).fill(i); emit(1, a[0]);"
        self.assertEqual(self.pairs(*self.job([{}], function(body), SUM, "--memory", "16MB")), [(1, 299)])


class Slices(JavaScriptTest):
    COUNT = 1100000
    OBJECTS = 150000

    def sliced(self, value, reduce, *options):
        count = self.OBJECTS if value[0] in "{[" else self.COUNT
        emits = function(f"for (var i = 0; i < {count}; i++) emit('k', {value});")
        return self.job([{}], emits, f"function (key, values) {{ {reduce} }}", "--memory", "16MB", *options)

    def test_sound_reducers_give_the_whole_answer(self):
        self.assertEqual(self.pairs(*self.sliced("i", "return Array.sum(values);")), [("k", sum(range(self.COUNT)))])
        ends = "return {first: values[0].first, last: values[values.length - 1].last};"
        self.assertEqual(self.pairs(*self.sliced("{first: i, last: i}", ends)),
                         [("k", {"first": 0, "last": self.OBJECTS - 1})])

    def test_floats_round_alike_at_any_memory_or_the_job_fails(self):
        for value, reduce in [("i * 0.1", "return Array.sum(values);"), ("i ? 1 : 1e16", "return Array.sum(values);"),
                              ("{t: i * 0.1}", "return {t: values.reduce((t, v) => t + v.t, 0)};")]:
            with self.subTest(value):
                job = self.sliced(value, reduce)
                self.assertEqual(self.output(*job), self.output(*job[:-1], "1GB"))
        self.refuses(*self.sliced("i * 0.1", "return values.reduceRight((a, b) => a + b);"), says="left to right")

    def test_a_million_numbers_come_at_once_in_64_megabytes(self):
        job = self.job([{}], function("for (var i = 0; i < 1e6; i++) emit(0, i * 0.1);"), "(key, all) => all.length")
        self.assertEqual(self.pairs(*job, "--memory", "64M"), [(0, 1000000)])

    def test_unsound_reducers_fail(self):
        for value, reduce in [("1", "return values.length;"), ("i", "return Array.avg(values);"),
                              ("i < 1048576 ? 1 : 2", "return Array.avg(values);"),
                              ("i % 7", "return new Set(values).size;"),
                              ("1", "return {n: Array.sum(values.map(v => v.toFixed()).map(Number))};")]:
            with self.subTest(reduce):
                self.refuses(*self.sliced(value, reduce), says=["cannot be reduced in slices", "partial results"])
        self.refuses(*self.sliced("1", "return n += Array.sum(values);", "--scope", "{n: 0}"), says="only once")
        self.refuses(*self.sliced("[i, i, i, i, i, i]", "return values.flat();"), says="outgrows memory")

    def test_with_enough_memory_reduce_gets_all_values(self):
        job = self.sliced("1", "return values.length;")
        self.assertEqual(self.pairs(*job[:-1], "512MB"), [("k", self.COUNT)])
