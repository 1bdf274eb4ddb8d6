"""mapfold task, and what `--engine spark` decides before it needs Spark. tests/spark has the rest."""
import json
import random
import shlex

from harness import MAPFOLD, CommandTest

REDUCERS = ["count", "sum", "min", "max", "avg", "stddev", "median", "percentile(90)", "first", "last", "push", "set",
            "count_distinct"]


def job(reduce="sum", map="emit(k, v)"):
    return "--map", map, "--reduce", reduce


def documents(count):
    rng = random.Random(1)
    keys = [1, 1.0, 2.0, None, "", "a", "a\tb\r\n", "\0", "é", [1, "x"], {"a": {"b": 2}}, True,
            {"$numberDecimal": "2.50"}, {"$date": "2024-01-01T00:00:00Z"}]
    return [{"k": rng.choice(keys + [rng.randrange(500)] * 5),
             "v": rng.choice([None, rng.randrange(9), 2**62, rng.uniform(-1, 1) * 10.0**rng.randrange(-30, 30)])}
            for _ in range(count)]


class TaskTest(CommandTest):
    def mapped(self, split, *args, **options):
        text = split if isinstance(split, str) else "".join(json.dumps(document) + "\n" for document in split)
        return self.output("task", "map", *args, stdin=text, **options)

    def reduced(self, lines, *args):
        return self.output("task", "reduce", *args, stdin="".join(sorted(lines.splitlines(keepends=True))))


