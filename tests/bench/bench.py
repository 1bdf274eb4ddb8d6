"""Races mapfold against its peers on generated files, and compares the answers.

Every program is a whole process that reads JSON text from the page cache with all cores, and writes all results to a
file. The programs of a row run in turn, and a figure is the median of the ratios of their times.
Exit status 1: some answer differs.
"""
import argparse
import filecmp
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SIZES = {
    "marks": 8_000_000,
    "events": 1_000_000,
    "issues": 200_000,
    "wide": 200_000,
    "deep": 800_000,
    "shuffled": 1_500_000,
    "escapes": 1_200_000,
    "floats": 1_500_000,
    "extended": 2_000_000,
    "array": 5_000_000,
}
MARKS = "read_json('@', columns={student:'VARCHAR', sec:'VARCHAR', marks:'BIGINT'}, format='newline_delimited')"
EVENTS = (
    "read_json('@', columns={did:'VARCHAR', time_us:'BIGINT', kind:'VARCHAR', "
    "commit:'STRUCT(operation VARCHAR, collection VARCHAR)'}, format='newline_delimited')"
)
BY_SECTION = f"SELECT sec _id, max(marks) AS value FROM {MARKS} GROUP BY 1"
BY_KIND = f"SELECT commit.collection _id, count(*) AS value FROM {EVENTS} GROUP BY 1"
POSTS = '{"kind":"commit","commit.operation":"create","commit.collection":"app.feed.post"}'
Command = list[str | Path]


@dataclass(frozen=True)
class Workload:
    file: str
    map: str
    reduce: str
    sql: str
    options: tuple[str, ...] = ()
    jq: str = ""


def shape(name: str, layout: str = "newline_delimited") -> Workload:
    table = f"read_json('@', columns={{k:'VARCHAR', v:'BIGINT'}}, format='{layout}')"
    return Workload(name, "emit(k, v)", "sum", f"SELECT k _id, sum(v)::BIGINT AS value FROM {table} GROUP BY 1")


