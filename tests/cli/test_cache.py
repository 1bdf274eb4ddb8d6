"""--cache prints the bytes of a whole run, whatever happens to the files or the cache, and reads only what is new."""
import gzip
import json
import os
import random
import re
import resource
import shutil
import subprocess
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

from harness import ENV, MAPFOLD, CommandTest

SUM = ["--map", "emit(k, n)", "--reduce", "sum"]
# After so long, a file is believed by its change time.
SETTLING = 2.05
PLUGIN = """#include <mapfold/plugin.hpp>
#include "factor.hpp"
using namespace mapfold;
struct Latest {
  static constexpr bool ordered = true;
  Position at;
  int64_t n = 0;
  void add(Value value, const Origin& origin) { merge({origin.position, value.asInt()}); }
  void merge(const Latest& other) { if (other.at > at) *this = other; }
  Value finish() const { return n; }
};
MAPFOLD_PLUGIN(registry) {
  registry.addMap("scaled", [](const Document& doc, Emitter& emit) {
    emit(doc["k"], doc["n"].asInt() * kFactor);
    emit.count("seen", 1);
  });
  registry.addReduce("latest", Latest());
}
"""
ORDERED = ["--map", "emit(k, n)", "--reduce", "{a: first, z: last, all: push, mid: median, kinds: count_distinct}"]
SCRIPT = ["--map", "function () { emit(this.k, this.n + extra); }", "--scope", "{extra: 1}",
          "--reduce", "function (key, values) { return values.reduce((a, b) => (a * 31 + b) % 1000003); }"]
PIPELINE = ('[{$match: {n: {$gt: 2}}}, {$group: {_id: "$k", z: {$last: "$n"}, two: {$firstN: {input: "$n", n: 2}}}},'
            ' {$sort: {z: -1}}, {$limit: 4}]')
# The extension of the files, and a command without its input.
JOBS = [
    (".jsonl", ["run", *ORDERED]),
    (".jsonl", ["run", "--skip-bad", "--map", "emit([k, source()], n)", "--reduce", "{s: sum, z: last}"]),
    (".jsonl", ["run", "--query", "n > 3", *SUM, "--top", "5", "--then", "--reduce", "avg(value)"]),
    (".jsonl", ["run", "--load", "job.cpp", "--map", "scaled", "--reduce", "{z: latest, s: sum}"]),
    (".jsonl.gz", ["aggregate", "--pipeline", PIPELINE]),
    (".json", ["run", *ORDERED, "--threads", "3", "--memory", "200k"]),
    (".csv", ["run", "--map", "emit(k, n)", "--reduce", "{all: push, kinds: set}", "--format", "csv"]),
    (".txt", ["run", "--map", "words(line)", "--reduce", "count"]),
]


