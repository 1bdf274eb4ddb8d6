"""Each strict check in each front end: the slip is refused, the remedy that the message names gives the right answer,
and --lenient allows the slip."""
import json
import random
import shlex
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

from harness import CommandTest

ROWS = [
    {"k": 1, "n": "9", "v": 5, "at": "2024-03-01T12:00:00+02:00", "us": "12/31/2023", "paid": "true", "o": "1",
     "c": [{"n": 6, "s": "x"}, {"n": 0, "s": "y"}], "ns": ["9", "10"], "oid": "0123456789abcdef01234567"},
    {"k": 2, "n": "10", "v": "7", "at": "2024-03-01T11:00:00Z", "us": "01/15/2024", "paid": "false", "o": "2",
     "c": [{"n": 1, "s": "z"}], "ns": [], "oid": "0123456789abcdef01234568"},
]
OTHER = [{"id": 1, "_id": {"$oid": "0123456789abcdef01234567"}}]
SUM = "function (key, values) { return Array.sum(values); }"


class Case(NamedTuple):
    """`command` has a § for the slip or the remedy. The message must hold `says`, or else the remedy itself."""
    command: str
    slip: str
    remedy: str
    answer: Any
    says: str = ""


def reduced(reducer, more=""):
    return f"run in --map 'emit(null)' --reduce '{reducer}' --select value {more}"


def found(query):
    return f"find in --query '{query}' --select k"


def staged(*stages):
    return f"aggregate in --pipeline '[{', '.join(stages)}]'"


def grouped(accumulator):
    return staged(f"{{$group: {{_id: null, x: {accumulator}}}}}")


def computed(expression):
    return staged("{$limit: 1}", f"{{$project: {{x: {expression}}}}}")


def scripted(body):
    return f"run in --map 'function () {{ {body} }}' --reduce '{SUM}' --select value"


def converting(command, path, operator, answer):
    """For a pipeline that starts with a §, where the remedy is one more stage."""
    stage = f'{{$set: {{"{path}": {{{operator}: "${path}"}}}}}}'
    return Case(command, "{$match: {}}", stage, answer)


def of_operand(command, path, answer):
    return Case(command, f'"${path}"', f'{{$toDouble: "${path}"}}', answer, "{$toDouble: ...}")


def group(value):
    return [{"_id": None, "x": value}]


KEYS = "{$project: {k: 1}}"
LOOKUP = '{$lookup: {from: "other", localField: "%s", foreignField: "%s", as: "m"}}'
MATCHED = '{$project: {m: {$size: "$m"}}}'