WORKLOADS = {
    "max": Workload(
        "marks",
        "emit(sec, marks)",
        "max",
        BY_SECTION,
        jq="reduce inputs as $d ({}; .[$d.sec] |= ([., $d.marks] | max)) | to_entries[] | {_id: .key, value}",
    ),
    "many-keys": Workload(
        "marks",
        "emit(student, marks)",
        "sum",
        f"SELECT student _id, sum(marks)::BIGINT AS value FROM {MARKS} GROUP BY 1 ORDER BY 1",
    ),
    "nested": Workload("events", "emit(commit.collection)", "count", BY_KIND),
    "query": Workload(
        "events",
        "emit(did, time_us)",
        "min",
        f"SELECT did _id, min(time_us) AS value FROM {EVENTS} WHERE kind='commit' AND "
        "commit.operation='create' AND commit.collection='app.feed.post' GROUP BY 1 ORDER BY 1",
        ("--query", POSTS),
    ),
    "words": Workload(
        "issues",
        "words(body)",
        "sum",
        "SELECT w _id, count(*) AS value FROM (SELECT unnest(string_split(translate(lower(body), "
        "',.()\"' || chr(10), '      '), ' ')) w FROM read_json('@', columns={body:'VARCHAR'}, "
        "format='array')) WHERE w <> '' GROUP BY 1 ORDER BY 1",
    ),
    "gzip": Workload("events.gz", "emit(commit.collection)", "count", BY_KIND),
    "lambda": Workload("marks", "section_marks", "max", BY_SECTION, ("--load", str(ROOT / "tests/bench/lambda.cpp"))),
    "javascript": Workload(
        "marks",
        "function() { emit(this.sec, this.marks); }",
        "function(key, values) { return values.reduce((a, b) => Math.max(a, b)); }",
        BY_SECTION,
    ),
    "array": shape("array", "array"),
    **{name: shape(name) for name in ["wide", "deep", "shuffled", "escapes", "floats", "extended"]},
}


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.agreed = True

    def file(self, name: str, documents: int = 0) -> Path:
        base = name.removesuffix(".gz")
        documents = documents or SIZES[base]
        path = Path(self.options.data, f"{base}-{documents}.json{name[len(base):]}")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            generate: Command = [self.options.build / "tests/bench_generate", base, str(documents)]
            with path.with_suffix(".partial").open("wb") as out:
                subprocess.run(generate if base == name else ["gzip", "-c", self.file(base)], stdout=out, check=True)
            path.with_suffix(".partial").rename(path)
        return path

    def job(self, path: Path, work: Workload, *extra: str) -> Command:
        return [
            self.options.build / "mapfold",
            "run",
            path,
            "--map",
            work.map,
            "--reduce",
            work.reduce,
            *work.options,
            *extra,
        ]

    def timed(self, name: str, command: Command) -> tuple[float, float]:
        """Seconds and peak MiB. GNU time measures memory, because a child of this process would inherit its peak."""
        with (self.scratch / name).open("wb") as out:
            start = time.perf_counter()
            subprocess.run(["/usr/bin/time", "-f", "%M", "-o", self.scratch / "peak", *command], stdout=out, check=True)
            return time.perf_counter() - start, int((self.scratch / "peak").read_text()) / 1024

    def rounds(self, commands: dict[str, Command], runs: int) -> dict[str, list[tuple[float, float]]]:
        rounds = [[self.timed(*each) for each in commands.items()] for _ in range(runs + 1)][1:]
        return {name: [each[index] for each in rounds] for index, name in enumerate(commands)}

    def compare(self, ours: str, theirs: str) -> str:
        left, right = self.scratch / ours, self.scratch / theirs
        same = filecmp.cmp(left, right, shallow=False) or [json.loads(line) for line in left.open("rb")] == sorted(
            (json.loads(line) for line in right.open("rb")), key=lambda row: str(row["_id"] or "")
        )
        self.agreed = self.agreed and same
        return "" if same else f"  ANSWERS DIFFER from {theirs}"

    def race(self, name: str) -> None:
        work = WORKLOADS[name]
        path = self.file(work.file)
        sql = f"COPY ({work.sql.replace('@', str(path))}) TO '/dev/stdout' (FORMAT json, USE_TMP_FILE false)"
        commands: dict[str, Command] = {
            "mapfold": self.job(path, work),
            "DuckDB": [self.options.duckdb, "-c", sql],
            "one thread": self.job(path, work, "--threads", "1"),
            "index": [self.options.build / "tests/bench_index_only", path],
        }
        if name == "lambda":
            commands["built-in"] = self.job(path, WORKLOADS["max"])
        runs = self.rounds(commands, self.options.runs)
        line = (
            f"{name:10} {ratio(runs, 'DuckDB', 'mapfold'):5.2f}x DuckDB"
            f" (index alone {ratio(runs, 'DuckDB', 'index'):5.2f}x)"
            f"  {ratio(runs, 'one thread', 'mapfold'):4.2f}x one thread  {median(runs['mapfold'], 0):.2f} s"
            f"  {median(runs['mapfold'], 1):3.0f} MiB against {median(runs['DuckDB'], 1):3.0f}"
        )
        if name == "lambda":
            line += f"  {ratio(runs, 'mapfold', 'built-in'):.2f}x the built-in's time"
        if work.jq and shutil.which("jq"):
            seconds, _ = self.timed("jq", ["jq", "-cn", work.jq, path])
            line += f"  {seconds / median(runs['mapfold'], 0):.0f}x jq" + self.compare("mapfold", "jq")
        print(line + self.compare("mapfold", "DuckDB") + self.compare("mapfold", "one thread"), flush=True)

    def start_up(self) -> None:
        runs = self.rounds({"sample": self.job(ROOT / "samples/marks.json", WORKLOADS["max"])}, 50)
        print(f"start-up   {1000 * median(runs['sample'], 0):.1f} ms for the sample job", flush=True)

    def scale(self) -> None:
        work = shape("")
        keys = self.file("distinct", 20_000_000)
        runs = self.rounds(
            {
                "bounded": self.job(keys, work, "--memory", "256M"),
                "free": self.job(keys, work),
                "tenth": self.job(self.file("distinct", 2_000_000), work),
            },
            3,
        )
        print(
            f"20 million keys under --memory 256M: {median(runs['bounded'], 1):.0f} MiB, "
            f"{ratio(runs, 'bounded', 'free'):.2f}x the unbounded time{self.compare('bounded', 'free')}\n"
            f"ten times the keys: {ratio(runs, 'free', 'tenth'):.1f}x the time",
            flush=True,
        )
        large = self.file("array", 82_000_000)
        runs = self.rounds({"large": self.job(large, work), "tenth": self.job(self.file("array", 8_200_000), work)}, 3)
        print(
            f"a one-line array of {large.stat().st_size / 1e9:.1f} GB: {median(runs['large'], 1):.1f} MiB and "
            f"{ratio(runs, 'large', 'tenth'):.1f}x the time of a tenth, which takes {median(runs['tenth'], 1):.1f} MiB"
        )


def median(runs: list[tuple[float, float]], index: int) -> float:
    return statistics.median(run[index] for run in runs)


def ratio(runs: dict[str, list[tuple[float, float]]], numerator: str, denominator: str) -> float:
    return statistics.median(top[0] / bottom[0] for top, bottom in zip(runs[numerator], runs[denominator]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--duckdb", default="duckdb")
    parser.add_argument("--mongod", default=shutil.which("mongod"), help="also time this MongoDB; it needs pymongo")
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "mapfold-bench"))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument(
        "rows",
        nargs="*",
        metavar="ROW",
        help=f"{', '.join(WORKLOADS)}, start-up, mongodb; only if named, streaming and scale",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        for row in options.rows or [*WORKLOADS, "start-up", *(["mongodb"] if options.mongod else [])]:
            if row in WORKLOADS:
                bench.race(row)
            elif row in ("start-up", "scale"):
                bench.start_up() if row == "start-up" else bench.scale()
            elif row == "streaming" or (row == "mongodb" and options.mongod):
                # A conda environment has its own Python, with pymongo, beside mongod.
                python = row == "mongodb" and shutil.which("python", path=Path(options.mongod).parent) or sys.executable
                extra = ["--mongod", options.mongod] if row == "mongodb" else []
                script: Command = [
                    python,
                    "-B",
                    ROOT / f"tests/bench/{row}.py",
                    "--mapfold",
                    options.build / "mapfold",
                    *extra,
                ]
                bench.agreed = subprocess.run(script).returncode == 0 and bench.agreed
            else:
                parser.error(f"there is no row {row}" if row != "mongodb" else "mongodb needs --mongod")
    return 0 if bench.agreed else 1


if __name__ == "__main__":
    sys.exit(main())