class Folder:
    """Changes the files of a job at random."""

    def __init__(self, root, extension, seed):
        self.root, self.extension, self.random = root, extension, random.Random(seed)
        (root / "in").mkdir(parents=True)
        (root / "job.cpp").write_text(PLUGIN)
        self.change_header()
        for _ in range(3):
            self.add()

    def rows(self, count):
        pairs = [(self.random.choice("abcdefg"), self.random.randrange(100)) for _ in range(count)]
        if self.extension == ".csv":
            odd = self.random.choice(["", "", "", "", "h,x1\n", "h,1.5\n", '"h\ni",\n'])
            return "".join(f"{k},{n}\n" for k, n in pairs) + odd
        if self.extension == ".txt":
            return "".join(f"{k} and {k}{n}\r\n" for k, n in pairs)
        indent = 1 if self.extension == ".json" else None
        return "".join(json.dumps({"k": k, "n": n}, indent=indent) + "\n" for k, n in pairs)

    def encoded(self, text):
        return gzip.compress(text.encode(), mtime=0) if self.extension.endswith(".gz") else text.encode()

    def content(self):
        text = self.rows(self.random.choice([2, 300, 300]))
        if self.extension == ".json" and self.random.random() < 0.5:
            text = "[" + text.replace("}\n{", "},\n{") + "]"
        return self.encoded("k,n\n" + text if self.extension == ".csv" else text)

    def any(self):
        return self.random.choice(sorted((self.root / "in").iterdir()))

    def name(self):
        return self.root / "in" / f"{self.random.randrange(10**6)}{self.extension}"

    def add(self):
        self.name().write_bytes(self.content())

    def append(self, path=None):
        with (path or self.any()).open("ab") as file:
            file.write(self.encoded(self.rows(self.random.randrange(1, 30))))

    def append_in_halves(self):
        """Leaves half a line, and returns what completes it."""
        path, more = self.any(), self.encoded(self.rows(3))
        cut = self.random.randrange(len(more))

        def write(part):
            with path.open("ab") as file:
                file.write(part)

        write(more[:cut])
        return lambda: write(more[cut:])

    def edit(self):
        """Changes one digit in place, and sets the time back."""
        path = self.any()
        before, content = path.stat(), path.read_bytes()
        digits = [found.start() for found in re.finditer(b"[1-8]", content)]
        if self.extension.endswith(".gz") or not digits:
            path.write_bytes(self.content())
        else:
            with path.open("r+b") as file:
                file.seek(self.random.choice(digits))
                file.write(b"9")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        return path

    def edit_only(self):
        self.edit()

    def edit_and_append(self):
        self.append(self.edit())

    def truncate(self):
        path = self.any()
        ends = [found.end() for found in re.finditer(b"}\n" if "json" in self.extension else b"\n", path.read_bytes())]
        os.truncate(path, self.random.choice(ends) if ends and not self.extension.endswith(".gz") else 0)

    def replace(self):
        (self.root / "new").write_bytes(self.content())
        (self.root / "new").replace(self.any())

    def rename(self):
        self.any().rename(self.name())

    def swap(self):
        one, other, spare = self.any(), self.any(), self.root / "spare"
        if one != other:
            one.rename(spare), other.rename(one), spare.rename(other)

    def remove(self):
        if len(list((self.root / "in").iterdir())) > 1:
            self.any().unlink()

    def damage(self):
        entries = sorted((self.root / "cache").iterdir())
        for entry in self.random.sample(entries, (len(entries) + 1) // 2):
            content = bytearray(entry.read_bytes() or b" ")
            at = self.random.randrange(len(content))
            content[at] ^= 1 << self.random.randrange(8)
            entry.write_bytes(self.random.choice([content, content, content[:at], entries[0].read_bytes()]))

    def change_header(self):
        header = self.root / "factor.hpp"
        header.write_text(f"constexpr int kFactor = {3 if header.exists() and '2' in header.read_text() else 2};\n")

    def mend(self):
        """So that one broken file does not turn all later steps into errors."""
        for path in (self.root / "in").iterdir():
            if self.random.random() < 0.7:
                path.write_bytes(self.content())


class Property(CommandTest):
    def play(self, number, job):
        extension, (command, *options) = job
        folder = Folder(self.folder / str(number), extension, int(os.environ.get("SEED", 0)) * 100 + number)
        story, answers = [], set()

        def compare():
            whole, cached = (
                subprocess.run([MAPFOLD, command, "in", *more, *options], cwd=folder.root, capture_output=True,
                               env=ENV | {"CXXFLAGS": "-O0"}, timeout=120)
                for more in ([], ["--cache", "cache"]))
            self.assertEqual((cached.returncode, cached.stdout), (whole.returncode, whole.stdout),
                             (job, story, cached.stderr, whole.stderr))
            if whole.returncode == 0:
                self.assertEqual(re.sub(b"cache: .*\n", b"", cached.stderr), whole.stderr, (job, story))
            answers.add(whole.stdout)
            return whole.returncode == 0

        changes = [folder.append, folder.append, folder.append, folder.append_in_halves, folder.append_in_halves,
                   folder.edit_only, folder.edit_and_append, folder.truncate, folder.replace, folder.rename,
                   folder.swap, folder.remove, folder.add, folder.add, folder.damage, folder.damage]
        for round_ in range(2):
            time.sleep(SETTLING)
            compare()
            folder.random.shuffle(changes)
            for change in [folder.edit_only, *([] if round_ else [folder.change_header]), *changes]:
                story.append(change.__name__)
                if completion := change():
                    compare()
                    completion()
                while not compare():
                    story.append("mend")
                    self.assertLess(story.count("mend"), 40, job)
                    folder.mend()
        self.assertGreater(len(answers), 10, job)

    def test_a_cached_run_prints_the_bytes_of_a_whole_run(self):
        self.write("one.jsonl", [{"k": 1, "n": 1}])
        jobs = JOBS + [(".jsonl", ["run", *SCRIPT])] * (self.call("run", "one.jsonl", *SCRIPT).returncode == 0)
        with ThreadPoolExecutor(len(jobs)) as pool:
            list(pool.map(self.play, range(len(jobs)), jobs))


class Cache(CommandTest):
    ROWS = [{"k": "ab"[n % 2], "n": n} for n in range(100, 600)]

    def read(self, *job, status=0, **options):
        """Checks the answer, and returns the note."""
        whole, cached = self.call(*job), self.call(*job, "--cache", "cache", **options)
        self.assertEqual((cached.returncode, cached.stdout), (status, whole.stdout), cached.stderr)
        if status != 0:
            self.assertEqual(cached.stderr, whole.stderr)
        return cached.stderr.removeprefix("cache: read ").strip()

    def append(self, name, text):
        with (self.folder / name).open("a") as file:
            file.write(text)

    def test_only_what_is_new_is_read(self):
        for name in "bd":
            self.write(f"in/{name}.jsonl", self.ROWS)
        job = ["run", "in", *ORDERED]
        self.assertEqual(self.read(*job), "2 of 2 files, 21 kB of 21 kB")
        self.assertEqual(self.read(*job), "0 of 2 files, 0 B of 21 kB")
        self.assertEqual(self.read(*job, "--having", "_id == 'a'", "--threads", "1"), "0 of 2 files, 0 B of 21 kB")
        self.append("in/b.jsonl", '{"k": "a", "n": 1}\n')
        self.assertEqual(self.read(*job), "1 of 2 files, 19 B of 21 kB")
        for count, name in enumerate(["a", "c", "c1", "c2", "c11", "e"], 3):
            self.write(f"in/{name}.jsonl", [{"k": "a", "n": count}])
            self.assertEqual(self.read(*job), f"1 of {count} files, 19 B of 21 kB")
        self.assertEqual(self.read("run", "in/d.jsonl", "in/b.jsonl", *ORDERED)[:12], "1 of 2 files")
        self.assertEqual(self.read("run", "in/b.jsonl", "in/b.jsonl", *SUM)[:12], "2 of 2 files")
        self.assertEqual(self.call(*job, "--cache", "cache", "--quiet").stderr, "")

    def test_all_that_states_depend_on_is_in_the_key(self):
        self.write("in.jsonl", [{"k": 1, "n": n, "t": "2024-01-01T23:30Z"} for n in range(9)])
        self.write("in.csv", "k;n\n1;1.200\n")
        day = ["run", "in.jsonl", "--map", 'emit(date(t), n + scope("x"))', "--reduce"]
        group = '[{$group: {_id: 0, s: {$sum: {$add: ["$n", "$$x"]}}}}]'
        for job in [
            [*day, "sum", "--scope", "{x: 1}"],
            [*day, "sum", "--scope", "{x: 2}"],
            [*day, "max", "--scope", "{x: 2}"],
            [*day, "max", "--scope", "{x: 2}", "--timezone", "Asia/Tokyo"],
            [*day, "max", "--scope", "{x: 2}", "--query", "n < 4"],
            [*day, "max", "--scope", "{x: 2}", "--query", "n < 5"],
            *(["aggregate", "in.jsonl", "--pipeline", group, "--let", f"{{x: {x}}}"] for x in (1, 2)),
            *(["run", "in.csv", *SUM, *more] for more in (["--decimal", ","], ["--decimal", "."])),
            ["run", "in.csv", *SUM, "--decimal", ".", "--types", "k=text"],
        ]:
            self.assertEqual(self.read(*job)[:11], "1 of 1 file", job)

    def test_checks_and_column_types_are_judged_over_all_files(self):
        self.write("in/a.jsonl", [{"k": 1}])
        self.assertIn("the path n", self.read("run", "in", *SUM, status=1))
        self.write("in/b.jsonl", [{"k": 1, "n": 2}])
        self.assertEqual(self.read("run", "in", *SUM)[:12], "1 of 2 files")
        self.write("t/a.csv", "k,n\n501,1\n")
        self.write("t/b.csv", "k,n\n502,1\n")
        self.read("run", "t", *SUM)
        self.write("t/c.csv", "k,n\n00501,1\n")
        self.assertEqual(self.read("run", "t", *SUM)[:12], "3 of 3 files")
        self.write("t/d.csv", "k,n\n7,1\n")
        self.assertEqual(self.read("run", "t", *SUM)[:12], "1 of 4 files")
        self.write("t/e.csv", "k,n\n7,none\n")
        self.assertIn('"none" at t/e.csv:2', self.read("run", "t", *SUM, status=1))
        self.write("t/e.csv", "K,n\n7,1\n")
        self.assertIn("spell them alike", self.read("run", "t", *SUM, status=1))

    def test_what_follows_the_old_end_is_judged_as_in_a_whole_run(self):
        self.write("in.jsonl", self.ROWS)
        self.read("run", "in.jsonl", *SUM)
        self.append("in.jsonl", '{"k": "a", "n": 1}\n{"k": oops}\n')
        self.assertIn("in.jsonl:502", self.read("run", "in.jsonl", *SUM, status=1))
        self.write("in.csv", "k,n\n" + "a,1\n" * 500 + "b,1")
        self.read("run", "in.csv", *SUM)
        self.append("in.csv", "2\nTotal,512\n")
        self.assertIn("looks like a total", self.read("run", "in.csv", *SUM, status=1))
        self.append("in.csv", "c,1\n")
        self.assertEqual(self.read("run", "in.csv", *SUM), "1 of 1 file, 19 B of 2.0 kB")

    def test_an_error_names_its_own_step(self):
        self.write("in.jsonl", '{"n": 1, "s": "a"}\n')
        for step, first, second in [
            (1, "[{$addFields: {n: {$toInt: '$s'}}}]", ["sum(n)"]),
            (2, "[{$match: {n: 1}}]", ["sum(s)"]),
            (2, "[{$match: {n: 1}}]", ["count", "--finalize", "function () { throw 1; }"]),
        ]:
            job = ["aggregate", "in.jsonl", "--cache", ".states", "--pipeline", first, "--then", "--reduce", *second]
            self.refuses(*job, says=[f"step {step}: "])

    def test_distinct_values_that_files_share_count_once(self):
        for name in "ab":
            self.write(f"in/{name}.txt", "".join(f"{n}\n" for n in range(150_000)))
        job = ["run", "in", "--map", "emit(0, line)", "--reduce", "count_distinct", "--threads", "1"]
        self.assertEqual(self.pairs(*job, "--cache", "cache"), [(0, 150_000)])

    def test_an_archive_is_one_file(self):
        for count in (2, 3):
            with zipfile.ZipFile(self.folder / "in.zip", "w") as archive:
                for number in range(count):
                    archive.writestr(f"{number}.csv", f"k,n\na,{number}\n")
            self.assertEqual([self.read("run", "in.zip", *ORDERED)[:6] for _ in range(2)], ["1 of 1", "0 of 1"])

    def test_results_can_be_stored(self):
        self.write("in.jsonl", self.ROWS)
        for _ in range(2):
            self.output("run", "in.jsonl", *SUM, "--cache", "cache", "--out", "totals")
            self.assertEqual(self.output("find", "totals"), self.output("run", "in.jsonl", *SUM))

    def test_the_folder_is_private_and_bounded(self):
        for number in range(8):
            self.write(f"in/{number}.jsonl", self.ROWS)
        job = ["run", "in", *ORDERED]
        self.read(*job)
        cache = self.folder / "cache"
        self.assertEqual({path.stat().st_mode & 0o077 for path in [cache, *cache.iterdir()]}, {0})
        size = sum(path.stat().st_size for path in cache.iterdir())
        self.write("cache/mine.txt", "kept")
        other = [*job, "--query", "n > 0", "--cache", "cache", "--cache-size", str(size // 2)]
        for _ in range(2):
            done = self.call(*other)
            self.assertEqual(done.stdout, self.output(*job))
            self.assertIn("raise --cache-size", done.stderr)
            self.assertLessEqual(sum(path.stat().st_size for path in cache.glob("*.states*")), size // 2)
        self.assertRegex(done.stderr, "read [4-7] of 8 files")
        self.assertTrue((cache / "mine.txt").exists())
        cache.chmod(0o777)
        self.refuses(*job, "--cache", "cache", says="other users can write to cache")

    def test_a_full_disk_costs_only_time(self):
        self.write("in.jsonl", self.ROWS)
        job = ["run", "in.jsonl", *ORDERED]
        note = self.read(*job, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)))
        self.assertIn("has to read some files again: cannot write", note)
        self.assertEqual(list((self.folder / "cache").iterdir()), [])
        self.assertEqual([self.read(*job)[:6] for _ in range(2)], ["1 of 1", "0 of 1"])

    def test_runs_share_a_cache_and_may_be_killed(self):
        for number in range(30):
            self.write(f"in/{number}.jsonl", self.ROWS)
        job = ["run", "in", *ORDERED]
        whole = self.output(*job).encode()
        for entries in (1, 10, 20):
            shutil.rmtree(self.folder / "cache", ignore_errors=True)
            runs = [subprocess.Popen([MAPFOLD, *job, "--cache", "cache", "--quiet"], cwd=self.folder, env=ENV,
                                     stdout=subprocess.PIPE) for _ in range(3)]
            while runs[0].poll() is None and len(list(self.folder.glob("cache/*"))) < entries:
                time.sleep(0.001)
            runs[0].kill()
            self.assertEqual([run.communicate()[0] for run in runs][1:], [whole, whole])
            self.assertEqual(self.read(*job)[:7], "0 of 30")

    def test_what_cannot_be_right_is_refused(self):
        self.write("in/a.jsonl", self.ROWS)
        cached = ["run", "in", "--cache", "cache"]
        self.refuses(*cached, *SUM, "--limit", "3", says="with --cache it can only follow a group", status=2)
        self.refuses("aggregate", *cached[1:], "--pipeline", "[]", says="needs a $group", status=2)
        self.refuses("run", "--cache", "cache", *SUM, stdin="{}", says="stdin can be read only once", status=2)
        self.refuses("run", "in", "--cache", "in/cache", *SUM, says="which this job reads", status=2)
        self.refuses(*cached, *SUM, "--follow", says="does not go with --cache", status=2)
        self.refuses("run", "in", *SUM, "--cache-size", "1M", says="--cache needs a folder", status=2)
        if self.call("run", "in", *SCRIPT).returncode != 0:
            return
        self.output(*cached, "--map", "function () { emit(new Date (0).getDate(), 1); }", "--reduce", "sum")
        varying = ["Date.now() - 1", "+new Date", "Date().length", "new Date( )", "Array.shuffle([1, 2])[0]",
                   "new Date(/**/)", "(({random}) => random())(Math)", "ISODate([][0])", "ObjectId([][0])",
                   "new Intl.DateTimeFormat().format()", "(() => { try { return Date.now(); } catch { return 0; } })()"]
        for body, cause in [("emit(0, ++extra)", "carries state"), *((f"emit(0, {x})", "the clock") for x in varying)]:
            self.refuses(*cached, "--map", f"function () {{ {body}; }}", "--reduce", "max", "--scope", "{extra: 0}",
                         says=cause, status=2)
        now = "function () { return Date.now() > 0; }"
        self.refuses(*cached, *SUM, "--query", f'{{$where: "{now}"}}', says="the clock", status=2)
        self.refuses(*cached, "--map", "function () { emit(0, Date()); }", "--reduce", "max", "--timezone",
                     "Asia/Tokyo", says="the clock", status=2)
        # Neither text nor what is worked out anew in each run is a cause.
        for _ in range(2):
            job = "--map", "emit('Date()', 1)", "--reduce", "sum", "--finalize", now
            self.assertEqual(self.pairs(*cached, *job), [("Date()", True)])
