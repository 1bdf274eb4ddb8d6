"""`mapfold aggregate`: its strict checks, its errors, what it stores, and its two tasks."""
import json

from harness import CommandTest, json_lines

ORDERS = [{"_id": 1, "who": "u1", "total": 5, "items": [{"sku": "a"}, {"sku": "b"}]},
          {"_id": 2, "who": "u2", "total": 7, "items": [], "rare": True},
          {"_id": 3, "who": "u1", "total": 1, "items": [{"sku": "a"}]}]
TOTALS = '{$group: {_id: "$who", sum: {$sum: "$total"}}}'
BUYER = '{$lookup: {from: "people", localField: "who", foreignField: "id", as: "p"}}'


def job(*stages):
    return ["aggregate", "orders", "--pipeline", f"[{', '.join(stages)}]"]


class PipelineTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("orders.jsonl", ORDERS)
        self.write("people.jsonl", [{"id": "u1", "city": "Lyon"}, {"id": "u3", "city": "Pune"}])

    def stored(self, name):
        return json_lines((self.folder / f"{name}.jsonl").read_text())


class Checks(PipelineTest):
    def test_a_path_that_no_document_has(self):
        for stages, says in [
                (['{$group: {_id: "$who", n: {$sum: "$totl"}}}'], "did you mean total?"),
                (['{$unwind: "$items"}', '{$sortByCount: "$items.skus"}'], "did you mean items.sku?"),
                (['{$unset: "totl"}'], "did you mean total?"),
                (['{$project: {who: 1}}', "{$sort: {total: 1}}"], "the path total"),
                ([TOTALS, "{$match: {summ: 6}}"], "the path summ"),
                (['{$group: {_id: {w: "$who"}}}', '{$sort: {"_id.who": 1}}'], "the path _id.who"),
                ([BUYER, '{$project: {c: "$p.citty"}}'], "did you mean city?"),
                ([BUYER.replace('"id"', '"_id"')], "the path _id"),
                (['{$facet: {a: [{$sort: {totl: 1}}]}}'], "did you mean total?"),
                (['{$unionWith: {coll: "people", pipeline: [{$sort: {citty: 1}}]}}'], "did you mean city?"),
                (['{$group: {_id: null, n: {$avg: "$who"}}}'], "holds only text"),
                ([BUYER.replace('"who"', '"total"'), '{$unionWith: {coll: "people", pipeline: [{$limit: 1}]}}'],
                 "nothing can match"),
                (['{$match: {total: "5"}}'], "holds only numbers"),
                ([TOTALS, '{$match: {sum: {$gt: "5"}}}'], "holds only numbers")]:
            with self.subTest(stages):
                self.refuses(*job(*stages), says=says)
                self.output(*job(*stages), "--lenient")

    def test_a_path_that_only_dropped_documents_have_is_no_slip(self):
        for stages in [['{$project: {rare: 1}}', "{$sort: {rare: 1}}"], ['{$set: {r: "$rare"}}', "{$sort: {r: 1}}"],
                       ['{$group: {_id: null, d: {$first: "$$ROOT"}}}', '{$project: {r: "$d.rare"}}'],
                       [BUYER, '{$match: {"p.city": "Pune"}}'], ['{$unionWith: "people"}', "{$sort: {rare: 1}}"]]:
            with self.subTest(stages):
                self.output(*job('{$match: {who: "u1"}}', *stages))

    def test_errors_name_their_stage_and_place(self):
        self.refuses(*job(TOTALS, "{$geoNear: {}}"), says="stage 2, $geoNear: this stage is not", status=2)
        self.refuses(*job(TOTALS.replace("$total", "total")), says="a path starts with $", status=2)
        self.refuses(*job("{$mach: {}}"), says="did you mean $match?", status=2)
        self.refuses(*job('{$out: "a"}', TOTALS), says="last stage", status=2)
        self.refuses(*job("{$match: {total: 1, total: 2}}"), says="twice", status=2)
        self.refuses(*job('{$set: {x: {$divide: [1, {$size: "$items"}]}}}'), says="orders.jsonl:2: stage 1, $set")
        self.refuses(*job(BUYER.replace("people", "peopel")), says="did you mean people?")

    def test_a_constant_may_read_only_the_variables_of_let(self):
        def percentile(p):
            return '{$group: {_id: 0, p: {$percentile: {input: "$total", method: "approximate", p: [%s]}}}}' % p

        inner = percentile('{$ifNull: ["$$p", 0.5]}')
        for stage, says in [(percentile('{$ifNull: ["$total", 0.5]}'), "p must be constant"),
                            ('{$lookup: {from: "orders", as: "m", let: {p: 1}, pipeline: [%s]}}' % inner, "constant"),
                            (percentile('{$function: {body: "() => 1", args: [], lang: "js"}}'), "not allowed")]:
            with self.subTest(stage):
                self.refuses(*job(stage), says=says, status=2)
        self.assertEqual(self.results(*job(inner), "--let", "{p: 1}"), [{"_id": 0, "p": [7]}])
        buckets = job('{$bucket: {groupBy: "$total", boundaries: [0, "$$edge", 9]}}')
        self.assertEqual(self.results(*buckets, "--let", "{edge: 6}"), [{"_id": 0, "count": 2}, {"_id": 6, "count": 1}])

    def test_a_function_with_state_sees_what_the_stage_before_gives(self):
        counter = '{$function: {body: "function () { return globalThis.n = (globalThis.n || 0) + 1; }", ' \
                  'args: [], lang: "js"}}'
        self.assertEqual(self.results(*job("{$project: {n: %s}}" % counter, "{$skip: 2}")), [{"_id": 3, "n": 3}])
        first = "{$match: {$expr: {$eq: [%s, 1]}}}" % counter
        self.assertEqual(self.results(*job("{$sort: {total: -1}}", first)), [ORDERS[1]])

    def test_a_pipeline_from_a_file_reads_another_file(self):
        self.write("data/people.csv", "id,city\nu2,Oslo\n")
        stages = BUYER.replace("people", "data/people.csv") + ', {$unwind: "$p"}, {$replaceWith: "$p"}'
        self.write("job.json", f"\ufeff[\r\n{stages}\r\n]\r\n")
        self.assertEqual(self.results("aggregate", "orders", "--pipeline", "@job.json"), [{"id": "u2", "city": "Oslo"}])


