"""Later steps, window calls, --per, samples and the joins that stream, against plain Python."""
import itertools
import json
import random
import shlex
import statistics
from collections import Counter, defaultdict

from harness import CommandTest

# One piece in memory; many pieces on several threads; and runs on disk.
WAYS = [["--threads", "1"], ["--threads", "3", "--memory", "64M"], ["--threads", "2", "--memory", "2M"]]


def groups(rows, key):
    return [list(group) for _, group in itertools.groupby(sorted(rows, key=key), key)]


class StepsTest(CommandTest):
    def ask(self, line, **options):
        return self.results(*shlex.split(line), **options)

    def every_way(self, line):
        outputs = {self.output(*shlex.split(line), *way) for way in WAYS}
        self.assertEqual(len(outputs), 1, line)
        return [json.loads(text) for text in outputs.pop().splitlines()]

    def same(self, found, expected):
        """Names the first row that differs, where a diff of all would take minutes."""
        for number, (ours, theirs) in enumerate(zip(found, expected)):
            self.assertEqual(ours, theirs, f"row {number}")
        self.assertEqual(len(found), len(expected))

    def stops(self, line, says, status=1):
        self.refuses(*shlex.split(line), says=says, status=status)


class AgainstPython(StepsTest):
    def setUp(self):
        super().setUp()
        choose = random.Random(29).randrange
        # One user has half of all rows, and most others a few.
        self.rows = [{"id": n, "user": f"u{choose(2) and choose(3000)}", "t": choose(5000), "v": choose(-9, 99),
                      "note": "x" * choose(60)} for n in range(20_000)]
        self.write("in.jsonl", self.rows)
        self.by_user = [sorted(rows, key=lambda row: row["t"]) for rows in groups(self.rows, lambda row: row["user"])]

    def test_first_rows_of_many_partitions(self):
        chance = random.Random(33)
        rows = [{"i": i, "k": chance.randrange(3000), "s": "long and alike at first " * 2 + str(chance.random()) + "x",
                 "pad": "p" * chance.randrange(200)} for i in range(12000)]
        self.write("many.jsonl", rows)
        by_key = groups(rows, lambda row: row["k"])
        for limit in (1, 5):
            expected = [row for each in by_key for row in sorted(each, key=lambda row: row["s"])[:limit]]
            self.same(self.every_way(f"find many --per k --sort s --limit {limit}"), expected)

    def test_calls_that_look_back(self):
        for per, partitions in [("--per user", self.by_user), ("", [sorted(self.rows, key=lambda row: row["t"])])]:
            expected = []
            for rows in partitions:
                first_at, totals = {}, itertools.accumulate(row["v"] for row in rows)
                expected += [[row["id"], n + 1, first_at.setdefault(row["t"], n + 1), total,
                              rows[n - 3]["note"] if n >= 3 else None, max(r["v"] for r in rows[max(n - 4, 0):n + 1])]
                             for n, (row, total) in enumerate(zip(rows, totals))]
            self.same(self.every_way(f"find in {per} --sort t --select "
                                     "'[id, row(), rank(), running(sum(v)), lag(note, 3), running(max(v), 5)]'"),
                      expected)

    def test_calls_that_see_the_whole_partition_come_before_the_limit(self):
        expected = [[row["id"], len(rows), statistics.median(r["v"] for r in rows),
                     rows[n + 1]["note"] if n + 1 < len(rows) else None]
                    for rows in self.by_user for n, row in enumerate(rows[:2])]
        self.same(self.every_way("find in --per user --sort t --limit 2 --select "
                                 "'[id, over(count), over(median(v)), lead(note)]'"), expected)

    def test_long_moving_windows_and_nested_calls(self):
        expected = []
        for rows in self.by_user:
            totals = [0, *itertools.accumulate(row["v"] for row in rows)]
            gaps = itertools.accumulate(n > 0 and row["t"] - rows[n - 1]["t"] > 2 for n, row in enumerate(rows))
            expected += [[row["id"], totals[n + 1] - totals[max(n - 99, 0)], int(count)]
                         for n, (row, count) in enumerate(zip(rows, gaps))]
        self.same(self.every_way("find in --per user --sort t --select "
                                 "'[id, running(sum(v), 100), running(count(t - lag(t) > 2))]'"), expected)

    def test_the_first_of_each(self):
        for per, key in [("user", lambda row: row["user"]),
                         ("'v % 2 == 0, t > 9'", lambda r: (r["v"] % 2 == 0, r["t"] > 9))]:
            expected = [row for rows in groups(self.rows, key)
                        for row in sorted(rows, key=lambda r: (-r["v"], r["t"]))[:3]]
            self.same(self.every_way(f"find in --per {per} --sort 'desc(v), t' --limit 3"), expected)
        counts = Counter((row["v"], row["user"]) for row in self.rows)
        expected = [[*key, counts[key]] for keys in groups(counts, lambda key: key[0])
                    for key in sorted(keys, key=lambda key: (-counts[key], key))[:3]]
        self.same(self.every_way("run in --map 'emit({v, user})' --reduce count --per _id.v --top 3 "
                                 "--select '[_id.v, _id.user, value]'"), expected)

    def test_three_steps(self):
        sizes = Counter(len(rows) for rows in self.by_user if len(rows) > 1)
        self.assertEqual(
            self.every_way("run in --map 'emit(user)' --reduce count --then --query 'value > 1' --map 'emit(value)' "
                           "--reduce count --then --sort 'desc(value * _id), _id' --limit 4 --select _id"),
            sorted(sizes, key=lambda size: (-size * sizes[size], size))[:4])

    def test_joins_that_stream(self):
        users = [{"name": f"u{n % 4000}", "land": n % 7} for n in range(1500, 6000)] + [{"name": None, "land": 9}]
        self.write("users.jsonl", users)
        names = {user["name"] for user in users}
        for kind, wanted in [("semi", True), ("anti", False)]:
            self.same(self.every_way(f"join in users --on user=name --kind {kind}"),
                      [row for row in self.rows if (row["user"] in names) == wanted])
        lands = defaultdict(list)
        for user in users:
            lands[user["name"]].append(user["land"])
        inner = Counter(land for row in self.rows for land in lands.get(row["user"], []))
        active = {row["user"] for row in self.rows}
        for line, counts in [
            ("in users --on user=name --then --map 'emit(right.land)'", inner),
            ("users in --on name=user --then --map 'emit(left.land)'", inner),
            ("in users --on user=name --kind left --then --map 'emit(coalesce(right.land, -1))'",
             inner + Counter(-1 for row in self.rows if row["user"] not in names)),
            ("in users --on user=name --kind right --then --map 'emit(right.land)'",
             inner + Counter(user["land"] for user in users if user["name"] not in active)),
        ]:
            self.assertIn("by a table", self.output("join", *shlex.split(line), "--reduce", "count", "--explain"))
            self.assertEqual(self.every_way(f"join {line} --reduce count --select '[_id, value]'"),
                             sorted(map(list, counts.items())))

    def test_a_sample_is_even_and_always_the_same(self):
        ids = self.every_way("find in --sample 2000 --select id")
        self.assertEqual((len(ids), ids), (2000, sorted(set(ids))))
        for count in Counter(number // 5000 for number in ids).values():
            self.assertAlmostEqual(count, 500, delta=80)
        self.assertEqual(self.ask("find in --sample 3 --select id"), [7814, 9335, 10063])
        self.assertNotEqual(self.ask("find in --sample 3 --seed 1 --select id"), [7814, 9335, 10063])
        self.assertEqual(self.ask("find in --query 'id < 3' --sample 9 --select id"), [0, 1, 2])


class Small(StepsTest):
    def setUp(self):
        super().setUp()
        self.write("in.jsonl", [{"k": "a", "v": 1, "tags": ["x", "y"]}, {"k": "b", "v": 4, "rare": 1, "tags": []},
                                {"k": "a", "v": 3, "tags": ["y"]}, {"k": "b", "v": 2}])
        self.write("names.jsonl", [{"k": "a", "name": "Ann", "tag": "y"}, {"k": "c", "name": "Cy", "tag": "z"}])

    def test_answers(self):
        for line, expected in [
            ("find in --select v --then --select '[this, lag(this), file()]' --limit 2",
             [[1, None, "in.jsonl"], [4, 1, "in.jsonl"]]),
            ("find in --limit 1 --select '{...this, n: over(count)}'",
             [{"k": "a", "v": 1, "tags": ["x", "y"], "n": 4}]),
            ("find in --per k --limit 1 --select 'coalesce(rare, 0)'", [0, 1]),
            ("find in --per k --sort 'desc(v)' --limit 1 --select '[v, rare]'", [[3, None], [4, 1]]),
            ("find in --sort 'k, v > 0' --select 'rank()'", [1, 1, 3, 3]),
            ("find in --limit 2 --select 'running(pivot(k, sum(v) * 2))'", [{"a": 2}, {"a": 2, "b": 8}]),
            ("find in --limit 1 --select 'over({r: max(v) - min(v), who: arg_max(k, v)})'", [{"r": 3, "who": "b"}]),
            ("run in --map 'emit(k, v)' --reduce sum --select 'running(sum)'", [4, 10]),
            ("run in --map 'emit(k, {v})' --reduce '{v: max - min}' --select value.v", [2, 2]),
            ("run in --map 'emit(k, v)' --reduce '(sum - min) / count' --select value", [1.5, 2]),
            ("run in --reduce '(count) - sum(v)' --select value", [-6]),
            ("run in --map 'emit(null, {k, rare})' --reduce 'pivot(k, {rare: count, n: count})' --select value",
             [{"a": {"rare": 0, "n": 2}, "b": {"rare": 1, "n": 2}}]),
            ("run in --map 'emit(null, {rare})' --reduce '{rare: pivot(rare, count)}' --select value.rare",
             [{"null": 3, "1": 1}]),
            ("find in --limit 1 --select 'over(pivot(v % 2 * 1.0, count))'", [{"0": 2, "1": 2}]),
            ("find in --per 'file()' --limit 1 --select v", [1]),
            ("run in --reduce '{...pivot(k, round(avg(v) / 3, 1)), n: count}' --select value",
             [{"a": 0.7, "b": 1, "n": 4}]),
            ("run in --reduce 'percentile(scope(\"p\"), v)' --then --select 'value + scope(\"p\")' --scope '{p: 100}'",
             [104]),
            ("join in names --on k --having '{\"right.name\": \"Ann\"}' --then --sort '{\"left.v\": -1}' "
             "--then --select left.v", [3, 1]),
            ("join in names --on k --then --map 'emit(_id, {left: left.v})' --reduce 'sum(left)'",
             [{"_id": "a", "value": 4}]),
            ("join in names --on k --select '{left: 7}' --then --reduce 'sum(left)' --select value", [14]),
            ("join in names --on 'tags[]=tag' --kind semi --select v", [1, 3]),
            ("join in names --on 'tags[]=tag' --kind anti --having 'v > 2' --select v", [4]),
            ("join in names --on 'tags[]=tag' --kind left --then --map 'emit(_id)' --reduce count "
             "--select '[_id, value]'", [[None, 2], ["x", 1], ["y", 2]]),
            ("find in --limit 1 --select 'zip([tags, [1, 2]])'", [[["x", 1], ["y", 2]]]),
            ("find in --limit 1 --select '[hash(1) == hash(1.0), hash(1) == hash(\"1\"), hash(k), hash([v, null])]'",
             [[True, False, 7673312565251744, 1643779918450618]]),
        ]:
            with self.subTest(line):
                self.assertEqual(self.ask(line), expected)

    def test_a_window_tells_times_apart_as_a_group_does(self):
        self.write("times.jsonl", [{"a": f"2024-01-01T00:00:00.{part}Z"} for part in ("0002", "0001", "0011")])
        reducer = "[count_distinct(time(a)), length(set({t: [time(a)]})), list(pivot(time(a), count).*)]"
        for job in [f"run times --reduce '{reducer}' --select value",
                    f"find times --limit 1 --select 'over({reducer})'"]:
            self.assertEqual(self.ask(job), [[2, 2, [2, 1]]])
        self.assertEqual(self.ask("find times --select 'running(count_distinct(time(a)), 2)'"), [1, 1, 2])

    def test_a_stored_set_takes_the_plainest_spelling(self):
        for value in ("2.0", "2"):
            self.output(*shlex.split("run --reduce 'set(v)' --out seen --out-mode reduce"), stdin=f'{{"v": {value}}}')
        self.assertEqual(self.output("find", "seen", "--select", "value"), "[2]\n")

    def test_advice_for_a_path_that_only_other_documents_have(self):
        self.write("few.jsonl", [{"k": "y", "rare": 1}, {"k": "z"}])
        self.stops("run few --query 'k == \"z\"' --reduce 'sum(rare)'", "left out have it; coalesce(rare, null)")
        self.stops("join in few --on k --kind left --select right.k", "coalesce(right.k, null)")

    def test_an_error_in_a_filter_names_its_option(self):
        for option in "--query", "--having":
            self.refuses("run", "--reduce", "count", option, "{$expr: {$divide: [1, {$subtract: ['$value', 1]}]}}",
                         stdin='{"value": 1}', says=f" {option}: ")

    def test_an_error_names_its_step(self):
        count = "run in --map 'emit(k)' --reduce count"
        for line, says in [
            ("find in --query 'vv > 0' --then --reduce count", "step 1: the path vv of --query"),
            ("find in --query 'v > 0' --then --sort vv", "step 2: the path vv of --sort"),
            ("find in --query 'v > 0' --then --query '{vv: 1}'", "step 2: the path vv of --query"),
            ("find in --select '{r: 1 / (v - 3)}' --then --reduce count", "in.jsonl:3: step 1: --select"),
            ("find in --sort v --then --reduce 'sum(k)'", "in.jsonl:1: step 2: reduce sum(k)"),
            ("run in --map 'emit(k)' --reduce '1 / (count - 2)' --then --reduce count", 'key "a": step 1: reduce'),
            (f"{count} --then --limit 1 --then --map 'emit(valeu)' --reduce count", ["step 3", "did you mean value?"]),
            (f"{count} --select '{{r: 1 / (row() - 2)}}' --then --limit 9", 'key "b": step 1: --select'),
            ("join in names --on v=name --kind anti --then --limit 1", "step 1: nothing can match"),
            ("join in names --on k --then --map 'emit(right.nmae)' --reduce count",
             ["step 2", "did you mean right.name?"]),
            ("aggregate in --pipeline '[{$match: {kk: 1}}]' --then --reduce count", "step 1: the path kk"),
        ]:
            with self.subTest(line):
                self.stops(line, says)
        self.write("bad.jsonl", '{"v": 1}\n{"v": ]\n')
        self.stops("find bad --then --reduce count", "bad.jsonl:2: step 1:")

    def test_slips_in_the_new_options(self):
        self.write("texts.jsonl", [{"k": 1, "t": "9"}, {"k": 1, "t": "10"}])
        self.write("mixed.jsonl", [{"v": True}, {"v": 3}])
        for line, says in [
            ("find in --per kk --limit 1", "the path kk of --per"),
            ("find in --select 'lag(vv)'", "did you mean v?"),
            ("find in --per k --limit 1 --select '[rarre, row()]'", "did you mean rare?"),
            ("find in --sample 1 --select vv", "the path vv"),
            ("find in --select 'running(sum(k))'", "in.jsonl:1: --select"),
            ("find texts --per k --sort t --limit 1", "--sort 'number(t)'"),
            ("find texts --sort '{k: 1, t: -1}' --select 'row()'", "--sort 'k, desc(number(t))'"),
            ("run mixed --reduce 'avg(v)'", "number(...)"),
        ]:
            with self.subTest(line):
                self.stops(line, says)
        self.assertEqual(self.ask("find texts --sort 'k, desc(number(t))' --select t"), ["10", "9"])

    def test_wrong_calls(self):
        for line, says in [
            ("find in --then", "--then needs"),
            ("find in --then --top 1", ["step 2", "--limit"]),
            ("find in --then --map 'emit(k)'", "--map goes with --reduce"),
            ("run in --reduce count --out a --then --limit 1", "after the last --then"),
            ("find in --threads 1 --then --limit 1 --threads 2", "holds for all steps"),
            ("find in --then --limit 1 --out a --out-mode merge", "can only replace"),
            ("aggregate in --pipeline '[{$out: \"a\"}]' --then --limit 1", "$out"),
            ("run in --reduce 'sum(v) / count' --out a --out-mode reduce", "cannot resume"),
            ("run in --map 'emit(k)' --reduce count --per _id --limit 1", "--top 1"),
            ("find in --seed 1", "--sample"),
            ("find in --query 'v > over(median(v))'", "after --then"),
            ("find in --select 'rank()'", "--sort"),
            ("find in --select 'over(v)'", "sum(v)"),
            ("find in --select 'over(sum)'", "sum(PATH)"),
            ("find in --select 'lag(v, 0)'", "from 1 up"),
            ("find in --sort 'tags[]'", "max(tags[])"),
            ("find in --sort 'v desc'", "desc(X)"),
            ("run in --map 'emit(k, v)' --reduce sum --then --reduce sum", "sum(PATH)"),
            ("find in --sort '\"v\"'", "is a constant"),
            ("find in --sort 'desc(lower(\"k\"))'", "is a constant"),
            ("find in --per 'split(\"k\", \"-\")[0]' --limit 1", "is a constant"),
            ("join in names --on 'lower(\"k\")'", "is a constant"),
            ("find in --select 'omit(this, k)'", '"k"'),
            ("find in --query 'v > scope(\"lest\")' --scope '{least: 1}'", "did you mean least?"),
        ]:
            with self.subTest(line):
                self.stops(line, says, status=2)

    def test_out_takes_the_last_step(self):
        for _ in range(2):
            self.output(*shlex.split("find in --per k --limit 1 --then --map 'emit(k, v)' --reduce sum "
                                     "--out totals --out-mode reduce"))
        self.assertEqual(self.pairs("find", "totals"), [("a", 2), ("b", 8)])
        self.stops("find in --then --reduce count --out in", "would replace its input", status=2)

    def test_nested_records(self):
        pages = [{"r": [{"s": [{"n": n}, {"n": 1}], "x": [1]}, {}, {"s": None}] * 3} for n in range(5000)]
        self.write("pages.json", json.dumps({"all": pages}))
        self.write("pages.jsonl", pages)
        for source in ["pages.json --records 'all[].r[].s'", "pages.jsonl --records 'r[].s[]'"]:
            self.assertEqual(self.every_way(f"run {source} --reduce 'sum(n)' --select value"),
                             [3 * (sum(range(5000)) + 5000)])
        self.assertEqual(self.ask("find --records 'a[][]'", stdin='{"a": [[{"n": 1}], [{"n": 2}]]}'),
                         [{"n": 1}, {"n": 2}])
        self.stops("find pages.jsonl --records 'r[].ss'", "has the field r[].ss")
        self.stops("find pages.jsonl --records r.s", "write [] after it")

    def test_tsv_reads_back(self):
        rows = [{"a": "x, y", "b": "tab\there", "c": 'say "hi"'}, {"a": "1", "b": "line\nend", "d": 2}]
        self.write("odd.jsonl", rows)
        text = self.output("find", "odd", "--format", "tsv")
        self.assertTrue(text.startswith('a\tb\tc\td\nx, y\t"tab\there"\t'), text)
        self.write("back.tsv", text)
        self.assertEqual(self.ask("find back.tsv"),
                         [rows[0] | {"d": None}, {"a": "1", "b": "line\nend", "c": None, "d": 2}])

    def test_window_calls_need_one_reduce_task(self):
        task = ["task", "reduce", "--reduce", "count", "--select"]
        lines = self.output("task", "map", "--map", "emit(0)", "--reduce", "count", stdin="{}")
        two = {"stdin": lines, "env": {"mapreduce_job_reduces": "2"}}
        self.assertEqual(self.results(*task, "value", **two), [1])
        self.refuses(*task, "value / over(sum(value))", says="one reduce task", status=2, **two)

    def test_a_scope_has_each_name_once(self):
        self.refuses("find", "--scope", "{a: 1, a: 2}", stdin="{}", says="name a twice", status=2)

    def test_a_reducer_in_brackets_may_mention_a_function(self):
        self.assertEqual(self.pairs("run", "--reduce", '(count(k == "function") + 1) * 2', stdin='{"k": "function"}'),
                         [(None, 4)])
