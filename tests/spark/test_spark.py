"""Compares jobs on real Spark, with two executor processes, with local runs. `./dev test-spark` runs it."""
import bz2
import gzip
import json
import lzma
import random
import subprocess
import sys
import unittest
import zlib
from functools import partial
from pathlib import Path
from typing import Any, Callable

import pyspark
from harness import ENV, MAPFOLD, ROOT, CommandTest

ENV.update(SPARK_HOME=str(Path(pyspark.__file__).parent), SPARK_SCALA_VERSION="2.13", SPARK_LOCAL_IP="127.0.0.1",
           PYSPARK_PYTHON=sys.executable, PYSPARK_DRIVER_PYTHON=sys.executable,
           # Jobs this small end before Java's second compiler pays for itself.
           JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
SETTINGS = ["spark.ui.enabled=false", "spark.sql.files.maxPartitionBytes=100k",
            "spark.scheduler.minRegisteredResourcesRatio=1", "spark.cores.max=2", "spark.shuffle.io.maxRetries=0"]
SPARK = ["--engine", "spark", *(word for setting in SETTINGS for word in ("--spark-conf", setting))]
CLUSTER = [*SPARK, "--master", "local-cluster[2,1,1024]"]
ONE_PROCESS = [*SPARK, "--master", "local[2]"]

# Stands in for mapfold. It notes which executor runs each task, and kills its own executor in one phase, once.
# That waits for the third task of the phase, so that finished work is lost too.
SABOTEUR = """#!/bin/sh
if [ "$1" = task ]; then
  executor=$PPID
  until grep -qa CoarseGrainedExecutorBackend /proc/$executor/cmdline; do
    executor=$(awk '/^PPid/ {{print $2}}' /proc/$executor/status) || exit 1
  done
  echo "$2 $executor" >>'{folder}/tasks'
  if [ "$2" = {phase} ] && [ "$(grep -c {phase} '{folder}/tasks')" -ge 3 ] && mkdir '{folder}/killed' 2>/dev/null; then
    kill -9 "$executor"
    exit 1
  fi
fi
exec '{mapfold}' "$@"
"""


class OnSpark(CommandTest):  # type: ignore[misc]
    def setUp(self) -> None:
        super().setUp()
        rng = random.Random(1)

        def lines(count: int) -> bytes:
            return "".join(json.dumps({"k": rng.choice([rng.randrange(40), f"é\t{rng.randrange(40)}", None]),
                                       "x": rng.uniform(-1, 1) * 10 ** rng.randrange(18), "n": rng.randrange(1000),
                                       "text": " ".join(f"w{rng.randrange(300)}" for _ in range(3))}) + "\n"
                           for _ in range(count)).encode()

        # In neither the order of their names nor that of their sizes. Only the last has the field `rare`.
        self.inputs = ["z [1] 12:00 100%.jsonl", "a.jsonl", "m.jsonl.gz"]
        self.write(self.inputs[0], lines(300))
        self.write(self.inputs[1], lines(3000))
        self.write(self.inputs[2], gzip.compress(lines(300) + b'{"k":1,"n":500,"rare":{"$numberLong":"7"}}'))

    def response(self, *job: Any) -> str:
        head, _, tail = str(self.output("run", *job, "--full-response")).partition('"timeMillis":')
        return head + tail.partition(",")[2]

    def check_with_a_killed_executor(self, phase: str, *job: Any) -> None:
        program = self.write("saboteur", SABOTEUR.format(folder=self.folder, phase=phase, mapfold=MAPFOLD))
        program.chmod(0o755)
        self.assertEqual(self.response(*job, *CLUSTER, "--executor-mapfold", program), self.response(*job))
        self.assertTrue((self.folder / "killed").exists())
        tasks = [line.split() for line in (self.folder / "tasks").read_text().splitlines()]
        self.assertGreaterEqual(len({executor for _, executor in tasks}), 2)

    def test_a_pipeline(self) -> None:
        self.write("labels.jsonl", '{"_id": 1, "label": "one"}')
        job = ["aggregate", *self.inputs, "--let", "{least: 100}", "--pipeline", """[
            {$match: {$expr: {$gte: ["$n", "$$least"]}}}, {$set: {w: {$split: ["$text", " "]}}}, {$unwind: "$w"},
            {$group: {_id: "$k", sum: {$sum: "$x"}, first: {$first: "$w"}, last: {$lastN: {n: 2, input: "$n"}},
                      words: {$addToSet: "$w"}}},
            {$sort: {sum: -1}}, {$lookup: {from: "labels", localField: "_id", foreignField: "_id", as: "l"}}]"""]
        job += ["--then", "--select", "{...this, so_far: running(sum(sum))}"]
        self.assertEqual(self.output(*job, *CLUSTER), self.output(*job))

    def test_later_steps_run_where_the_results_arrive(self) -> None:
        job = [*self.inputs, "--map", "emit({k, odd: n % 2})", "--reduce", "round(sum(n) / count * scope('f'))",
               "--per", "_id.odd", "--top", "9", "--then", "--map", "emit(_id.odd, value)", "--reduce", "push",
               "--scope", "{f: 10}"]
        self.assertEqual(self.output("run", *job, *ONE_PROCESS), self.output("run", *job))

    def test_built_in_reducers_when_an_executor_dies_in_reduce(self) -> None:
        self.check_with_a_killed_executor(
            "reduce", *self.inputs, "--query", "{n: {$gte: 100}}",
            "--map", "emit(k, {max: n, avg: x, sum: x, first: n, last: source(), all: n, mid: x, rare: rare})",
            "--reduce", "{max: max, avg: avg, sum: sum, first: first, last: last, all: push, mid: median, rare: set}")

    def test_javascript_when_an_executor_dies_in_map(self) -> None:
        self.write("map.js", "function () { emit(this.k, this.n * factor); }")
        self.check_with_a_killed_executor(
            "map", *self.inputs, "--map", "@map.js", "--reduce", "(key, values) => values.join()",
            "--finalize", "(key, text) => ({text, size: text.length})", "--scope", "{factor: 3}")

    def test_word_count_in_a_plug_in_that_is_sent_with_the_program(self) -> None:
        job = ["--load", ROOT / "samples/jobs/issue_words.cpp", "--map", "except_stop_words(words(text)[])",
               "--reduce", "sum", "--scope", "{stop: ['w1', 'w2']}"]
        local = self.call("run", "a.jsonl", *job)
        self.assertIn("stop words: ", local.stderr)
        done = self.call("run", f"file://{self.folder}/a.json*", *job, *CLUSTER, "--spark-output", "out")
        self.assertEqual((done.returncode, done.stderr), (0, "out has 298 documents\n" + local.stderr))
        parts = sorted((self.folder / "out").glob("part-*"))
        self.assertGreater(len(parts), 1)
        self.assertEqual("".join(part.read_text() for part in parts), local.stdout)

    def test_expressions_and_paths_are_judged_over_the_whole_job(self) -> None:
        self.write("t.csv", 'k;n\r\n"a\nb";7\r\n' + "c;8\r\n" * 30000)
        job = [*self.inputs, "t.csv", "--query", "n >= 5 || rare == 7", "--timezone", "Asia/Tokyo",
               "--map", 'emit(hour(epoch(n * 100, "s")))',
               "--reduce", "{n: count(n > 9), k: arg_max(k, n), l: last(k)}",
               "--having", "value.n > 0", "--order", '{"value.n": -1}', "--select", "{h: _id, ...value}"]
        self.assertEqual(self.response(*job, *ONE_PROCESS), self.response(*job))
        self.refuses("run", *job, *ONE_PROCESS, "--spark-output", "out", says="drop --having", status=2)
        self.refuses("run", *self.inputs, "--query", "{rear: 7}", "--map", "emit(k)", "--reduce", "count", *ONE_PROCESS,
                     says="in none of the 3601 documents")

    def test_each_file_is_read_as_its_content_needs(self) -> None:
        lines = (self.folder / "a.jsonl").read_bytes().splitlines(keepends=True)

        def lz4(data: bytes) -> bytes:
            return subprocess.run(["lz4", "-c"], input=data, capture_output=True, check=True).stdout

        packers: dict[str, Callable[[bytes], bytes]] = {
            "1.jsonl.bz2": bz2.compress, "2.jsonl.xz": lzma.compress, "3.jsonl.lz4": lz4, "4.jsonl.gz": bytes,
            "5.jsonl.deflate": zlib.compress, "6.jsonl": partial(gzip.compress, compresslevel=0), "7.jsonl": bytes,
            "8.jsonl.bz2": gzip.compress}
        for number, (name, pack) in enumerate(packers.items()):
            self.write(f"d/{name}", pack(b"".join(lines[number * 100:])))
        job = ["--map", "emit(k, n)", "--reduce", "push"]
        local = self.response("d", *job)
        self.assertEqual(self.response("d", *job, *ONE_PROCESS), local)
        # Only Hadoop can open this URI, as it is with HDFS.
        mount = f"spark.hadoop.fs.viewfs.mounttable.far.link./d=file://{self.folder}/d"
        self.assertEqual(self.response("viewfs://far/d/*", *job, *ONE_PROCESS, "--spark-conf", mount), local)

    def test_a_column_has_one_type_in_all_files(self) -> None:
        self.write("1.csv", "Sales\nzip;n;id\n10001;1.200;7\n")
        self.write("2.csv", "zip;n;id\n10001;0,5;7\n02134;2;8\n")
        job = ["1.csv", "2.csv", "--map", "emit({zip, id}, n)", "--reduce", "sum", "--types", "id=text"]
        done = self.call("run", *job, *ONE_PROCESS)
        self.assertEqual([tuple(json.loads(line).values()) for line in done.stdout.splitlines()],
                         [({"zip": "02134", "id": "8"}, 2), ({"zip": "10001", "id": "7"}, 1200.5)])
        self.assertEqual(done.stderr.count('1.csv:2: took this line as the header'), 1, done.stderr)

    def test_bad_bytes_are_reported_and_not_replaced(self) -> None:
        self.write("bad.jsonl", b'{"k":"a"}\n{"k":"\xff"}\n')
        job = ["run", "bad.jsonl", "--map", "emit(k)", "--reduce", "count"]
        self.assertEqual(self.refuses(*job, *ONE_PROCESS, says="bad.jsonl:2").stderr, self.call(*job).stderr)

    def test_a_file_that_is_not_lines_is_refused(self) -> None:
        self.write("array.json", json.dumps([{"k": 1}] * 20000, indent=1))
        self.refuses("run", "array.json", "--map", "emit(k)", "--reduce", "count", *ONE_PROCESS, says="not JSON lines")

    def test_another_version_on_the_executors_is_refused(self) -> None:
        program = self.write("old", "#!/bin/sh\necho mapfold 0.0.1\n")
        program.chmod(0o755)
        self.refuses("run", "a.jsonl", "--map", "emit(k)", "--reduce", "count", *ONE_PROCESS,
                     "--executor-mapfold", program, says=["the executors need mapfold", "gives: mapfold 0.0.1"])


if __name__ == "__main__":
    unittest.main()
