"""--follow on files that grow, rotate and appear, and on pipes."""
import contextlib
import gzip
import json
import os
import pty
import queue
import random
import signal
import subprocess
import threading
import time
from pathlib import Path

from harness import ENV, MAPFOLD, CommandTest

SUM = ["--map", "emit(k, n)", "--reduce", "sum"]
PATIENCE = 60


def row(key, number=1):
    return json.dumps({"k": key, "n": number}) + "\n"


def rows(start, end):
    return "".join(json.dumps({"k": "a", "n": 1, "line": line}) + "\n" for line in range(start, end))


class Follow(CommandTest):
    def start(self, *args, every="10ms", stdout=subprocess.PIPE):
        self.job = subprocess.Popen([MAPFOLD, *args, "--follow", "--every", every], cwd=self.folder, env=ENV, text=True,
                                    stdin=subprocess.PIPE, stdout=stdout, stderr=subprocess.PIPE)
        self.addCleanup(self.job.__exit__, None, None, None)
        self.addCleanup(self.job.kill)
        self.lines, self.notes = queue.Queue(), queue.Queue()
        for stream, lines in [(self.job.stdout, self.lines), (self.job.stderr, self.notes)]:
            threading.Thread(target=lambda s=stream, q=lines: [*map(q.put, s or []), q.put("")], daemon=True).start()

    def append(self, name, text):
        with (self.folder / name).open("ab") as file:
            file.write(text.encode() if isinstance(text, str) else text)

    def send(self, text):
        self.job.stdin.write(text)
        self.job.stdin.flush()

    def next(self):
        line = self.lines.get(timeout=PATIENCE)
        self.assertTrue(line, "" if line else self.notes.get(timeout=PATIENCE))
        return json.loads(line)

    def shows(self, **totals):
        self.assertEqual({result["_id"]: result["value"] for result in self.next()}, totals)

    def reaches(self, expected):
        while self.next() != expected:
            pass

    def notes_that(self, text):
        while text not in (note := self.notes.get(timeout=PATIENCE)):
            self.assertTrue(note, text)

    def stays_silent(self):
        self.assertRaises(queue.Empty, self.lines.get, timeout=0.1)

    @contextlib.contextmanager
    def between_looks(self):
        time.sleep(0.02)
        self.job.send_signal(signal.SIGSTOP)
        os.waitpid(self.job.pid, os.WUNTRACED)
        yield
        self.job.send_signal(signal.SIGCONT)

    def test_a_lenient_job_does_not_hold_back_a_row_like_a_total(self):
        self.write("films.csv", "k,n\nAlien,1\nTotal Recall,2\n")
        self.start("run", "films.csv", *SUM, "--lenient")
        self.shows(**{"Alien": 1, "Total Recall": 2})

    def test_half_a_line_waits_and_a_signal_ends_the_job(self):
        self.write("log.jsonl", row("a") + '{"k": "a", "n": 1')
        self.start("run", "log.jsonl", *SUM)
        self.shows(a=1)
        self.append("log.jsonl", "0")
        self.stays_silent()
        self.append("log.jsonl", '}\n{\n  "k": "b",\n')
        self.shows(a=11)
        self.append("log.jsonl", '  "n": 2\n}')
        self.shows(a=11, b=2)
        self.job.terminate()
        self.assertEqual(self.job.wait(PATIENCE), -signal.SIGTERM)

    def test_bytes_in_any_pieces_add_up_to_a_whole_run(self):
        chance = random.Random(1)
        pairs = [(chance.choice("abc"), chance.randrange(1000)) for _ in range(200)]
        job = ["--map", "emit(k, n)", "--reduce", "{all: push, z: last, kinds: count_distinct}",
               "--top", "2", "--by", "z"]
        for name, text in {
            "log.jsonl": "".join(row(*pair) for pair in pairs),
            "log.json": json.dumps([{"k": k, "n": n} for k, n in pairs], indent=1),
            "log.csv": "k,n\r\n" + "".join(f'"{k}\n,",{n}\r\n' for k, n in pairs),
        }.items():
            whole = self.results("run", self.write("whole" + name, text), *job)
            self.write(name, "")
            self.start("run", name, *job, every="1ms")
            for start in range(0, len(text), 61):
                self.append(name, text[start:start + 61])
                time.sleep(0.003)
            self.reaches(whole)

    def test_a_rotated_file_is_read_to_its_end_and_its_successor_from_its_start(self):
        log = self.write("log.jsonl", row("a"))
        self.start("run", "log.jsonl", *SUM)
        self.shows(a=1)
        log.rename(self.folder / "old")
        self.append("old", row("b"))
        self.shows(a=1, b=1)
        self.write("log.jsonl", row("a") + row("b"))
        self.shows(a=2, b=2)
        self.append("old", row("c"))
        self.shows(a=2, b=2, c=1)
        self.write("log.jsonl", row("d"))
        self.shows(a=2, b=2, c=1, d=1)
        self.notes_that("log.jsonl was truncated")

    def test_a_folder_counts_each_file_once_under_any_name(self):
        (self.folder / "in").mkdir()
        self.start("run", "in", *SUM)
        self.notes_that("waiting")
        first = self.write("in/a.jsonl", row("a"))
        self.shows(a=1)
        self.write("saved", row("a") + row("b")).replace(first)
        self.shows(a=1, b=1)
        first.rename(self.folder / "in/z.jsonl")
        self.stays_silent()
        self.write("in/z.jsonl.gz", gzip.compress((row("a") + row("b")).encode()))
        (self.folder / "in/z.jsonl").unlink()
        self.notes_that("in/z.jsonl.gz holds what in/z.jsonl had")
        packed = gzip.compress(row("c").encode())
        self.write("in/more/c.jsonl.gz", packed[:20])
        self.stays_silent()
        self.append("in/more/c.jsonl.gz", packed[20:])
        self.shows(a=1, b=1, c=1)

    def test_a_log_that_is_copied_and_then_truncated_counts_once(self):
        for size in (3, 300):
            log = self.write(f"{size}/log.jsonl", rows(0, size))
            self.start("run", str(size), *SUM)
            self.shows(a=size)
            copy = self.write(f"{size}/log.1.jsonl", rows(0, size)[:size * 15])
            self.stays_silent()
            self.append(copy, rows(0, size)[size * 15:])
            self.append(log, row("late"))
            self.shows(a=size, late=1)
            log.write_text("")
            self.notes_that(f"log.1.jsonl holds what {size}/log.jsonl had")
            self.append(log, row("b"))
            self.shows(a=size, b=1, late=1)
            with self.between_looks():
                self.write(f"{size}/log.2.jsonl.gz", gzip.compress(copy.read_bytes()))
                copy.write_text(row("b") + row("unseen"))
                log.write_text("")
            self.reaches([{"_id": k, "value": n} for k, n in dict(a=size, b=1, late=1, unseen=1).items()])
            self.append(log, row("c"))
            self.shows(a=size, b=1, c=1, late=1, unseen=1)

    def test_a_compressed_copy_is_read_on_from_where_its_original_ended(self):
        log = self.write("in/log.csv", "k,n\n" + "a,1\n" * 50000)
        self.start("run", "in", *SUM)
        self.shows(a=50000)
        with self.between_looks():
            self.write("in/monday.csv.gz", gzip.compress(log.read_bytes() + b"b,2\n"))
            log.write_text("k,n\n")
        self.shows(a=50000, b=2)
        self.append(log, "c,3\n")
        self.shows(a=50000, b=2, c=3)
        self.write("in/tuesday.csv.gz", gzip.compress(log.read_bytes()))
        self.stays_silent()
        log.write_text("k,n\nd,4\n")
        self.shows(a=50000, b=2, c=3, d=4)

    def test_each_line_counts_once_however_a_log_is_rotated(self):
        chance = random.Random(1)
        log = self.write("in/log.jsonl", rows(0, 1))
        self.start("run", "in", "--map", "emit(k, line)", "--reduce", "{all: count, kinds: count_distinct}",
                   every="1ms")
        self.next()
        total = 1
        for turn in range(40):
            for _ in range(chance.randrange(1, 3)):
                self.append(log, rows(total, total := total + chance.choice([1, 5, 200])))
                time.sleep(chance.choice([0, 0.01]))
            old, text = self.folder / f"in/{turn}.jsonl", log.read_bytes()
            if chance.random() < 0.2:
                log.rename(old)
            else:
                for piece in (text[:len(text) // 3], text[len(text) // 3:]):
                    self.append(old, piece)
                    time.sleep(chance.choice([0, 0.01]))
            log.write_text("")
            if chance.random() < 0.5:
                self.write(f"in/{turn}-old.jsonl.gz", gzip.compress(text))
                time.sleep(chance.choice([0, 0.01]))
                old.unlink()
        self.append(log, rows(total, total + 1))
        while (counts := self.next()[0]["value"])["kinds"] <= total:
            self.assertEqual(counts["all"], counts["kinds"])
        self.assertEqual(counts["all"], total + 1)
        self.stays_silent()

    def test_a_copy_that_cannot_be_told_from_a_file_of_its_own_gets_a_note(self):
        log = self.write("in/log.jsonl", row("a"))
        self.write("in/twin.jsonl", row("a"))
        self.start("run", "in", *SUM)
        self.shows(a=2)
        log.write_text(row("b"))
        self.notes_that("in/twin.jsonl starts as in/log.jsonl did, but counts as a file of its own")
        self.shows(a=2, b=1)
        with self.between_looks():
            self.write("in/short.jsonl", row("b"))
            log.unlink()
        self.notes_that("in/short.jsonl starts as in/log.jsonl did")
        self.shows(a=2, b=2)

    def test_more_files_than_stay_open(self):
        for number in range(300):
            self.write(f"in/{number}.jsonl", row("a"))
        self.start("run", "in", *SUM)
        self.shows(a=300)
        self.assertLess(len(os.listdir(f"/proc/{self.job.pid}/fd")), 200)
        self.append("in/0.jsonl", row("b"))
        self.shows(a=300, b=1)

    def test_a_pipe_is_followed_to_its_end(self):
        self.start("aggregate", "--pipeline", '[{$group: {_id: "$k", value: {$sum: "$n"}}}]')
        self.send(row("a") + '{"k": "a",')
        self.shows(a=1)
        self.send('"n": 2}\n')
        self.shows(a=3)
        self.job.stdin.close()
        self.assertEqual((self.job.wait(PATIENCE), self.lines.get()), (0, ""))
        self.assertEqual(self.results("run", "--follow", *SUM, "--input-format", "csv", stdin="k,n\na,1\na,2"),
                         [[{"_id": "a", "value": 3}]])
        self.assertEqual(self.output("run", "--follow", *SUM), "[]\n")

    def test_a_column_that_changes_its_type_starts_the_totals_again(self):
        self.start("run", *SUM, "--input-format", "csv")
        self.send("k,n\n501,1\n501,1\n")
        self.assertEqual(self.next(), [{"_id": 501, "value": 2}])
        self.send("00501,1\n")
        self.shows(**{"00501": 1, "501": 2})
        self.write("log.csv", "k,n\n501,1\n501,1\n")
        self.start("run", "log.csv", *SUM)
        self.next()
        self.write("log.csv", "k,n\nx,1\ny,1\n")
        self.notes_that("--types")
        self.assertEqual(self.job.wait(PATIENCE), 2)

    def test_a_slip_is_a_note_until_the_input_ends_and_a_bad_line_is_an_error(self):
        self.start("run", *SUM)
        self.send('{"k": "a"}\n')
        self.notes_that("so far, ")
        self.job.stdin.close()
        self.assertEqual(self.job.wait(PATIENCE), 1)
        self.write("log.jsonl", row("a"))
        self.start("run", "log.jsonl", *SUM)
        self.shows(a=1)
        self.append("log.jsonl", "oops}\n" + row("a"))
        self.notes_that("log.jsonl:2")
        self.assertEqual(self.job.wait(PATIENCE), 1)
        self.start("run", "log.jsonl", *SUM, "--skip-bad")
        self.shows(a=2)
        self.notes_that("skipped 1 bad line")

    def test_find_prints_each_match_as_it_comes(self):
        self.write("log.jsonl", row("a", 5))
        self.start("find", "log.jsonl", "--query", "n > 1", "--select", "{k}", "--limit", "3")
        self.assertEqual(self.next(), {"k": "a"})
        self.append("log.jsonl", row("x") + row("b", 2))
        self.assertEqual(self.next(), {"k": "b"})
        self.append("log.jsonl", row("c", 2) + row("d", 2))
        self.assertEqual((self.next(), self.job.wait(PATIENCE), self.lines.get()), ({"k": "c"}, 0, ""))
        self.start("find", every="1h")
        self.send(row("a"))
        self.assertEqual(self.next(), {"k": "a", "n": 1})

    def test_later_steps_see_all_results(self):
        self.write("log.jsonl", row("a") + row("b"))
        self.start("find", "log.jsonl", "--then", *SUM, "--then", "--map", "emit('keys')", "--reduce", "count")
        self.shows(keys=2)
        self.append("log.jsonl", row("a") + row("c"))
        self.shows(keys=3)

    def test_out_is_replaced(self):
        self.write("log.jsonl", "")
        self.start("run", "log.jsonl", *SUM, "--select", "{total: value}", "--out", "totals", "--full-response")
        for total in (1, 2):
            self.append("log.jsonl", row("a"))
            self.assertEqual(self.next()["counts"]["input"], total)
            self.assertEqual(self.results("find", "totals"), [{"total": total}])

    def test_a_terminal_is_redrawn(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.write("log.jsonl", "")
        self.start("run", "log.jsonl", *SUM, stdout=terminal)
        os.close(terminal)
        for key in ("first", "second"):
            self.append("log.jsonl", row(key))
            drawn = b""
            while key.encode() not in drawn:
                drawn += os.read(screen, 4096)
            self.assertIn(b"first", drawn.split(b"\x1b[H\x1b[2J")[1])

    def test_an_idle_job_sleeps(self):
        self.write("log.jsonl", row("a"))
        self.start("run", "log.jsonl", *SUM, every="1h")
        self.shows(a=1)
        time.sleep(0.1)
        before = Path(f"/proc/{self.job.pid}/stat").read_text().split()[13:15]
        time.sleep(0.3)
        self.assertEqual(Path(f"/proc/{self.job.pid}/stat").read_text().split()[13:15], before)

    def test_what_cannot_be_followed_is_refused(self):
        self.write("log.jsonl", row("a"))
        run = ["run", "log.jsonl", *SUM, "--follow"]
        self.refuses(*run, "--sort", "{n: 1}", says="with --follow it can only follow a group", status=2)
        self.refuses(*run, "--out", "totals", "--out-mode", "reduce", says="can only replace", status=2)
        self.refuses(*run, "--every", "soon", says="such as 250ms", status=2)
        self.refuses(*run[:-1], "--every", "1s", says="--every goes with --follow", status=2)
        self.refuses("find", "log.jsonl", "--follow", "--sort", "{n: 1}", says="needs the whole input", status=2)
        self.refuses("find", "log.jsonl", "--follow", "--format", "csv", says="JSON lines", status=2)
        self.refuses("find", "absent.jsonl", "--follow", says="absent.jsonl")
        self.refuses("find", "--follow", stdin=gzip.compress(b"{}\n"), says="gzip -dc", status=2)