class SameAsRun(TaskTest):
    def test_every_reducer(self):
        everything = documents(3000)
        self.write("all.jsonl", everything)
        splits = [everything[:1], [], everything[1:1700], everything[1700:]]
        fields = job("{n: count, f: first, m: median, p: push}", "emit(k, {f: v, m: v, p: v})")
        for args in [*map(job, REDUCERS), fields]:
            for memory in "1G", "64K":
                with self.subTest(args=args, memory=memory):
                    lines = "".join(self.mapped(split, *args, "--part", 7 * part, "--memory", memory)
                                    for part, split in enumerate(splits))
                    self.assertRegex(lines, r"\A([!0-9a-f]+\t[A-Za-z0-9+/=]+\n)+\Z")
                    self.assertEqual(self.reduced(lines, *args, "--memory", memory),
                                     self.output("run", "all.jsonl", *args))

    def test_the_order_of_lines_is_the_order_of_keys(self):
        self.write("all.jsonl", documents(200))
        lines = sorted(self.output("task", "map", "all.jsonl", *job()).splitlines(keepends=True))
        middle = next(i for i in range(len(lines) // 2, len(lines)) if lines[i].split()[0] != lines[i - 1].split()[0])
        self.assertEqual(self.reduced("".join(lines[:middle]), *job()) + self.reduced("".join(lines[middle:]), *job()),
                         self.output("run", "all.jsonl", *job()))

    def test_counts_skipped_lines_and_top(self):
        splits = ['{"k":1,"v":5}\nbad\n{"k":2,"v":0}\n', '{"k":3,"v":9}\n{"k":1,"v":1}\n']
        args = (*job(), "--query", "{v: {$gt: 0}}", "--skip-bad", "--top", 1, "--full-response")
        done = self.call("task", "reduce", *args, stdin="".join(self.mapped(split, *args) for split in splits))
        local = self.call("run", *args, stdin="".join(splits))
        self.assertIn("skipped 1 bad line", done.stderr)
        self.assertEqual(done.stderr, local.stderr)
        self.assertEqual(json.loads(done.stdout) | {"timeMillis": 0}, json.loads(local.stdout) | {"timeMillis": 0})

    def test_a_path_is_judged_over_the_whole_job(self):
        without = self.mapped([{"k": 1, "w": 2}], *job())
        self.assertEqual(self.reduced(without + self.mapped([{"k": 1, "v": 3}], *job()), *job()),
                         '{"_id":1,"value":3}\n')
        self.refuses("task", "reduce", *job(), stdin=without * 2, says="the path v is in none of the 2 documents")

    def test_no_input(self):
        self.assertEqual(self.reduced(self.mapped([], *job()), "--reduce", "sum"), "")
        self.assertEqual(self.reduced("", *job()), "")


class UnderHadoopsRules(TaskTest):
    def stream(self, inputs, args, *options):
        task = [shlex.join([MAPFOLD, "task", phase, *args]) for phase in ("map", "reduce")]
        return self.call("stream", *inputs, "--mapper", task[0], "--reducer", task[1], *options,
                         "-Dmapreduce.input.fileinputformat.split.maxsize=3000")

    def test_splits_find_their_place_and_counts_become_counters(self):
        everything = documents(600)
        args = job("{f: first, l: last, p: push}", "emit(k, {f: v, l: source(), p: v})")
        for part, names in enumerate([("z.jsonl", "d/day-09.jsonl"), ("a.jsonl", "d/day-10.jsonl")]):
            for name in names:
                self.write(name, everything[300 * part:][:300])
        for inputs in ["z.jsonl"], ["z.jsonl", "a.jsonl"], ["d"]:
            done = self.stream(inputs, args, "--reducers", 3)
            self.assertEqual(sorted(done.stdout.splitlines()), sorted(self.output("run", *inputs, *args).splitlines()))
            self.assertIn(f"mapfold.documents mapped: {300 if inputs == ['z.jsonl'] else 600}\n", done.stderr)

    def test_files_of_unknown_order_are_refused_only_where_it_matters(self):
        self.write("d/a.jsonl", [{"k": 1, "v": 1}])
        self.write("d/b.jsonl", [{"k": 1, "v": 2}])
        self.assertEqual(self.stream(["d"], job()).stdout, '{"_id":1,"value":3}\n')
        done = self.stream(["d"], job("first"))
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("name each file as an -input", done.stderr)

    def test_errors_name_the_split(self):
        self.refuses("task", "map", *job(), stdin="{}\n{\n", says="hdfs://n/in.jsonl from byte 64:2",
                     env={"mapreduce_map_input_file": "hdfs://n/in.jsonl", "mapreduce_map_input_start": "64"})

    def test_top_needs_one_reducer(self):
        self.refuses("task", "reduce", *job(), "--top", 1, env={"mapreduce_job_reduces": "2"}, says="--top", status=2)


class Refusals(TaskTest):
    def test_a_split_of_csv_with_no_header(self):
        self.write("a.csv", "k,v\n" + "a,x\n" * 40)
        count = job("count", "emit(k)")
        tasks = ["stream", "a.csv", "-D", "mapreduce.input.fileinputformat.split.maxsize=100",
                 "--mapper", shlex.join([MAPFOLD, "task", "map", "--input-format", "csv", *count]),
                 "--reducer", shlex.join([MAPFOLD, "task", "reduce", *count])]
        self.refuses(*tasks, says="lacks the file's header")
        self.assertEqual(self.pairs(*tasks, "-D", "mapreduce.input.fileinputformat.split.minsize=1000"), [("a", 40)])

    ONE = [{"k": 1, "v": 1}]

    def test_order_needs_a_place_which_hadoops_task_number_is_not(self):
        for reduce in "first", "last", "push", "{n: count, all: push}":
            self.refuses("task", "map", *job(reduce), env={"mapreduce_task_partition": "0"}, says="--part", status=2)

    def test_javascript_that_carries_state(self):
        args = job(map="function () { emit(++seen, 1); }")
        done = self.call("task", "map", *args, "--scope", "{seen: 0}")
        if "no JavaScript" in done.stderr:
            self.skipTest(done.stderr)
        self.assertEqual(done.returncode, 2)
        self.assertIn("carries state", done.stderr)

    def test_two_tasks_with_one_place(self):
        lines = "".join(self.mapped(self.ONE, *job("first"), "--part", 3) for _ in range(2))
        self.refuses("task", "reduce", *job("first"), stdin=lines, says="two map tasks claim one place")

    def test_sort_and_limit(self):
        self.refuses("task", "map", *job(), "--sort", "{v: 1}", says="--sort needs the whole input", status=2)
        self.refuses("task", "map", *job(), "--limit", 1, says="--limit needs the whole input", status=2)
        self.refuses("task", "map", "--reduce", "sum", says="needs --map", status=2)

    def test_lines_of_another_job(self):
        lines = self.mapped(self.ONE, *job())
        self.refuses("task", "reduce", *job("count"), stdin=lines, says=["stdin:1:", "another --reduce"])
        self.refuses("task", "reduce", *job(map="emit(v, k)"), stdin=lines, says="another --map")
        self.refuses("task", "reduce", "--reduce", "sum", stdin=lines + self.mapped(self.ONE, *job(map="emit(v)")),
                     says=["stdin:3:", "another --map"])
        self.refuses("task", "reduce", *job(), stdin=lines + self.mapped(self.ONE, *job(), "--query", "{k: 1}"),
                     says="--query")

    def test_damaged_lines(self):
        line = self.mapped(self.ONE, *job("avg")).splitlines()[1].rstrip("=")
        changed = [line[:at] + ("0" if line[at] != "0" else "1") + line[at + 1:] for at in range(len(line) - 1)]
        for damaged in [*changed, *(line[:at] for at in range(len(line))), '{"k":1}', "!\t", "\t" + line]:
            done = self.refuses("task", "reduce", *job("avg"), stdin=damaged + "\n", says="stdin:1:")
            self.assertEqual(done.stdout, "")


class BeforeSpark(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("in.jsonl", [{"k": 1, "v": 1}])
        self.write("in.bson", b"")

    def spark_refuses(self, *args, **options):
        self.refuses("run", *job(), "--engine", "spark", *args, env={"SPARK_HOME": str(self.folder)}, **options)

    def test_what_cannot_be_right_is_refused_by_name(self):
        for args, says in [("in.jsonl --sort {v:1}", "--sort"), ("in.jsonl --limit 1", "--limit"), ("in.bson", "BSON"),
                           ("in.jsonl --records a", "--records"), ("in.jsonl --encoding latin1", "--encoding"),
                           ("-", "standard input"), ("in.jsonl --spark-output o --top 1", "--top")]:
            self.spark_refuses(*args.split(), says=says, status=2)
        self.refuses("run", "in.jsonl", *job(), "--master", "local", says="goes with --engine spark", status=2)

    def test_an_input_is_not_replaced(self):
        local = self.call("run", "in.jsonl", *job(), "--out", "in")
        self.spark_refuses("in.jsonl", "--out", "in", says=local.stderr, status=local.returncode)

    def test_spark_is_missing_or_fails(self):
        self.spark_refuses("in.jsonl", says="install Spark")
        self.write("bin/spark-submit", "#!/bin/sh\necho no such master; exit 4\n").chmod(0o755)
        self.spark_refuses("in.jsonl", says="spark-submit exited with status 4:\n  no such master")