CHECKS = {
    "order": {
        "flags": [
            Case("run in --map 'emit(k, §)' --reduce first --top 1 --select _id", "n", "number(n)", [2], "number("),
            Case("run in --map 'emit(k, §)' --reduce first --order '{value: 1}' --select _id", "at", "time(at)", [1, 2],
                 "time("),
        ],
        "expression": [
            Case(reduced("max(§)"), "n", "number(n)", [10], "number("),
            Case(reduced("arg_max(k, §)"), "us", 'time(us, "%m/%d/%Y")', [2], 'time(..., "%m/%d/%Y")'),
            Case(reduced("bottom(2, k, §)"), "at", "time(at)", [[1, 2]], "time("),
            Case(found("§"), 'n > "9"', 'number(n) > number("9")', [2], "number("),
            Case(found("§"), 'try("9" < n)', 'try(number("9") < number(n))', [2], "number("),
            Case(found("§"), 'at < "2024-03-01T10:30"', 'time(at) < time("2024-03-01T10:30")', [1], "time("),
            Case("find in --limit 1 --select 'greatest(§)'", "ns[0], ns[1]", "number(ns[0]), number(ns[1])", [10],
                 "number("),
        ],
        "filter": [
            Case(found("§"), '{n: {$gt: "9"}}', 'number(n) > number("9")', [2]),
            Case(found("§"), '{us: {$gte: "2024-01-01"}}', 'time(us, "%m/%d/%Y") >= time("2024-01-01")', [2]),
            Case(found("{$expr: {$gt: §}}"), '["$n", "9"]', '[{$toDouble: "$n"}, {$toDouble: "9"}]', [2], "$toDouble"),
        ],
        "pipeline": [
            converting(staged("§", "{$sort: {n: -1}}", "{$limit: 1}", KEYS), "n", "$toDouble", [{"k": 2}]),
            converting(staged("§", "{$sort: {at: 1}}", KEYS), "at", "$toDate", [{"k": 1}, {"k": 2}]),
            converting(staged("§", "{$setWindowFields: {sortBy: {n: 1}, output: {r: {$rank: {}}}}}", KEYS), "n",
                       "$toDouble", [{"k": 1}, {"k": 2}]),
            Case(staged("{$group: {_id: §}}", "{$sort: {_id: 1}}"), '"$n"', '{$toDouble: "$n"}',
                 [{"_id": 9}, {"_id": 10}], "$toDouble"),
            of_operand(grouped("{$max: §}"), "n", group(10)),
            of_operand(grouped("{$minN: {input: §, n: 1}}"), "n", group([9])),
            Case(staged("§", '{$group: {_id: null, x: {$top: {sortBy: {n: -1}, output: "$k"}}}}'), "{$match: {}}",
                 '{$set: {n: {$toDouble: "$n"}}}', group(2), "$toDouble"),
            *(Case(computed(operator), '"$ns"', '{$map: {input: "$ns", in: {$toDouble: "$$this"}}}', [{"x": x}],
                   "$toDouble")
              for operator, x in [("{$max: §}", 10), ("{$maxN: {input: §, n: 1}}", [10]),
                                  ("{$sortArray: {input: §, sortBy: 1}}", [9, 10])]),
        ],
        "javascript": [
            Case("run in --map 'function () { emit(0, §); }' --reduce max --select value", "this.n", "+this.n", [10],
                 "numbers stored as text"),
        ],
    },
    "text among other values": {
        "expression": [
            Case(reduced("count(§)"), "paid", 'lower(paid) == "true"', [1], 'lower(...) == "true"'),
        ],
        "filter": [
            Case(found("§"), "{v: {$gt: 6}}", "number(v) > 6", [2]),
            Case(found("§"), "{v: {$in: [7]}}", "number(v) == 7", [2], "number(v)"),
            Case(found("{v: {$gt: 1§}}"), "", ', $type: "number"', [1], '$type: "number"'),
            Case(found("§"), "{paid: true}", 'lower(text(paid)) == "true"', [1]),
            of_operand(found("{$expr: {$lt: [§, 8]}}"), "v", [1, 2]),
        ],
        "pipeline": [
            converting(staged("§", "{$match: {v: {$gt: 6}}}", KEYS), "v", "$toDouble", [{"k": 2}]),
            of_operand(grouped("{$sum: §}"), "v", group(12)),
            of_operand(grouped("{$avg: §}"), "v", group(6)),
            of_operand(grouped('{$median: {input: §, method: "approximate"}}'), "v", group(5)),
            of_operand(staged("{$project: {x: {$sum: [§, 1]}}}"), "v", [{"x": 6}, {"x": 8}]),
            of_operand(staged("{$project: {x: {$in: [§, [7]]}}}"), "v", [{"x": False}, {"x": True}]),
            of_operand(staged('{$bucket: {groupBy: §, boundaries: [0, 9], default: "no"}}'), "v",
                       [{"_id": 0, "count": 2}]),
            Case(grouped("{$sum: §}"), '"$c.n"', '{$sum: "$c.n"}', group(7), "{$sum: {$sum: "),
            Case(grouped("{$sum: {$cond: [§, 1, 0]}}"), '"$paid"', '{$eq: [{$toLower: "$paid"}, "true"]}', group(1),
                 '{$eq: [{$toLower: ...}, "true"]}'),
        ],
        "javascript": [
            Case(scripted("emit(0, §);"), "this.v", "Number(this.v)", [12], "make it a number"),
            Case("run in --map 'function () { emit(0, NumberDecimal(\"1.5\")); }' --reduce '§' --select 'text(value)'",
                 SUM, "sum", ["3.0"], "the reducer sum"),
        ],
    },
    "keys": {
        "flags": [
            Case("join in other --on '§=id' --select value.left.k", "o", "number(o)", [1]),
            Case("join in other --on 'oid=§' --select value.left.k", "_id", "text(_id)", [1]),
            Case("join in other --on '[k, §]=[id, id]' --select value.left.k", "o", "number(o)", [1]),
        ],
        "pipeline": [
            converting(staged("§", LOOKUP % ("o", "id"), MATCHED), "o", "$toDecimal", [{"m": 1}, {"m": 0}]),
            converting(staged("§", LOOKUP % ("oid", "_id"), MATCHED), "oid", "$toObjectId", [{"m": 1}, {"m": 0}]),
            Case(staged('{$lookup: {from: "other", let: {o: "$o"}, pipeline: [{$match: {$expr: {$eq: ["$id", §]}}}], '
                        'as: "m"}}', MATCHED), '"$$o"', '{$toDecimal: "$$o"}', [{"m": 1}, {"m": 0}]),
        ],
    },
    "paths": {
        "flags": [
            Case("find in --limit 1 --select '§'", "pad", "paid", ["true"]),
            Case("find in --sort '{k: -1}' --limit 1 --select '§'", "c[].ss", "c[].s", ["z"]),
        ],
        "expression": [
            Case("find in --limit 1 --query '§ != \"x\"' --select k", "pad", "paid", [1]),
            Case(reduced("set(§)"), "pad", "paid", [["false", "true"]]),
            Case(reduced("set(c[§ > 3][0].s)"), "nn", "n", [["x"]], "c[].n"),
        ],
        "filter": [Case("find in --limit 1 --query '{§: {$ne: \"x\"}}' --select k", "pad", "paid", [1])],
        "pipeline": [
            Case(computed('"$§"'), "pad", "paid", [{"x": "true"}]),
            Case(staged('{$group: {_id: "$k", total: {$sum: 1}}}', "{$match: {§: {$ne: 0}}}", "{$limit: 1}"), "totl",
                 "total", [{"_id": 1, "total": 1}]),
        ],
        "javascript": [Case(scripted('if (this.§ == "true") emit(0, 1);'), "pad", "paid", [1])],
    },
    "wrong calls": {
        "flags": [
            Case("run in --map 'emit(k, k)' --reduce sum --order '{value: -1}' § --select _id", "--limit 1", "--top 1",
                 [2]),
            Case("run in --map 'emit(k, k)' --reduce sum --order '{value: -1}' --limit 1 § --select _id", "",
                 "--sort '{$natural: 1}'", [1]),
        ],
        "expression": [
            Case(reduced("§"), "avg", "avg(k)", [1.5], "avg(PATH)"),
            Case(reduced("pivot(k, §)"), "percentile(50)", "percentile(50, k)", [{"1": 1, "2": 2}],
                 "percentile(50, PATH)"),
            Case(reduced("avg(c[].n)", "--query '§'"), "c[].n > 3", "any(c[].n > 3)", [3]),
            Case(reduced("avg(§.n)", "--query 'k > 0 && c[].n > 3'"), "c[]", "c[n > 3]", [6]),
            Case("find in --query 'c[].n > 3' --select '§.s'", "c[]", "c[n > 3]", ["x"]),
            Case("run in --map 'emit(c[n > 3].s)' --reduce 'sum(§)'", "c[].n", "c[n > 3].n",
                 [{"_id": "x", "value": 6}]),
            Case("find in --select '[§, c[].n]'", "c[n > 3].s", "c[n > 3][0].s", [["x", 6], ["x", 0], [None, 1]]),
            Case("find in --select '§'", "length(c[n > 3])", "count(c[n > 3])", [1, 0]),
        ],
    },
}


