"""Probable slips are errors, and the remedy that each message names works."""
from harness import CommandTest

COUNT = ["--map", "emit(null)", "--reduce", "count"]
ROWS = [
    {
        "state": "open",
        "n": "120",
        "at": "2024-03-01T10:00:00Z",
        "labels": [{"name": "bug"}],
        "log.level": "warn",
        "user": {"id": 1},
        "body": '{"code": 5}',
        "error": "x",
    },
    {
        "state": "closed",
        "n": "7",
        "at": "2024-03-03T10:00:00Z",
        "labels": [],
        "log.level": "info",
        "user": {"id": 2},
        "body": '{"code": 6}',
    },
]


class Strict(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("in.jsonl", ROWS)

    def count(self, query, *more):
        return sum(value for _, value in self.pairs("run", "in", *COUNT, "--query", query, *more))

    def test_a_query_slip_names_a_remedy_that_works(self):
        for slip, says, remedy, count in [
            ('{stat: {$ne: "closed"}}', "did you mean state?", '{state: {$ne: "closed"}}', 1),
            ('stat != "closed"', "did you mean state?", 'state != "closed"', 1),
            ('{$or: [{state: "open"}, {"user.idd": 2}]}', "user.id?", '{$or: [{state: "open"}, {"user.id": 2}]}', 2),
            ('{labels: {$elemMatch: {nam: "bug"}}}', "labels.name?", '{labels: {$elemMatch: {name: "bug"}}}', 1),
            ('{$expr: {$eq: ["$stat", "open"]}}', "state?", '{$expr: {$eq: ["$state", "open"]}}', 1),
            ('{"labels[].name": "bug"}', "write labels.name", '{"labels.name": "bug"}', 1),
            ('{"log.level": "warn"}', "`log.level` ==", '`log.level` == "warn"', 1),
            ('{"body.code": 5}', "json(body).code", "json(body).code == 5", 1),
            ("{n: {$gt: 50}}", "number(n) > 50", "number(n) > 50", 1),
            ("{n: {$in: [7, 8]}}", "number(n)", "number(n) in [7, 8]", 1),
            ('{$expr: {$gt: ["$n", 50]}}', "{$toDouble: ", '{$expr: {$gt: [{$toDouble: "$n"}, 50]}}', 1),
            ('{at: {$gte: ISODate("2024-03-02")}}', 'time(at) >= ISODate("2024-03-02T',
             'time(at) >= ISODate("2024-03-02")', 1),
            ('{"user.id": "1"}', "without quotes", '{"user.id": 1}', 1),
            ('{labels: "bug"}', "labels.name", '{"labels.name": "bug"}', 1),
        ]:
            with self.subTest(slip):
                self.assertEqual(self.refuses("run", "in", *COUNT, "--query", slip, says=says).stdout, "")
                self.assertEqual(self.count(remedy), count)
                self.output("run", "in", *COUNT, "--query", slip, "--lenient")

    def test_a_path_that_the_query_tests_for_is_optional(self):
        for query, count in [
            ("{gone: null}", 2),
            ("{gone: {$ne: null}}", 0),
            ("{gone: {$in: [null, 1]}}", 2),
            ("gone == null", 2),
            ('{gone: {$exists: true}, "gone.a": 1}', 0),
            ('{$expr: {$ifNull: ["$gone", true]}}', 2),
        ]:
            self.assertEqual(self.count(query), count, query)

    def test_nothing_is_judged_without_documents(self):
        self.assertEqual(self.output("find", "--query", "{a: 1}", "--sort", "{b: 1}", "--select", "c"), "")

    def test_paths_are_judged_over_all_documents_not_those_that_are_kept(self):
        closed = ["find", "in", "--query", '{state: "closed"}']
        self.assertEqual(self.results(*closed, "--sort", "{error: 1}", "--select", "{error}"), [{"error": None}])
        self.assertEqual(
            self.results("find", "in", "--sort", "{at: -1}", "--limit", "1", "--select", "[labels[].name]"), []
        )
        self.refuses(*closed, "--select", "{eror}", says="did you mean error?")
        self.refuses("find", "in", "--sort", "{at: -1}", "--limit", "1", "--select", "eror", says="error?")

    def test_result_options_are_checked(self):
        job = ["run", "in", "--map", "emit(state)", "--reduce", "{n: count}"]
        for option, text in [("--having", "n > 0"), ("--having", "{n: 1}"), ("--order", "{n: 1}"), ("--select", "n")]:
            self.refuses(*job, option, text, says=[option, "did you mean value.n?"])
        self.refuses(*job, "--sort", '{"value.n": -1}', says="--order")

    def test_text_that_spells_numbers_or_times_is_not_ranked_as_text(self):
        for values, call in [
            (["950.00", "1,200.00"], "number(v)"),
            (["$9.50", "$10.00"], "number(v)"),
            (["9", "10"], "number(v)"),
            (["2024-03-01T12:00:00+02:00", "2024-03-01T11:00:00Z"], "time(v)"),
            (["31/Jan/2024:09:00:01 +0000", "01/Mar/2024:09:00:01 +0000"], "time(v)"),
        ]:
            self.write("v.jsonl", [{"k": k, "v": v} for k, v in enumerate(values)])
            for job in [
                lambda x: ["--map", "emit(0)", "--reduce", f"max({x})"],
                lambda x: ["--map", "emit(0)", "--reduce", f"arg_max(k, {x})"],
                lambda x: ["--map", f"emit(k, {x})", "--reduce", "first", "--top", "1"],
                lambda x: ["--map", f"emit(k, {x})", "--reduce", "first", "--order", "{value: 1}"],
            ]:
                with self.subTest(values=values, job=job("v")):
                    self.refuses("run", "v", *job("v"), says=call.split("(")[0] + "(")
                    self.output("run", "v", *job(call))
            self.assertEqual(self.pairs("run", "v", "--map", "emit(0)", "--reduce", f"arg_max(k, {call})"), [(0, 1)])

    def test_such_text_passes_where_the_answer_is_the_same(self):
        self.write("v.jsonl", [{"k": k, "v": v} for k, v in enumerate(["9", "100", "999", None])])
        self.assertEqual(self.pairs("run", "v", "--map", "emit(k, v)", "--reduce", "first", "--top", "1"), [(2, "999")])
        self.refuses("run", "v", "--map", "emit(k, v)", "--reduce", "first", "--top", "2", says="number(")

    def test_wrong_calls(self):
        for words, says in [
            ([*COUNT, "--query", "{$and: [{n: 1, n: 2}]}"], "twice"),
            ([*COUNT, "--order", "{value: 1, value: -1}"], "twice"),
            (["--map", 'emit({s: "$state"})', "--reduce", "count"], "write state"),
            (["--map", "emit(0)", "--reduce", 'set("$state")'], "write state"),
            (["--map", "emit(0)", "--reduce", "percentile(0.999, n)"], "write 99.9"),
            ([*COUNT, "--query="], "--query is empty"),
            ([*COUNT, "--out", ""], "--out is empty"),
            (["--out", *COUNT], "--out is empty"),
        ]:
            self.refuses("run", "in", *words, says=says, status=2)
        self.assertEqual(
            self.pairs("run", "in", "--map", 'emit(concat("$", "state"))', "--reduce", "count"), [("$state", 2)]
        )
        self.assertEqual(
            self.pairs("run", "in", "--map", "emit(0)", "--reduce", "percentile(0.5%, user.id)"), [(0, 1.005)]
        )

    def test_an_empty_input_keeps_stored_results(self):
        stored = self.write("totals.jsonl", [{"_id": 1, "value": 2}]).read_text()
        self.refuses("run", *COUNT, "--out", "totals", says="--out-mode replace")
        self.assertEqual((self.folder / "totals.jsonl").read_text(), stored)
        self.output("run", *COUNT, "--out", "totals", "--out-mode", "replace")
        self.assertEqual((self.folder / "totals.jsonl").read_text(), "")

    def test_a_counted_field_that_only_some_values_have(self):
        job = ["--map", "emit(state, this)", "--reduce", "{error: count, all: count}"]
        self.assertEqual(
            self.pairs("run", "in", *job), [("closed", {"error": 0, "all": 1}), ("open", {"error": 1, "all": 1})]
        )
        self.refuses("task", "reduce", *job, stdin=self.output("task", "map", "in", *job), says="count(error)")

    def test_tasks_are_judged_together(self):
        self.write("other.jsonl", [{"late": 1}])
        job = [*COUNT, "--query", "{late: 1}"]
        lines = [self.output("task", "map", name, *job) for name in ["in", "other"]]
        self.assertEqual(self.pairs("task", "reduce", "--reduce", "count", stdin="".join(lines)), [(None, 1)])
        self.refuses("task", "reduce", "--reduce", "count", stdin=lines[0], says="late")
