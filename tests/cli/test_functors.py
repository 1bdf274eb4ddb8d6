"""The built-in functors, against Python's own arithmetic where it has the same function."""
import math
import random
import statistics

from harness import CommandTest


class Functors(CommandTest):
    def reduce(self, reducer, *values):
        lines = "".join(f'{{"v":{value}}}\n' for value in values)
        output = self.output("run", "--map", "emit(0, v)", "--reduce", reducer, stdin=lines)
        return output.removeprefix('{"_id":0,"value":').removesuffix("}\n")

    def test_statistics_agree_with_python(self):
        generator = random.Random(1)
        values = [1e9 + generator.random() * 10 ** generator.randint(-3, 3) for _ in range(501)]
        for reducer, wanted in {
            "sum": math.fsum(values),
            "avg": statistics.mean(values),
            "min": min(values),
            "stddev": statistics.pstdev(values),
            "median": statistics.median(values),
            "percentile(100)": max(values),
            "percentile(20)": sorted(values)[100],
        }.items():
            self.assertEqual(float(self.reduce(reducer, *values)), wanted, reducer)

    def test_edges(self):
        for reducer, values, wanted in [
            ("median", [1, 2], "1.5"),
            ("median", [9007199254740993, 9007199254740997], "9007199254740995"),
            ("percentile(99.9)", [0, 1000], "999"),
            ("median", ['NumberDecimal("1.10")', 2], '{"$numberDecimal":"1.55"}'),
            ("stddev", [2, 4, 4, 4, 5, 5, 7, 9], "2.0"),
            ("stddev", [1e300, -1e300], "1e+300"),
            ("max", [9007199254740993, "9007199254740992.0"], "9007199254740993"),
            ("max", ['"b"', '"a10"'], '"b"'),
            ("max", ['"10"', '"20"'], '"20"'),
            ("min", ['ISODate("2024-01-02")', 'ISODate("2024-01-01")'], '{"$date":"2024-01-01T00:00:00Z"}'),
            ("set", ['"b"', 2, "2.0", "null", 'NumberDecimal("1.10")'], '[{"$numberDecimal":"1.10"},2,"b"]'),
            ("first", ["null", 1, 2], "1"),
            ("last", [1, 2, "null"], "2"),
            ("count", [1, "null"], "2"),
        ]:
            self.assertEqual(self.reduce(reducer, *values), wanted, reducer)

    def test_a_key_with_only_nulls_is_kept(self):
        for reducer, wanted in {
            "sum": "0",
            "avg": "null",
            "max": "null",
            "stddev": "null",
            "median": "null",
            "first": "null",
            "push": "[]",
            "set": "[]",
            "count_distinct": "0",
        }.items():
            self.assertEqual(self.reduce(reducer, "null"), wanted, reducer)

    def test_a_name_of_a_pivot_with_only_empty_arrays(self):
        self.write("in.jsonl", [{"m": "a", "i": []}, {"m": "b", "i": [1, 2]}])
        reducer = "pivot(m, {n: count + sum(i[]), all: push(i[]), kinds: count_distinct(i[]), most: max(i[])})"
        self.assertEqual(self.pairs("run", "in", "--reduce", reducer), [(None, {
            "a": {"n": 1, "all": [], "kinds": 0, "most": None}, "b": {"n": 4, "all": [1, 2], "kinds": 2, "most": 2}})])

    def test_a_key_keeps_its_spelling(self):
        lines = '{"k":2.0}\n{"k":1.0}\n{"k":1}\n{"k":{"$numberDecimal":"2.50"}}\n'
        self.assertEqual(
            self.output("run", "--map", "emit(k)", "--reduce", "count", stdin=lines),
            '{"_id":1,"value":2}\n{"_id":2.0,"value":1}\n{"_id":{"$numberDecimal":"2.50"},"value":1}\n',
        )

    def test_words_and_ngrams(self):
        self.write("in.txt", "'It's ΟΔΌΣ,' said_2 x\ncafe\u0301 — rock’n’roll\n")
        self.assertEqual(
            [key for key, _ in self.pairs("run", "in.txt", "--map", "words(line)", "--reduce", "sum")],
            ["café", "it's", "rock'n'roll", "said_2", "x", "οδός"],
        )
        self.assertEqual(
            [key for key, _ in self.pairs("run", "in.txt", "--map", "ngrams(3, line)", "--reduce", "sum")],
            ["it's οδός said_2", "οδός said_2 x"],
        )

    def test_the_paths_of_fields_work_as_arguments(self):
        self.write("in.jsonl", [{"a b": {"1": [{"x`y": 1}]}, "this": 2, "2": None, "": True, "$ref": "x"}])
        paths = [key["path"] for key, _ in self.pairs("run", "in", "--map", "fields()", "--reduce", "count")]
        values = [self.pairs("run", "in", "--map", f"emit(0, {path})", "--reduce", "first")[0][1] for path in paths]
        self.assertCountEqual(values, [{"1": [{"x`y": 1}]}, [{"x`y": 1}], {"x`y": 1}, 1, 2, None, True, "x"])

    def test_top(self):
        self.write("in.jsonl", [{"k": k, "v": v} for k, v in [("a", 1), ("c", 5), ("b", 5), ("a", 1), ("d", None)]])
        job = ["run", "in", "--map", "emit(k, {total: v})", "--reduce", "{n: count, total: max}", "--top", 2]
        self.assertEqual([key for key, _ in self.pairs(*job, "--by", "total")], ["b", "c"])
        self.assertEqual([key for key, _ in self.pairs(*job, "--by", "value.n")], ["a", "b"])
        self.refuses(*job, says="--by", status=2)
        self.refuses(*job, "--by", "totl", says="totl")

    def test_mistakes_are_named(self):
        self.write("in.jsonl", [{"k": 1, "user": {"login": "x"}, "rows": [{"q": 1}], "t": {"$date": 0}}] * 2)
        for map_, reduce, status, says in [
            ("emit(user.logn)", "count", 1, "did you mean user.login?"),
            ("emit(login)", "count", 1, "user.login"),
            ("emit(q)", "count", 1, "--records rows"),
            ("emit(k, {a: k})", "{b: sum}", 1, "field b"),
            ("emit(k, t)", "{b: sum}", 1, "in.jsonl:1"),
            ("emit(k, t)", "sum", 1, "found the date"),
            ("words(k)", "sum", 1, "expected text"),
            ("emitt(k)", "sum", 2, "did you mean emit?"),
            ("k", "sum", 2, "write emit(k)"),
            ("lower(k)", "sum", 2, "write emit(lower(k))"),
            ("emit()", "sum", 2, "1 to 2 arguments"),
            ("emit(k)", "sum(k, k)", 2, "0 to 1 arguments"),
            ("emit(k)", "percentile(101)", 2, "0 to 100"),
            ("ngrams(0, k)", "sum", 2, "from 1"),
            ("emit(k", "sum", 2, ")"),
        ]:
            done = self.refuses("run", "in", "--map", map_, "--reduce", reduce, says=says, status=status)
            self.assertEqual(done.stdout, "")
        self.refuses("run", "--map", "emit(0, v)", "--reduce", "min", stdin='{v: "a"}\n{v: true}', says="string")