def cases():
    for check, front_ends in CHECKS.items():
        for front_end, each in front_ends.items():
            for case in each:
                yield f"{check} / {front_end}", case


def words(case, part):
    return shlex.split(case.command.replace("§", part))


class Checks(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("in.jsonl", ROWS)
        self.write("other.jsonl", OTHER)

    def assert_refused(self, done, case):
        self.assertIn(done.returncode, (1, 2), done.stdout)
        self.assertIn(case.says or case.remedy, done.stderr)

    def test_each_check_in_each_front_end(self):
        for name, case in cases():
            with self.subTest(name, command=case.command, slip=case.slip):
                self.assert_refused(self.call(*words(case, case.slip)), case)
                self.assertEqual(self.results(*words(case, case.remedy)), case.answer)
                self.output(*words(case, case.slip), "--lenient")

    def as_tasks(self, job):
        """Each document has a map task of its own. Gives the first that fails, or else the reduce task."""
        lines = ""
        for part, row in enumerate(ROWS):
            done = self.call("task", "map", "--part", part, *job[2:], stdin=json.dumps(row))
            if done.returncode != 0:
                return done
            lines += done.stdout
        return self.call("task", "reduce", *job[2:], stdin=lines)

    def test_each_check_in_a_cluster(self):
        for name, case in cases():
            if "$group" not in case.command and (not case.command.startswith("run") or "--limit" in case.command):
                continue
            with self.subTest(name, command=case.command, slip=case.slip):
                self.assert_refused(self.as_tasks(words(case, case.slip)), case)
                done = self.as_tasks(words(case, case.remedy))
                self.assertEqual([json.loads(line) for line in done.stdout.splitlines()], case.answer, done.stderr)

    def test_commands_answer_as_mongodb_does(self):
        pipeline = [{"$match": {"v": {"$lt": 9}}}, {"$group": {"_id": None, "x": {"$sum": "$c.n"}}}]
        for command, answer in [({"aggregate": "in", "pipeline": pipeline, "cursor": {}}, group(0)),
                                ({"find": "in", "sort": {"n": 1}, "projection": {"k": 1}}, [{"k": 2}, {"k": 1}])]:
            self.assertEqual(self.results("command", "-", stdin=json.dumps(command))[0]["cursor"]["firstBatch"], answer)

    def test_a_sort_names_an_expression(self):
        for path, remedy in [("n", "desc(number(n))"), ("us", 'desc(time(us, "%m/%d/%Y"))')]:
            first = ["--limit", 1, "--select", "k"]
            self.refuses("find", "in", "--sort", f"{{{path}: -1}}", *first, says=f"--sort '{remedy}'")
            self.assertEqual(self.results("find", "in", "--sort", remedy, *first), [2])

    def test_out_spares_every_collection_that_is_read(self):
        kept = (self.folder / "other.jsonl").read_text()
        for stage in [LOOKUP % ("k", "id"), '{$unionWith: "other"}', '{$facet: {a: [{$unionWith: "other"}]}}']:
            self.refuses("aggregate", "in", "--pipeline", f'[{stage}, {{$out: "other"}}]',
                         says="another name", status=2)
            self.assertEqual((self.folder / "other.jsonl").read_text(), kept)
            self.output("aggregate", "in", "--pipeline", f'[{stage}, {{$out: "third"}}]')

    def test_remedies_for_reducers_that_cannot_run(self):
        for job, says, remedy, answer in [
            ("--map 'emit(0)' --reduce '{p50: median}'", "median(PATH)",
             "--map 'emit(0)' --reduce '{p50: median(k)}'", {"p50": 1.5}),
            ("--map 'emit(0)' --reduce 'top(3, n, count)'", "--map 'emit(X)' --reduce count --top N",
             "--map 'emit(n)' --reduce count --top 1", 1),
            ("--reduce 'round(avg / count, 1)'", "avg(PATH)", "--reduce 'round(avg(k) / count, 1)'", 0.8),
            ("--reduce 'k / count'", "sum(k)", "--reduce 'sum(k) / count'", 1.5),
        ]:
            with self.subTest(job):
                self.assertIn(says, self.call("run", "in", *shlex.split(job)).stderr)
                self.assertEqual(self.pairs("run", "in", *shlex.split(remedy))[0][1], answer)


class Limits(CommandTest):
    def setUp(self):
        super().setUp()
        self.text = '{"k": 1}\n' * 100_000 + '{"k": 2, "rare": 1}\n'
        self.write("in.jsonl", self.text)

    def test_reading_goes_on_until_a_path_has_been_seen(self):
        for threads in (1, 3):
            done = self.call("find", "in", "--limit", 1, "--select", "{rare}", "--threads", threads)
            self.assertEqual((done.returncode, done.stdout, done.stderr), (0, '{"rare":null}\n', ""))
            self.refuses("find", "in", "--limit", 1, "--select", "{gone}", "--threads", threads,
                         says="none of the 100001 documents")

    def test_what_cannot_be_read_on_gets_a_note(self):
        self.write("bad.jsonl", self.text + "{]\n")
        for source in ["-", "bad"]:
            done = self.call("find", source, "--limit", 1, "--select", "{gone}", stdin=self.text[:900])
            self.assertEqual((done.returncode, done.stdout), (0, '{"gone":null}\n'))
            self.assertRegex(done.stderr, "^note: .*the path gone of --select")


class Order(CommandTest):
    def values(self, values):
        self.write("v.jsonl", [{"k": k, "v": v} for k, v in enumerate(values)])

    def jobs(self):
        yield "find", "v", "--sort", "{v: 1}"
        yield "find", "v", "--sort", "{v: -1}", "--limit", 1
        yield "run", "v", "--map", "emit(0)", "--reduce", "max(v)"
        yield "run", "v", "--map", "emit(0)", "--reduce", "top(2, k, v)"
        yield "aggregate", "v", "--pipeline", '[{$group: {_id: 0, v: {$max: "$v"}}}]'
        yield "aggregate", "v", "--pipeline", '[{$group: {_id: "$v"}}, {$sort: {_id: 1}}]'

    def test_no_false_alarm(self):
        for values in [
            ["02", "10", "01", None, ""],
            ["1984", "300", "Alien", "Brazil", "Heat"],
            ["2024-03-01T10:00:00Z", "2024-03-01T10:00:01.5Z", "2024-03-02T12:00:00+01:00", "2023-01-01"],
            ["01/15/2024", "02/03/2024", "03/02/2024"],
            ["1.2.10", "1.2.9", "10.0.0.1", "9.0.0.1"],
        ]:
            self.values(values)
            for job in self.jobs():
                with self.subTest(values=values, job=job):
                    self.output(*job)

    def test_what_is_out_of_order(self):
        for values in [
            ["9", "", "10", None, "-"],
            ["9%", "10%"],
            ["-1", "-2"],
            ["31.12.2023", "01.01.2024"],
            ["1/5/2024 9:00 AM", "1/5/2024 1:00 PM"],
            ["2024-03-01T00:00:00.0001Z", "2024-03-01T00:00:00.00019Z"],
        ]:
            self.values(values)
            for job in self.jobs():
                with self.subTest(values=values, job=job):
                    self.refuses(*job, says="stored as text")

    def test_numbers_beside_their_text(self):
        self.values([900, "120"])
        self.refuses("find", "v", "--sort", "{v: 1}", says="number(v)")
        for accumulator in ["$min", "$max"]:
            self.refuses("aggregate", "v", "--pipeline", f'[{{$group: {{_id: 0, v: {{{accumulator}: "$v"}}}}}}]',
                         says="$toDouble")

    def test_one_stray_value_is_found_at_any_thread_count(self):
        for at in (0, 29_999):
            values = [f"{n:05}" for n in range(10_000, 40_000)]
            values[at] = "100000"
            self.values(values)
            for job in self.jobs():
                with self.subTest(at=at, job=job):
                    self.refuses(*job, "--threads", 1 + at % 3, says="stored as text")

    def test_a_range_of_iso_times_is_right_or_refused(self):
        rng = random.Random(26)

        def written(zone):
            moment = datetime(2024, 3, 1, tzinfo=zone) + timedelta(hours=rng.choice([-80, -5, -1, 0, 0, 0, 1, 5, 80]),
                                                                   milliseconds=rng.choice([0, 0, 500]))
            shown = moment.astimezone(rng.choice([zone, timezone.utc, timezone(timedelta(hours=-7))]))
            text = shown.isoformat(rng.choice("TTT ")).replace("+00:00", rng.choice(["Z", "+00:00"]))
            if shown.tzinfo is zone and rng.random() < 0.6:
                text = shown.replace(tzinfo=None).isoformat().removesuffix(rng.choice(["T00:00:00", ":00", "!"]))
            return text, moment

        refusals = 0
        for _ in range(120):
            hours = rng.choice([0, 0, 9])
            (text, moment), (bound, limit) = [written(timezone(timedelta(hours=hours))) for _ in range(2)]
            name, sign, holds = rng.choice([("$gt", ">", lambda a, b: a > b), ("$gte", ">=", lambda a, b: a >= b)])
            query = rng.choice([f'{{t: {{{name}: "{bound}"}}}}', f't {sign} "{bound}"'])
            done = self.call("find", "--query", query, "--timezone", f"+0{hours}:00", stdin=json.dumps({"t": text}))
            agree = holds(text, bound) == holds(moment, limit)
            self.assertEqual((done.returncode, bool(done.stdout)), (0, holds(text, bound)) if agree else (1, False),
                             (text, query, hours))
            refusals += not agree
        self.assertGreater(refusals, 10)


class Rules(CommandTest):
    def selected(self, expression, *documents, more=()):
        return self.results("find", "--select", expression, *more, stdin="\n".join(documents))

    def test_a_loop_with_no_elements(self):
        documents = ['{"id": 1, "a": [{"x": 1, "b": [7]}, {"x": 2, "b": []}]}', '{"id": 2, "a": []}']
        for expression, answer in [
            ("a[].x", [1, 2]),
            ("coalesce(a[].x, 0)", [1, 2, 0]),
            ("[id, a[x > 1].x]", [[1, 2], [2, None]]),
            ("[a[].x, a[].b[]]", [[1, 7], [2, None]]),
            ('["constant", a[].x]', [["constant", 1], ["constant", 2]]),
        ]:
            self.assertEqual(self.selected(expression, *documents), answer, expression)
        self.write("in.jsonl", "\n".join(documents))
        for key, reducer, answer in [("a[].x", "sum(coalesce(a[].y, 1))", [(1, 1), (2, 1)]),
                                     ("coalesce(a[].x, 0)", "sum(a[].x)", [(0, 0), (1, 1), (2, 2)])]:
            self.assertEqual(self.pairs("run", "in", "--map", f"emit({key})", "--reduce", reducer), answer)

    def test_an_index_picks_among_matches(self):
        document = '{"o": [{"m": [[1, 2], [3, 4], [5, 6]]}, {"m": [[0]]}]}'
        self.assertEqual(self.selected("o[].m[this[0] > 1][0]", document), [[3, 4], None])
        self.assertEqual(self.selected("o[0].m[this[0] > 1][-1][1]", document), [6])
        self.assertEqual(self.selected("(o[0].m[this[0] > 1])[0]", document), [3, 5])

    def test_fields_in_any_order(self):
        long = ", ".join(f"{{x: {n}, y: 2}}" for n in range(20))
        tests = f"[a == b, a != b, a == c, a in [b], b in [{long}], text(a) == text(b)]"
        document = '{"a": {"x": 1, "y": 2}, "b": {"y": 2, "x": 1.0}, "c": {"y": 1, "x": 2}}'
        self.assertEqual(self.selected(tests, document), [[True, False, False, True, True, False]])

    def test_nan_wins_every_extreme(self):
        extremes = "text([min(v[]), max(v[]), least(v[0], v[1], v[2]), greatest(v[0], v[1], v[2])])"
        self.assertEqual(self.selected(extremes, '{"v": [1, NaN, 2]}')[0].count("NaN"), 4)
        job = ["run", "--map", "emit(0)", "--reduce", "{a: max(v[]), b: max(if(v[] <= Infinity, v[]))}"]
        self.assertEqual(self.pairs(*job, stdin='{"v": [1, NaN, 2]}'), [(0, {"a": {"$numberDouble": "NaN"}, "b": 2})])

    def test_every_digit_of_a_fraction_counts(self):
        self.write("in.jsonl", [{"k": k, "t": f"2024-03-01T00:00:00.000000{k}Z", "ns": k} for k in (1, 3, 2)])
        for time in ["time(t)", 'time(t, "%FT%T%z")', 'epoch(ns, "ns")', "time(t) + 1"]:
            job = ["run", "in", "--map", f"emit(k, {time})", "--reduce", "first", "--top", 3, "--select", "_id"]
            self.assertEqual(self.results(*job), [3, 2, 1], time)
        job = ["--map", "emit(0)", "--reduce", "top(3, k, time(t))"]
        self.assertEqual(self.pairs("task", "reduce", *job, stdin=self.output("task", "map", "in", "--part", 0, *job)),
                         [(0, [3, 2, 1])])

    def test_word_characters_are_unicodes_only_in_expressions(self):
        self.assertEqual(self.selected(r"extract_all(m, /\b\w+\b/)", '{"m": "Évry Malmö"}'), [["Évry", "Malmö"]])
        self.assertEqual(self.output("find", "--query", r"{m: /^\w/}", stdin='{"m": "Évry"}'), "")

    def test_the_time_zone_in_javascript(self):
        moment = '{"t": {"$date": "2024-03-10T04:30:00Z"}}'
        for zone, code, answer in [
            ("America/New_York", "[t.getDate(), t.getDay(), t.getHours(), t.getTimezoneOffset()]", [9, 6, 23, 300]),
            ("America/New_York", "(t.setDate(10), t.toISOString())", "2024-03-11T03:30:00.000Z"),
            ("America/New_York", "new Date(2024, 6, 1).toISOString()", "2024-07-01T04:00:00.000Z"),
            ("+05:30", "[String(t), t.toLocaleDateString()]", ["Sun Mar 10 2024 10:00:00 GMT+0530", "03/10/2024"]),
            ("Asia/Tokyo", '["2024-03-01", "2024-03-01T09:00", "March 1, 2024 09:00", "2024-03-01T01:00+01:00"]'
                           ".map((text) => new Date(text) - Date.UTC(2024, 2))", [0, 0, 0, 0]),
            ("Asia/Tokyo", "[t instanceof Date, t.constructor === Date, String(new Date(NaN).getDay())]",
             [True, True, "NaN"]),
            (None, "t.getHours()", 4),
        ]:
            job = ["run", "--map", f"function () {{ const t = new Date(this.t); emit(0, {code}); }}",
                   "--reduce", "first"]
            self.assertEqual(self.pairs(*job, *(["--timezone", zone] if zone else []), stdin=moment,
                                        env={"TZ": "Europe/Paris"}), [(0, answer)], code)

    def test_the_time_zone_in_tables_and_csv(self):
        job = ["run", "--map", 'emit(bucket(t, "1d"))', "--reduce", "count", "--timezone", "America/St_Johns"]
        for layout in ["table", "csv", "chart"]:
            self.assertIn("2024-02-29T00:00:00-03:30",
                          self.output(*job, "--format", layout, stdin='{"t": "2024-03-01T01:00:00Z"}'))

    def test_text_in_csv(self):
        row = '{"a": "-12.50", "b": "-1+2", "c": "+47", "d": "=1,2"}'
        for more, line in [([], "\"-12.50\",'-1+2,'+47,\"'=1,2\""), (["--verbatim"], '"-12.50",-1+2,+47,"=1,2"')]:
            self.assertEqual(self.output("find", "--format", "csv", *more, stdin=row).splitlines()[1], line)
        self.refuses("find", "--verbatim", stdin=row, says="--format csv", status=2)
