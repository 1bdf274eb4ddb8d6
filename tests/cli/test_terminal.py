"""What a person sees: tables, charts and the progress bar through a pseudo-terminal; CSV, help and completions."""
import contextlib
import csv
import fcntl
import io
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time

from harness import ENV, MAPFOLD, CommandTest

SUM = ["run", "in", "--map", "emit(k, v)", "--reduce", "sum"]


class Terminal(CommandTest):
    @contextlib.contextmanager
    def start(self, args, columns=60, env=None, program=MAPFOLD, **streams):
        self.screen, child = pty.openpty()
        self.addCleanup(os.close, self.screen)
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
        environment = ENV | {"TERM": "xterm", "NO_COLOR": "1", "LC_ALL": "C"} | (env or {})
        process = subprocess.Popen(
            [program, *args],
            cwd=self.folder,
            env=environment,
            **{"stdin": child, "stdout": child, "stderr": child} | streams,
        )
        os.close(child)
        with process:
            try:
                yield process
            finally:
                process.kill()

    def read(self, until=None, seconds=20):
        text = b""
        deadline = time.monotonic() + seconds
        while not (until and re.search(until, text.decode(errors="ignore"))):
            try:
                if not select.select([self.screen], [], [], max(0, deadline - time.monotonic()))[0]:
                    break
                text += os.read(self.screen, 65536)
            except OSError:
                break
        return text.decode().replace("\r\n", "\n")

    def shown(self, *args, **options):
        with self.start([*args, "--quiet"], **options):
            return self.read()

    def test_a_table_aligns_wide_text_and_escapes_controls(self):
        self.write(
            "in.jsonl",
            [
                {"k": k, "v": v}
                for k, v in [("日本語", 5), ("e\u0301", 1200), ("😀", 2.5), ("\x1b[2J\x9b\n", 1), ("", 0), (None, 7)]
            ],
        )
        self.assertEqual(
            self.shown(*SUM).splitlines(),
            [
                "_id                value",
                "─────────────────  ─────",
                "null                   7",
                '""                     0',
                "\\u001b[2J\\u009b\\n      1",
                "e\u0301                   1200",
                "日本語                 5",
                "😀                   2.5",
            ],
        )
        self.assertNotIn("\x9b", self.shown(*SUM, "--format", "jsonl"))
        self.assertNotIn("\x1b", self.shown(*SUM, "--format", "csv"))

    def test_objects_become_columns_and_text_among_numbers_is_quoted(self):
        self.write("in.jsonl", [{"k": 1, "v": 2}, {"k": "1", "v": 3}])
        self.assertEqual(
            self.shown("run", "in", "--map", "emit({k: k}, {max: v})", "--reduce", "{n: count, max: max}"),
            "_id.k  value.n  value.max\n─────  ───────  ─────────\n"
            '1            1          2\n"1"          1          3\n',
        )

    def test_long_and_wide_results_are_cut_with_a_way_to_get_all(self):
        self.write(
            "in.jsonl", [{"k": i, "v": 10**18, "a": "語" * 50, "b": "x" * 50, "c": "y" * 50} for i in range(100)]
        )
        lines = self.shown(*SUM).splitlines()
        self.assertEqual((len(lines), lines[-1]), (23, "… 80 more: --format table or jsonl gives all rows"))
        self.assertEqual(len(self.shown(*SUM, "--format", "table").splitlines()), 102)
        self.assertEqual(
            self.shown("find", "in", "--limit", "1").splitlines()[2:],
            [
                "0  1000000000000000000  " + "語" * 8 + "…  " + "x" * 16 + "…",
                "… 1 more column: --format jsonl or csv gives all",
            ],
        )
        self.assertIn("y" * 50, self.output("find", "in", "--format", "table"))
        self.assertEqual(self.shown("find", "in", "--query", "{k: -1}"), "no results\n")

    def test_the_screen_counts_rows_and_not_documents(self):
        self.write("in.jsonl", [{"tags": []}] * 50 + [{"tags": ["last"]}])
        self.assertEqual(self.shown("find", "in", "--select", "tags[]").splitlines()[2:], ["last"])

    def test_colour_only_on_a_terminal_that_wants_it(self):
        self.write("in.jsonl", [{"k": "a", "v": 1}])
        self.assertIn("\x1b[1m_id\x1b[0m", self.shown(*SUM, env={"NO_COLOR": ""}))
        self.assertNotIn("\x1b", self.shown(*SUM) + self.output(*SUM, "--format", "chart", env={"NO_COLOR": ""}))

    def test_chart(self):
        self.write("in.jsonl", [{"k": "日", "v": 20}, {"k": "b", "v": 5.5}, {"k": "c", "v": -10}])
        self.assertEqual(
            self.shown(*SUM, "--format", "chart", columns=40).splitlines(),
            ["b   5.5            █████▌", "c   -10  ██████████", "日   20            ████████████████████"],
        )
        objects = ["run", "in", "--map", "emit(k, v)", "--reduce", "push", "--format", "chart"]
        self.refuses(*objects, says="needs a number")
        self.assertIn("█", self.output(*objects, "--by", "0"))

    def test_progress_shows_after_a_second_and_is_erased(self):
        job = ["run", "--map", "emit(k)", "--reduce", "count"]
        with self.start(job, stdin=subprocess.PIPE) as process:
            process.stdin.write(b'{"k":1}\n' * 1000)
            process.stdin.flush()
            self.assertRegex(self.read(until=r"B/s\x1b\[K"), r"^\r8.0 kB  [\d.]+ k?B/s\x1b\[K")
            process.stdin.close()
            self.assertRegex(self.read(), r"\r\x1b\[K_id  value\n.*\n  1   1000\n$")

    def test_progress_of_a_file_has_a_bar_and_the_time_left(self):
        self.write("in.jsonl", [{"k": i} for i in range(300000)])
        slow = "function() { for (var start = Date.now(); Date.now() < start + 2;); }"
        with self.start(["run", "in", "--map", slow, "--reduce", "count", "--threads", "1"], columns=100):
            self.assertRegex(self.read(until="left"), r"\r▋ {19}▏3%  131 kB of 4.1 MB  [\d.]+ kB/s  .*\d+ s left")

    def test_no_progress_when_quiet_or_in_a_pipe(self):
        for extra, streams in [(["--quiet"], {}), ([], {"stdout": subprocess.PIPE})]:
            with self.start(
                ["run", "--map", "emit(k)", "--reduce", "count", *extra], stdin=subprocess.PIPE, **streams
            ) as job:
                job.stdin.write(b'{"k":1}\n' * 10)
                job.stdin.flush()
                self.assertEqual(self.read(seconds=1.5), "")

    def test_no_input_on_a_terminal_is_explained(self):
        self.assertIn("give a file", self.shown("find"))

    def test_csv(self):
        self.write(
            "in.jsonl",
            [
                {"a": "=1+1", "b": {"c": -1, "d": [1, "x"]}, "b.c": 'say "hi",\nbye'},
                {"a": " @x", "=e": {"$date": 0}, "b": None},
                {"a": ""},
                {"a": "x;=1"},
            ],
        )
        text = self.output("find", "in", "--format", "csv")
        self.assertEqual(
            list(csv.reader(io.StringIO(text, newline=""))),
            [
                ["a", "b.c", "b.d", "`b.c`", "'=e", "b"],
                ["'=1+1", "-1", '[1,"x"]', 'say "hi",\nbye', "", ""],
                ["' @x", "", "", "", "1970-01-01T00:00:00Z", ""],
                [""] * 6,
                ["x;=1"] + [""] * 5,
            ],
        )
        self.assertTrue(text.endswith('\r\n"",,,,,\r\n"x;=1",,,,,\r\n'))

    def test_json(self):
        self.write("in.jsonl", [{"k": "a\n", "v": 1}, {"k": "b", "v": 2}])
        self.assertEqual(self.output(*SUM, "--format", "json"), '[{"_id":"a\\n","value":1},{"_id":"b","value":2}]\n')
        self.assertEqual(self.output("find", "in", "--query", "{k: 'none'}", "--format", "json"), "[]\n")

    def test_every_example_in_the_help_runs(self):
        names = re.findall(r"^  (\w+)  ", self.output("--help"), re.M)
        self.assertIn("functors", names)
        manual = self.output("manual", "man")
        for name in names:
            text = self.output(name, "--help")
            for example in text.split("\nExample")[1].splitlines()[1:]:
                if name != "serve":  # it does not end by itself, so test_serve.py runs these
                    done = self.shell(example)
                    self.assertEqual(done.returncode, 0, example + done.stdout)
            for option in re.findall(r"^  (--[\w-]+)", text, re.M):
                self.assertIn(option.replace("-", "\\-"), manual)
        self.assertRegex(self.output("--version"), r"^mapfold \d+\.\d+\.\d+\n$")

    def test_help_groups_options_with_the_common_ones_first(self):
        parts = self.output("run", "--help").split("\n\n")[2:-1]
        groups = {part.split(":")[0]: re.findall(r"^  (--[\w-]+)", part, re.M) for part in parts}
        self.assertEqual(
            next(iter(groups.values())),
            "--map --reduce --query --sort --limit --top --select --then --format --db".split(),
        )
        self.assertIn("--decimal", groups["CSV input"])
        completions = re.search(r"run,\*,-\*\) words='(.*) --help'", self.output("manual", "bash"))[1]
        self.assertCountEqual(sum(groups.values(), []), completions.split())
        self.assertNotIn("Spark", self.output("find", "--help"))

    def test_bash_completion(self):
        for words, wanted in [
            ("fi", "find"),
            ("run --out-m", "--out-mode"),
            ("run --format c", "csv chart"),
            ("run --reduce med", "median"),
            ("find sam", ""),
        ]:
            done = self.shell(
                f"""source <(mapfold manual bash); COMP_WORDS=(mapfold {words})
                COMP_CWORD={words.count(" ") + 1}; _mapfold mapfold "${{COMP_WORDS[@]: -1}}" "${{COMP_WORDS[@]: -2:1}}"
                echo "${{COMPREPLY[*]}}" """
            )
            self.assertEqual(done.stdout, wanted + "\n")

    def test_zsh_completion(self):
        self.write("completions/_mapfold", self.output("manual", "zsh"))
        with self.start(["-f", "-i"], program="zsh", columns=200, start_new_session=True):
            os.write(
                self.screen, b"fpath=($PWD/completions $fpath); autoload compinit; compinit -u -D; echo $((6*7))\n"
            )
            self.read(until=r"42\r")
            os.write(self.screen, b"mapfold ru\t--out-m\tme\t")
            self.assertIn("merge", self.read(until="merge"))
