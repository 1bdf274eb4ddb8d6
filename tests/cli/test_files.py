"""Files as people have them: saved in other ways, compressed, in folders, through pipes, and past the limits."""
import bz2
import gzip
import json
import lzma
import os
import random
import resource
import subprocess
import tarfile

from harness import ENV, MAPFOLD, ROOT, CommandTest

WORDS = ["--map", "words(title, body)", "--reduce", "sum"]
COUNT = ["--map", "emit(k)", "--reduce", "count"]


def zstd(data, *options):
    return subprocess.run(["zstd", "-c", *options], input=data, capture_output=True, check=True).stdout


def lz4(data):
    return subprocess.run(["lz4", "-c"], input=data, capture_output=True, check=True).stdout


def skippable(size):
    return b"\x5e\x2a\x4d\x18" + size.to_bytes(4, "little") + bytes(size)


class Files(CommandTest):
    def test_a_sample_saved_in_other_ways_gives_the_same_result(self):
        sample = ROOT / "samples" / "issues.json"
        wanted = self.output("run", sample, *WORDS)
        text = sample.read_text()
        issues = json.loads(text)
        lines = "".join(json.dumps(issue) + "\n" for issue in issues).encode()
        named = self.write("named", lines)
        for name, content in {
            "crlf": text.replace("\n", "\r\n").encode(),
            "cr": lines.replace(b"\n", b"\r"),
            "mark": text.encode("utf-8-sig"),
            "utf-16": text.encode("utf-16"),
            "utf-16-be": b"\xfe\xff" + text.encode("utf-16-be"),
            "utf-32": text.encode("utf-32"),
            "escaped slashes": lines.replace(b"/", b"\\/"),
            "tabs": json.dumps(issues, indent="\t").encode(),
            "joined files with marks": b"".join(b"\xef\xbb\xbf" + line + b"\n" for line in lines.splitlines()),
            "json-seq": b"".join(b"\x1e" + line + b"\n" for line in lines.splitlines()),
            "gzip members": gzip.compress(lines[:999]) + gzip.compress(b"") + gzip.compress(lines[999:]) + bytes(20),
            "gzip with a name": subprocess.run(["gzip", "-c", named], capture_output=True, check=True).stdout,
            "gzip of utf-16": gzip.compress(text.encode("utf-16")),
            "zstd frames": zstd(lines[:999]) + zstd(lines[999:]),
            "zstd after a skippable frame": skippable(2) + zstd(lines),
            "lz4 frames": lz4(b"") + lz4(lines[:999]) + lz4(b"") + skippable(3) + lz4(lines[999:]) + lz4(b""),
            "lz4 after skippable frames": skippable(0) + skippable(200_000) + lz4(lines),
            "zstd with a long window": zstd(lines, "--long=31"),
            "bzip2 streams": bz2.compress(lines[:999]) + bz2.compress(b"") + bz2.compress(lines[999:], 1),
            "xz streams": lzma.compress(lines[:999]) + lzma.compress(lines[999:]),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.output("run", self.write("in.json", content), *WORDS), wanted)
                self.assertEqual(self.output("run", *WORDS, stdin=content), wanted)

    def test_many_compressed_members_across_buffers(self):
        generator = random.Random(1)
        lines = [json.dumps({"k": 1, "x": generator.randbytes(generator.randint(0, 40)).hex()}) for _ in range(9000)]
        self.write("in.gz", b"".join(gzip.compress(line.encode() + b"\n") for line in lines))
        self.assertEqual(self.pairs("run", "in.gz", *COUNT), [(1, 9000)])

    def test_damaged_and_foreign_files_are_named(self):
        lines = b'{"k":1}\n' * 100
        packed = gzip.compress(lines)
        member = tarfile.TarInfo("a.json")
        member.size = len(lines)
        tarred = member.tobuf() + lines.ljust(2048, b"\0")
        for name, content, says in [
            ("a.gz", packed[:-3], "cut short"),
            ("a.gz", packed[:-8] + bytes(4) + packed[-4:], "damaged"),
            ("a.gz", packed + b"more text after it", "followed by"),
            ("a.zst", zstd(lines)[:-2], "cut short"),
            ("a.lz4", lz4(lines)[:-2], "cut short"),
            ("a.lz4", lz4(lines)[:-1] + b"?", "damaged"),
            ("a.lz4", lz4(lines) + b"more text after it", "followed by"),
            ("a.lz4", skippable(9)[:-1], "cut short"),
            ("a.json", lines.decode().encode("utf-16")[:-1], "cut short"),
            ("a.xz", b"\xfd7zXZ\0", "cut short"),
            ("a.bz2", bz2.compress(lines, 1) + b"more", "followed by"),
            ("a.gz", gzip.compress(b"\x6d\xe2\x99\x81h\0\0\0"), "cut short"),
            ("a.tar", tarred[:700], "cut short"),
            ("a.json.gz", gzip.compress(tarred), "tar archive"),
            ("a.json.gz", b"", "cut short"),
            ("a.parquet", b"PAR1\x15\x04", "Parquet"),
            ("a.json", b'web-1  | {"k": 1}\n', "json(extract(line"),
            ("a.bson", b"\x10\0\0\0\x10k\0\x01\0", "cut short"),
            ("a.bson", lines, "is the file BSON?"),
            ("a.json", b"```json\n{}\n```\n", "Markdown"),
            ("a.txt", b"a\0b\n", "NUL"),
            ("a.log", b"12:00 started\n", "--input-format text"),
            ("a.dat", b'"k"\t"v"\n1\t2\n', "--input-format csv"),
        ]:
            self.write(name, content)
            self.refuses("run", name, *COUNT, says=[name, says])
        self.refuses("run", *COUNT, "--skip-bad", stdin=tarred, says=["tar archive", "pipe"])
        self.refuses("run", "a.json", *COUNT, "--encoding", "klingon", says="klingon", status=2)

    def test_a_folder_is_read_in_order_and_nothing_is_left_out_in_silence(self):
        for name in [
            "b.jsonl",
            "a/2.json",
            "a/1.ndjson",
            "a/.hidden.json",
            "README.md",
            "part-00000",
        ]:
            self.write(f"data/{name}", [{"k": name}])
        job = ["run", "data", "--map", "emit(0, k)", "--reduce", "push"]
        self.assertEqual(self.pairs(*job), [(0, ["a/1.ndjson", "a/2.json", "b.jsonl", "part-00000"])])
        self.assertIn("left out data/README.md", self.call(*job).stderr)
        (self.folder / "empty").mkdir()
        self.refuses("run", "empty", *COUNT, says="has no .json")

    def test_a_folder_of_logs_is_told_how_to_be_read(self):
        self.write("logs/api.log.1", [{"k": "a"}])
        job = ["run", "logs", "--map", "emit(k)", "--reduce", "count"]
        self.refuses(*job, says="--input-format json")
        self.assertEqual(self.pairs(*job, "--input-format", "json"), [("a", 1)])

    def test_skipped_lines_are_counted_and_shown(self):
        self.write("in.jsonl", '{"k":1}\n{"k":\n' * 7)
        done = self.call("run", "in", *COUNT, "--skip-bad", "--full-response", "--quiet")
        self.assertEqual(
            json.loads(done.stdout)["counts"], {"input": 7, "emit": 7, "reduce": 1, "output": 1, "skipped": 7}
        )
        self.assertRegex(done.stderr, r"skipped 7 bad lines; the first were:\n  in.jsonl:2: .*\n  in.jsonl:4: ")

    def test_a_limit_stops_reading(self):
        self.assertEqual(
            self.shell("""(yes '{"k":1}' || true) | mapfold find --limit 2""").stdout, '{"k":1}\n{"k":1}\n'
        )
        with subprocess.Popen([MAPFOLD, "find", "--limit", "1"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
            job.stdin.write(b'{"k":1}\n')
            job.stdin.flush()
            self.assertEqual(job.wait(60), 0)

    def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(self):
        self.write("in.jsonl", [{"k": i} for i in range(50000)])
        done = self.shell("mapfold find in | head -n 1")
        self.assertEqual((done.returncode, done.stdout), (0, '{"k":0}\n'))
        self.assertIn("No space left", self.shell("mapfold find in >/dev/full").stdout)

    def test_an_endless_line_is_refused(self):
        for start, options in [('{"k":"', ""), ("", "--input-format text"), ('[{"k":1},{"k":"', "")]:
            done = self.shell(f"(printf %s '{start}'; tr '\\0' x </dev/zero) | mapfold find --memory 64M {options}")
            self.assertRegex(done.stdout, "stdin:1: a (document|line) is larger than the limit of 16 MiB")

    def peak_mib(self, *args):
        with open(self.folder / "output", "wb") as output:
            done = subprocess.run(
                ["/usr/bin/time", "-f", "%M", MAPFOLD, *args],
                cwd=self.folder,
                env=ENV,
                stdout=output,
                stderr=subprocess.PIPE,
                text=True,
            )
        self.assertEqual(done.returncode, 0, done.stderr)
        return int(done.stderr.split()[-1]) / 1024, (self.folder / "output").read_bytes()

    def test_memory_is_bounded_and_the_bytes_are_the_same(self):
        self.write("in.jsonl", "".join(f'{{"k":"{i * 7919 % 700001:040}","v":{i}.5}}\n' for i in range(700000)))
        (self.folder / "spill").mkdir()
        floor, _ = self.peak_mib("run", "in", "--map", "emit(0)", "--reduce", "count", "--threads", "2")
        for job in [
            ["run", "--map", "emit(k, v)", "--reduce", "avg"],
            ["run", "--map", "emit(0, this)", "--reduce", "push"],
            ["run", "--map", "emit(0, k)", "--reduce", "count_distinct"],
            ["find", "--sort", "{k: -1}"],
            ["run", "--map", "emit(k, v)", "--reduce", "first", "--format", "json"],
        ]:
            with self.subTest(job):
                free, wanted = self.peak_mib(*job, "in", "--threads", "2")
                bounded, output = self.peak_mib(*job, "in", "--threads", "2", "--memory", "24M", "--temp-dir", "spill")
                self.assertTrue(output == wanted)
                self.assertLess(bounded, floor + 24)
                self.assertGreater(free, floor + 24)
        self.assertEqual(os.listdir(self.folder / "spill"), [])
        self.refuses(
            "run",
            "in",
            *COUNT,
            "--memory",
            "8M",
            "--temp-dir",
            "spill",
            says=["spill", "File too large"],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
        )

    def test_wrong_calls(self):
        self.write("marks.jsonl", [{"k": 1}])
        for args, says in [
            (["rnu"], "did you mean run?"),
            (["find", "marks", "--qeury", "{}"], "did you mean --query?"),
            (["run", "marks", "--map", "emit(k)"], "needs --reduce"),
            (["find", "--limit", "-1"], "--limit"),
            (["find", "--memory", "lots"], "512M"),
            (["find", "--query", "{a:"], "--query"),
            (["find", "--format", "cvs"], "did you mean csv?"),
            ([], "Commands:"),
            (["find", "--query", "{}", "--query", "{}"], "twice"),
            (["find", "--temp-dir", "no"], "folder"),
            (["run", *COUNT, "--out-mode", "merge"], "goes with --out"),
        ]:
            self.refuses(*args, says=says, status=2)
        self.refuses("find", "makrs", says="did you mean marks?")
        for name in ["[a,b].json", "-dash.json", "a b.json"]:
            self.write(name, [{"k": 1}])
            self.assertEqual(self.results("find", "--", name), [{"k": 1}])
