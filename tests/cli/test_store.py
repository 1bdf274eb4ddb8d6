"""Out modes and command documents, and what is left after a job dies."""
import gzip
import json
import os
import random
import resource
import signal
import subprocess
import time
import zlib

from harness import ENV, MAPFOLD, CommandTest, json_lines

SUM = ["run", "in", "--map", "emit(k, v)", "--reduce", "sum"]


class Store(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("in.jsonl", [{"k": "a", "v": 1}, {"k": "b", "v": 2}, {"k": "a", "v": 3}])

    def start(self, *args):
        return subprocess.Popen([MAPFOLD, *args, "--quiet"], cwd=self.folder, env=ENV)

    def files(self):
        return sorted(os.listdir(self.folder))

    def test_modes(self):
        for mode, wanted in {
            "replace": [("a", 4), ("b", 2)],
            "merge": [("a", 4), ("b", 2), ("z", 9)],
            "reduce": [("a", 14), ("b", 2), ("z", 9)],
        }.items():
            self.write("out.jsonl", [{"_id": "z", "value": 9}, {"_id": "a", "value": 10}])
            self.assertEqual(self.output(*SUM, "--out", "out", "--out-mode", mode), "")
            self.assertEqual(self.pairs("find", "out"), wanted)

    def test_an_array_never_comes_to_be_read_as_one_document(self):
        self.write("out.json", "[]")
        self.output(*SUM, "--select", "value", "--out", "out", "--out-mode", "replace")
        self.assertEqual(self.results("find", "out"), [4, 2])
        self.write("c.json", '[{"_id": 1}, 5, {"_id": 2}, 6, {"_id": 3}]')
        self.refuses("script", "-", "--db", ".", says="would start with 5",
                     stdin="for (const _id of [3, 2, 1]) db.c.deleteOne({_id})")
        self.assertEqual(self.results("find", "c"), [{"_id": 1}, 5, 6])

    def test_results_are_not_stored_where_a_link_in_the_input_leads(self):
        self.write("data/2024/a.jsonl", [{"k": "a"}])
        (self.folder / "logs").mkdir()
        (self.folder / "logs/current").symlink_to("../data")
        job = ["--map", "emit(k)", "--reduce", "count", "--out", "counts", "--db"]
        for logs, folder in ("logs", "data"), ("logs/", "data/new"), ("logs//", "logs"):
            self.refuses("run", logs, *job, folder, says="next run", status=2)
        self.output("run", "logs", *job, ".")

    def test_two_days_reduced_equal_one_job_over_both(self):
        self.write("later.jsonl", [{"k": "a", "v": 2}, {"k": "c", "v": None}, {"k": "b", "v": 2}])
        for reducer in ["count", "sum", "min", "max", "first", "last", "push", "set"]:
            for job in [
                ["--map", "emit(k, v)", "--reduce", reducer],
                ["--map", "emit(k, {x: v})", "--reduce", f"{{x: {reducer}}}"],
            ]:
                self.write("out.jsonl", "")
                for day in ["in", "later"]:
                    self.output("run", day, *job, "--out", "out", "--out-mode", "reduce")
                self.assertEqual(self.output("find", "out"), self.output("run", "in", "later", *job))

    def test_refusals_change_nothing(self):
        old = {
            "people.jsonl": '{"_id":1,"name":"x"}\n',
            "broken.jsonl": '{"_id":1,"va',
            "two.json": "",
            "two.jsonl": "",
            "twice.jsonl": '{"_id":"a","value":1}\n' * 2,
            "text.jsonl": '{"_id":"a","value":"x"}\n',
        }
        for name, content in old.items():
            self.write(name, content)
        before = self.files()
        for args, status, says in [
            (["--out", "in"], 2, "--out-mode"),
            (["--out", "people"], 1, "--out-mode"),
            (["--out", "broken"], 1, "--out-mode"),
            (["--out", "broken", "--out-mode", "merge"], 1, "broken.jsonl:1"),
            (["--out", "two"], 1, "two files"),
            (["--out", "twice", "--out-mode", "merge"], 1, "twice"),
            (["--out", "text", "--out-mode", "reduce"], 1, '"x"'),
            (["--out", "../x"], 2, "--db"),
            (["--out", "x.jsonl"], 2, "no extension"),
        ]:
            self.refuses(*SUM, *args, says=says, status=status)
        for reducer in ["avg", "median", "stddev", "count_distinct"]:
            self.refuses(*SUM[:-1], reducer, "--out", "new", "--out-mode", "reduce", says="cannot resume", status=2)
        self.assertIn(
            "--out-mode", self.shell("mapfold run --map 'emit(_id)' --reduce count --out text <text.jsonl").stdout
        )
        self.assertEqual([name for name in self.files() if name != "samples"], before)
        self.assertEqual({name: (self.folder / name).read_text() for name in old}, old)

    def test_a_collection_keeps_its_form_and_permissions(self):
        old = '{"_id":"z","value":{"$numberLong":"9"}}'
        for name, content, check in [
            ("out.json", f"[\n {old}\n]", lambda data: len(json.loads(data)) == 3),
            (
                "out.ndjson.gz",
                gzip.compress(old.encode()),
                lambda data: gzip.decompress(data).endswith(b"\n" + old.encode()),
            ),
            (
                "out.json.zst",
                subprocess.run(["zstd"], input=f"[{old}]".encode(), capture_output=True).stdout,
                lambda data: len(json.loads(subprocess.run(["zstd", "-d"], input=data, capture_output=True).stdout))
                == 3,
            ),
            (
                "out.bson",
                b"\x1f\0\0\0\x02_id\0\x02\0\0\0z\0\x12value\0\x09" + bytes(8),
                lambda data: data[4:9] == b"\x02_id\0",
            ),
        ]:
            path = self.write(name, content)
            path.chmod(0o640)
            self.output(*SUM, "--out", "out", "--out-mode", "merge")
            self.assertEqual(self.pairs("find", "out"), [("a", 4), ("b", 2), ("z", 9)])
            self.assertTrue(check(path.read_bytes()), name)
            self.assertEqual(path.stat().st_mode & 0o777, 0o640)
            path.unlink()

    def test_each_compression_is_written_as_its_own_tool_reads_it(self):
        def tool(*command):
            return lambda data: subprocess.run(command, input=data, capture_output=True, check=True).stdout

        codecs = {extension: (tool(name, "-c"), tool(name, "-dc")) for extension, name in
                  {"gz": "gzip", "zst": "zstd", "bz2": "bzip2", "xz": "xz", "lz4": "lz4"}.items()}
        noise = random.Random(1).randbytes(150_000).hex()
        for extension, (pack, unpack) in (codecs | {"deflate": (zlib.compress, zlib.decompress)}).items():
            with self.subTest(extension=extension):
                path = self.write(f"{extension}.jsonl.{extension}", pack(b'{"_id":"z"}\n'))
                for command, wanted in [
                    ({"insert": extension, "documents": [{"_id": noise}]}, [{"_id": "z"}, {"_id": noise}]),
                    ({"delete": extension, "deletes": [{"q": {}, "limit": 0}]}, []),
                ]:
                    self.output("command", "-", stdin=json.dumps(command))
                    self.assertEqual(json_lines(unpack(path.read_bytes()).decode()), wanted)
                    self.assertEqual(self.results("find", extension), wanted)

    def test_a_merge_keeps_the_bytes_of_other_documents(self):
        exact = '{ "_id": "%s", "x": 0.12345678901234567890123, "at": {"$date": "2024-01-01T00:00:00.123456Z"} }'
        first, last = exact % "A", exact % "z"
        results = '{"_id":"a","value":4}%s{"_id":"b","value":2}'
        for before, after in [
            (f"// note\r\n{first}\r\n{last}\r\n", f"// note\r\n{first}\r\n" + results % "\r\n" + f"\r\n{last}\r\n"),
            (f'{last}\n{{"_id": "b", "value": 0}}\n{first}', f"{first}\n" + results % "\n" + f"\n{last}"),
            (f"[{last}, {first}]", f"[{first}, " + results % ",\n" + f",\n{last}]"),
        ]:
            for mode in "merge", "reduce":
                path = self.write("out.json", before)
                self.output(*SUM, "--out", "out", "--out-mode", mode)
                self.assertEqual(path.read_bytes().decode(), after)

    def test_only_a_database_that_was_named_is_dropped(self):
        self.write("package.json", "{}")
        steps = "[{insert: 'new', documents: [{}]}, {dropDatabase: 1}]"
        self.refuses("command", "-", stdin=steps, says=["step 2", "--db"], status=2)
        self.refuses("command", "-", "--db", ".", stdin="{dropDatabase: 1, $db: 'other'}", says="$db", status=2)
        self.refuses("command", "-", "--db", ".", stdin="{dropDatabase: 0}", says="takes 1", status=2)
        self.assertEqual(self.files(), ["in.jsonl", "package.json"])
        self.output("command", "-", "--db", ".", stdin="{dropDatabase: 1}")
        self.assertEqual(self.files(), [])

    def test_a_linked_collection_stays_a_link(self):
        target = self.write("elsewhere/real.jsonl", "")
        (self.folder / "out.jsonl").symlink_to(target)
        self.output(*SUM, "--out", "out")
        self.assertTrue((self.folder / "out.jsonl").is_symlink())
        self.assertEqual(len(json_lines(target.read_text())), 2)

    def test_command_steps(self):
        first = {"mapReduce": "in", "map": {"$functor": "emit(k, v)"}, "reduce": {"$functor": "sum"}, "out": "sums"}
        second = {
            "mapReduce": "sums",
            "map": {"$functor": "emit(0, value)"},
            "reduce": {"$functor": "max"},
            "out": {"merge": "best", "db": "other"},
        }
        misspelt = second | {"reduce": {"$functor": "maxx"}}
        self.refuses("command", "-", stdin=json.dumps([first, misspelt]), says=["step 2", "maxx"], status=2)
        self.assertEqual(self.files(), ["in.jsonl"])
        responses = self.results("command", "-", stdin=json.dumps([first, second]))
        self.assertEqual([response["result"] for response in responses], ["sums", "best"])
        self.assertEqual(self.pairs("find", "best", "--db", "other"), [(0, 4)])
        self.refuses("command", "-", stdin=json.dumps(first | {"qeury": {}}), says="did you mean query?", status=2)

    def large_merge(self):
        """Returns a job that spends most of its time writing, the old and the new bytes, and its seconds."""
        old = "".join(f'{{"_id":{i},"value":"{i:060}"}}\n' for i in range(30000)).encode()
        job = [*SUM, "--out", "out", "--out-mode", "merge"]
        path = self.write("out.jsonl", old)
        start = time.monotonic()
        self.output(*job)
        seconds = time.monotonic() - start
        new = path.read_bytes()
        self.assertEqual(new, old + b'{"_id":"a","value":4}\n{"_id":"b","value":2}\n')
        return job, old, new, seconds

    def unfinished(self):
        return [name for name in self.files() if name.startswith(".")]

    def interrupt(self, number, moments):
        """Sends the signal at random moments, half of them once writing has begun. Counts the files left behind."""
        job, old, new, seconds = self.large_merge()
        generator = random.Random(number)
        stopped = left = 0
        for moment in range(moments):
            path = self.write("out.jsonl", old)
            known = self.unfinished()
            with self.start(*job) as process:
                while moment % 2 and process.poll() is None and self.unfinished() in (known, []):
                    pass
                time.sleep(generator.random() * seconds * (0.2 if moment % 2 else 1))
                process.send_signal(number)
            self.assertIn(process.returncode, (0, -number))
            self.assertTrue(path.read_bytes() in ([new] if process.returncode == 0 else [old, new]))
            stopped += path.read_bytes() == old
            left += self.unfinished() not in (known, [])
        self.assertGreater(stopped, 0)
        self.output(*job)
        self.assertEqual(self.files(), ["in.jsonl", "out.jsonl"])
        return left

    def test_sigkill_leaves_the_old_or_the_new_collection(self):
        self.assertGreater(self.interrupt(signal.SIGKILL, 100), 0)

    def test_ctrl_c_leaves_the_old_or_the_new_collection_and_no_other_file(self):
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
        self.addCleanup(signal.signal, signal.SIGINT, previous)
        self.assertEqual(self.interrupt(signal.SIGINT, 20), 0)

    def test_a_write_past_the_size_limit_leaves_the_old_collection(self):
        job, _, new, _ = self.large_merge()
        self.refuses(
            *job,
            says=["out.jsonl", "File too large"],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
        )
        self.assertTrue((self.folder / "out.jsonl").read_bytes() == new)
        self.assertEqual(self.files(), ["in.jsonl", "out.jsonl"])

    def test_a_full_disk_leaves_the_old_collection(self):
        (self.folder / "small").mkdir()
        mount = "unshare --map-root-user --mount sh -ec 'mount -t tmpfs -o size=3m none small"
        if self.shell(mount + "'").returncode:
            self.skipTest("a private mount is not allowed here")
        self.large_merge()
        done = self.shell(
            mount
            + """; cp in.jsonl out.jsonl small
            mapfold run in --db small --map "emit(k)" --reduce sum --out out --out-mode merge || echo status $?
            cmp out.jsonl small/out.jsonl; ls -A small'"""
        )
        self.assertEqual(
            done.stdout,
            "mapfold: cannot write small/out.jsonl: No space left on device\n" "status 1\nin.jsonl\nout.jsonl\n",
        )

    def test_concurrent_reduces_all_count(self):
        self.write("in.jsonl", [{"k": i, "v": 1} for i in range(20000)])
        processes = [self.start(*SUM, "--out", "out", "--out-mode", "reduce") for _ in range(8)]
        self.assertEqual([process.wait() for process in processes], [0] * 8)
        self.assertEqual(self.pairs("find", "out"), [(i, 8) for i in range(20000)])