class Storing(PipelineTest):
    def test_out_replaces(self):
        self.write("totals.jsonl", [{"old": 1}])
        self.assertEqual(self.output(*job(TOTALS, '{$out: "totals"}')), "")
        self.assertEqual(self.stored("totals"), [{"_id": "u1", "sum": 6}, {"_id": "u2", "sum": 7}])

    def test_ids_may_be_text_that_spells_numbers(self):
        rows = [{"_id": text, "k": k} for k, text in enumerate(["9", "10", "8"])]
        self.write("orders.jsonl", rows)
        for name, stage in [("a", '{$out: "a"}'), ("b", '{$merge: {into: "b", on: "k"}}')]:
            self.output(*job(stage))
            self.assertEqual(self.stored(name), rows)

    def test_a_failure_leaves_the_collection(self):
        self.write("totals.jsonl", before := [{"_id": "u2", "sum": 1}, {"_id": "u9", "sum": 1}])
        for stages, says in [
                (['{$set: {_id: "$who"}}', '{$out: "totals"}'], 'the _id "u1"'),
                (['{$set: {_id: "$items"}}', '{$merge: "totals"}'], "cannot be the array"),
                (['{$set: {x: {$divide: [1, {$size: "$items"}]}}}', '{$out: "totals"}'], "orders.jsonl:2"),
                ([TOTALS, '{$merge: {into: "totals", whenMatched: "fail"}}'], 'the key "u2" is taken'),
                ([TOTALS, '{$merge: {into: "totals", whenNotMatched: "fail"}}'], "nothing matches"),
                ([TOTALS, '{$merge: {into: "totals", whenMatched: [{$set: {_id: 5}}]}}'], "change the _id"),
                (['{$project: {sum: "$total"}}', '{$merge: {into: "totals", on: "sum"}}'], "twice"),
                ([TOTALS, '{$merge: {into: "totals", on: "sum"}}'], 'the _id "u2"'),
                ([TOTALS, '{$merge: {into: "totals", on: "day"}}'], "as day")]:
            with self.subTest(stages):
                self.refuses(*job(*stages), says=says)
                self.assertEqual(self.stored("totals"), before)

    def test_out_stops_at_slips(self):
        self.refuses(*job(TOTALS, '{$out: "orders"}'), says="would replace its input", status=2)
        self.refuses(*job('{$out: "totals.jsonl"}'), says="no extension", status=2)
        self.refuses(*job('{$out: "../totals"}'), says="../totals", status=2)
        self.refuses(*job('{$out: {db: "other", coll: "totals"}}'), says="the database other", status=2)
        self.refuses("aggregate", "-", "--pipeline", '[{$out: "orders"}]', says="left as it is")
        self.assertEqual(self.stored("orders"), ORDERS)
        self.output(*job("{$limit: 1}", '{$out: "orders"}'), "--lenient")
        self.assertEqual(self.stored("orders"), ORDERS[:1])

    def test_results_are_not_stored_where_the_next_run_would_read_them(self):
        self.write("logs/day.jsonl", ORDERS)
        for stage in ('{$out: "all"}', '{$merge: "all"}'):
            self.refuses("aggregate", "logs", "--db", "logs", "--pipeline", f"[{stage}]", says="next run", status=2)
        self.assertEqual([file.name for file in (self.folder / "logs").iterdir()], ["day.jsonl"])

    def test_merge(self):
        for how, first in [('"merge"', {"_id": "u2", "sum": 7, "note": 1}), ('"replace"', {"_id": "u2", "sum": 7}),
                           ('"keepExisting"', {"_id": "u2", "sum": 1, "note": 1}),
                           ('[{$set: {sum: {$add: ["$sum", "$$new.sum"]}}}]', {"_id": "u2", "sum": 8, "note": 1}),
                           ('[{$replaceWith: {n: "$$n"}}], let: {n: "$sum"}', {"_id": "u2", "n": 7})]:
            with self.subTest(how):
                self.write("totals.jsonl", [{"_id": "u2", "sum": 1, "note": 1}, {"no": "id"}])
                self.output(*job(TOTALS, f'{{$merge: {{into: "totals", whenMatched: {how}}}}}'))
                self.assertEqual(self.stored("totals"), [first, {"no": "id"}, {"_id": "u1", "sum": 6}])

    def test_merge_keeps_the_bytes_of_what_it_does_not_change(self):
        old = '// note\n{"_id": 2, "x": 0.12345678901234567890123, "n": %d}\n{ "_id": 1, "x": 1.50 }\n'
        path = self.write("exact.jsonl", old % 0)
        self.output("aggregate", "--pipeline", '[{$merge: "exact"}]', stdin='{"_id": 3} {"_id": 2, "n": 7}')
        self.assertEqual(path.read_text(), old % 7 + '{"_id":3}\n')

    def test_another_collection_may_be_wrapped(self):
        self.write("api.json", '{"rows": [{"id": 1}, {"id": 2}], "data": {"names": [{"id": 2, "name": "b"}]}}')
        stages = """[{$lookup: {from: {coll: "api.json", records: "data.names"}, localField: "id", foreignField: "id",
                                as: "found"}}, {$unionWith: {coll: {coll: "api", records: "rows"}}}]"""
        self.assertEqual(self.results("aggregate", "api.json", "--records", "rows", "--pipeline", stages),
                         [{"id": 1, "found": []}, {"id": 2, "found": [{"id": 2, "name": "b"}]}, {"id": 1}, {"id": 2}])

    def test_bad_lines_of_another_collection_are_skipped_and_reported(self):
        self.write("one.jsonl", [{"k": 1}])
        self.write("torn.jsonl", '{"k": 1}\n{"k": oops}\n')
        correlated = "{$match: {$expr: {$ne: ['$$k', 1]}}}"
        for name in "torn", "torn.jsonl":
            for stages, wanted in [
                (f"{{$unionWith: '{name}'}}", [{"k": 1}] * 2),
                (f"{{$lookup: {{from: '{name}', localField: 'k', foreignField: 'k', as: 'm'}}}}",
                 [{"k": 1, "m": [{"k": 1}]}]),
                (f"{{$lookup: {{from: 'one', let: {{k: '$k'}}, pipeline: [{correlated}, {{$unionWith: '{name}'}}], "
                 "as: 'm'}}", [{"k": 1, "m": [{"k": 1}]}]),
            ]:
                job = "aggregate", "one.jsonl", "--pipeline", f"[{stages}]"
                self.refuses(*job, says=["torn.jsonl:2", "--skip-bad"])
                done = self.call(*job, "--skip-bad")
                self.assertEqual(json_lines(done.stdout), wanted)
                self.assertIn("skipped 1 bad line", done.stderr)

    def test_results_with_one_key_are_merged_in_turn_past_the_memory(self):
        self.write("orders.jsonl", [{"who": n % 3000, "total": n} for n in range(9000)])
        nesting = '[{$set: {total: ["$total", "$$new.total"]}}]'
        self.output(*job(f'{{$merge: {{into: "totals", on: "who", whenMatched: {nesting}}}}}'), "--memory", "64K")
        self.assertEqual(self.stored("totals"), [{"who": n, "total": [[n, n + 3000], n + 6000]} for n in range(3000)])


class Tasks(PipelineTest):
    def test_two_tasks_give_the_local_answer(self):
        stages = job('{$unwind: "$items"}', '{$group: {_id: ["$who", "$items.sku"], ids: {$push: "$_id"}}}',
                     "{$sort: {_id: 1}}", "{$limit: 2}")
        lines = "".join(self.output("task", "map", *stages[2:], "--part", part, stdin=json.dumps(order))
                        for part, order in reversed(list(enumerate(ORDERS))))
        self.assertEqual(self.output("task", "reduce", *stages[2:], stdin=lines), self.output(*stages))
        self.refuses("task", "reduce", *job(TOTALS)[2:], stdin=lines, says="another --reduce or --pipeline")

    def test_what_cannot_run_in_parts(self):
        self.refuses("task", "map", *job("{$limit: 1}", TOTALS)[2:], says="stage 1, $limit", status=2)
        self.refuses("task", "map", *job('{$unset: "who"}')[2:], says="needs a $group", status=2)
