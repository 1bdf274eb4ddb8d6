"""Each rule of the optimizer, as `--explain` prints its work."""
from harness import CommandTest


class Explain(CommandTest):
    def setUp(self):
        super().setUp()
        # Nothing is run, so no line has to be valid.
        self.write("in.jsonl", "{not read, and longer than the other file\n")
        self.write("other.jsonl", "{not read\n")

    def plan(self, *args):
        return self.output(*args, "--explain").splitlines()

    def nodes(self, *args):
        """Those between the scan and the sink, without the checks."""
        return [line for line in self.plan(*args)[1:-1] if not line.lstrip().startswith("Check")]

    def stages(self, pipeline):
        return self.nodes("aggregate", "in", "--pipeline", pipeline)

    def test_a_scan_reads_only_the_paths_that_are_used(self):
        job = ["run", "in", "--map", "emit(k, a.b)", "--reduce", "sum", "--query", "n > 1"]
        self.assertEqual(self.plan(*job)[0], "Scan in.jsonl, reading a.b, k, n")
        self.assertEqual(self.plan("find", "in")[0], "Scan in.jsonl, reading whole documents")
        join = self.plan("join", "in", "other", "--on", "k", "--select", "{left.a, right.b}")
        self.assertEqual([line for line in join if "Scan" in line],
                         ["Scan in.jsonl, reading a, k", "  Scan other.jsonl, reading b, k"])

    def test_filters_go_before_sorts(self):
        self.assertEqual(self.stages("[{$sort: {a: 1}}, {$match: {k: 1}}]"), ['Filter {"k":1}', 'Sort by {"a":1}'])

    def test_a_limit_moves_up_to_its_sort_and_makes_it_a_top_n(self):
        self.assertEqual(self.stages("[{$sort: {a: 1}}, {$project: {k: 1}}, {$skip: 2}, {$limit: 3}]"),
                         ['TopN 5 by {"a":1}', "Limit 3 after 2", 'Project {"k":1}'])

    def test_a_sort_is_dropped_only_where_no_result_depends_on_it(self):
        job = ["run", "in", "--map", "emit(k, a)", "--sort", "{a: 1}", "--reduce"]
        self.assertEqual(self.nodes(*job, "max"), ["Group emit(k, a), reduced by max"])
        self.assertEqual(self.nodes(*job, "push"), ['Sort by {"a":1}', "Group emit(k, a), reduced by push"])

    def test_a_job_and_its_pipeline_leave_the_order_to_a_top_n(self):
        job = self.nodes("run", "in", "--map", "emit(k, a)", "--reduce", "sum", "--top", "3")
        pipeline = self.stages('[{$group: {_id: "$k", value: {$sum: "$a"}}}, {$sort: {value: -1}}, {$limit: 3}]')
        for group, top, limit in (job, pipeline):
            self.assertRegex(group, "^Group .*, in any order$")
            self.assertRegex(top, "^TopN 3 by ")
            self.assertEqual(limit, "Limit 3")

    def test_fields_are_dropped_before_a_sort_holds_them(self):
        stages = self.stages('[{$unwind: "$t"}, {$sort: {t: 1}}, {$limit: 5}, {$project: {t: 1}}]')
        self.assertEqual(stages[1:3], ["Project without the fields that are dropped later", 'TopN 5 by {"t":1}'])

    def test_a_join_whose_order_nothing_needs_takes_a_table_of_its_smaller_side(self):
        join = ["join", "in", "other", "--on", "k"]
        self.assertEqual(self.nodes(*join)[0], "Join on k = k")
        self.assertEqual(self.nodes(*join, "--then", "--map", "emit(right.b)", "--reduce", "count")[0],
                         "Join on k = k, by a table of the right side")

    def test_checks_stand_at_the_scan_of_a_strict_plan_alone(self):
        find = ["find", "in", "--sort", "{a: 1}", "--limit", "2"]
        self.assertEqual(self.plan(*find)[1], "Check a")
        self.assertEqual(self.plan(*find, "--lenient")[1], 'TopN 2 by {"a":1}')

    def test_nothing_is_stored(self):
        plan = self.plan("run", "in", "--map", "emit(k)", "--reduce", "count", "--out", "counts")
        self.assertEqual(plan[-1], "Sink into the collection counts")
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["in.jsonl", "other.jsonl"])
