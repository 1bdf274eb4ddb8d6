"""Races mapfold against its peers on generated files, and compares the answers.

Every program is a whole process that reads JSON text from the page cache with all cores, and writes all results to a
file. The programs of a row run in turn, and a figure is the median of the ratios of their times.
Exit status 1: some answer differs.
"""
import argparse
import filecmp
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from rerun import cache_rows, follow_rows
from twins import twins
from workloads import LAMBDA, SIZES, WORKLOADS, run, shape

ROOT = Path(__file__).resolve().parents[2]
# Rows that are scripts of their own, and whether they need --mongod.
SCRIPTS = {"mongodb": True, "pipelines": True, "serve": True, "streaming": False}
Command = list[str | Path]


def alike(ours: Any, theirs: Any) -> bool:
    """Equality, but for floats to nine digits: the peers round as they add."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return list(ours) == list(theirs) and all(alike(ours[name], theirs[name]) for name in ours)
    if isinstance(ours, (int, float)) and isinstance(theirs, (int, float)) and float in (type(ours), type(theirs)):
        return math.isclose(ours, theirs, rel_tol=1e-9)
    return bool(ours == theirs)


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.agreed = True

    def file(self, name: str, documents: int = 0) -> Path:
        """Generates it on first use. NAME.gz is compressed, and NAME.parts and NAME.hundred are folders of gzip."""
        base, _, form = name.partition(".")
        parts = {"parts": 16, "hundred": 100}.get(form)
        extension = form if parts else ("csv" if base == "table" else "json") + name.removeprefix(base)
        path = Path(self.options.data, f"{base}{f'-{documents}' if documents else ''}.{extension}")
        if path.exists():
            return path
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(path.name + ".partial")
        if parts:
            partial.mkdir(exist_ok=True)
            split: Command = ["split", "-n", f"l/{parts}", "--filter", 'gzip >"$FILE.json.gz"']
            subprocess.run([*split, self.file(base), partial / "x"], check=True)
        else:
            generate: Command = [self.options.build / "tests/bench_generate", base, str(documents or SIZES[base])]
            with partial.open("wb") as out:
                subprocess.run(["gzip", "-c", self.file(base)] if form else generate, stdout=out, check=True)
        return partial.rename(path)

    def with_files(self, text: str) -> str:
        return re.sub(
            r"@([a-z.]+)", lambda name: str(self.options.data if name[1] == "." else self.file(name[1])), text
        )

    def job(self, words: list[str], path: Path | None = None, *extra: str) -> Command:
        """With `path` in place of the job's own input, if given."""
        return [
            self.options.build / "mapfold",
            words[0],
            path or self.with_files(words[1]),
            *map(self.with_files, words[2:]),
            *extra,
        ]

    def seconds(self, name: str, command: Command) -> float:
        """Of the whole process, which writes to the scratch file of that name."""
        (self.scratch / name).unlink(missing_ok=True)
        with (self.scratch / name).open("wb") as out:
            start = time.perf_counter()
            subprocess.run(command, stdout=out, check=True)
            return time.perf_counter() - start

    def timed(self, name: str, command: Command) -> tuple[float, float]:
        """Seconds and peak MiB. GNU time measures memory, because a child of this process would inherit its peak. It
        adds 2 ms, so it is not for the shortest jobs."""
        if command[0] == "node":
            (self.scratch / name).unlink(missing_ok=True)
            environment = os.environ | {"NODE_PATH": str(self.options.clickhouse)}
            return float(subprocess.check_output([*command, self.scratch / name], env=environment)), 0
        seconds = self.seconds(name, ["/usr/bin/time", "-f", "%M", "-o", self.scratch / "peak", *command])
        return seconds, int((self.scratch / "peak").read_text()) / 1024

    def rounds(self, commands: dict[str, Command], runs: int) -> dict[str, list[tuple[float, float]]]:
        rounds = [[self.timed(*each) for each in commands.items()] for _ in range(runs + 1)][1:]
        return {name: [each[index] for each in rounds] for index, name in enumerate(commands)}

    def compare(self, ours: str, theirs: str) -> str:
        def rows(name: str) -> list[Any]:
            return sorted(map(json.loads, (self.scratch / name).open("rb")), key=lambda row: str(row["_id"] or ""))

        left, right = self.scratch / ours, self.scratch / theirs
        same = (
            filecmp.cmp(left, right, shallow=False) or left.read_bytes().splitlines() == right.read_bytes().splitlines()
        )
        same = same or (len(rows(ours)) == len(rows(theirs)) and all(map(alike, rows(ours), rows(theirs))))
        self.agreed = self.agreed and same
        return "" if same else f"  ANSWERS DIFFER from {theirs}"

    def race(self, name: str) -> None:
        work = WORKLOADS[name]
        sql = f"COPY ({self.with_files(work.duckdb)}) TO '/dev/stdout' (FORMAT {work.format}, USE_TMP_FILE false)"
        commands: dict[str, Command] = {"mapfold": self.job(work.job), "DuckDB": [self.options.duckdb, "-c", sql]}
        path = commands["mapfold"][2]
        if self.options.limits:
            commands["one thread"] = self.job(work.job, None, "--threads", "1")
        if self.options.limits and str(path).endswith(".json"):
            commands["index"] = [self.options.build / "tests/bench_index_only", path]
        clickhouse = [
            f"ClickHouse {number}" for number in range(len(work.clickhouse) if self.options.clickhouse else 0)
        ]
        for peer, query in zip(clickhouse, work.clickhouse):
            commands[peer] = ["node", ROOT / "tests/bench/clickhouse.js", self.with_files(query)]
        if work.built_in:
            commands["built-in"] = self.job([*work.job[:3], work.built_in, *work.job[4:]])
        runs = self.rounds(commands, self.options.runs)
        line = f"{name:18} {ratio(runs, 'DuckDB', 'mapfold'):5.2f}x DuckDB"
        if clickhouse:
            line += f"  {min(ratio(runs, peer, 'mapfold') for peer in clickhouse):5.2f}x ClickHouse"
        line += (
            f"  {median(runs['mapfold'], 0):.2f} s"
            f"  {median(runs['mapfold'], 1):3.0f} MiB against DuckDB's {median(runs['DuckDB'], 1):3.0f}"
        )
        if "one thread" in runs:
            line += f"  {ratio(runs, 'one thread', 'mapfold'):4.2f}x one thread"
        if "index" in runs:
            line += f"  index alone {ratio(runs, 'DuckDB', 'index'):5.2f}x DuckDB"
        if "built-in" in runs:
            line += f"  {ratio(runs, 'mapfold', 'built-in'):.2f}x the built-in's time"
        if work.jq and shutil.which("jq"):
            seconds, _ = self.timed("jq", ["jq", "-cn", work.jq, path])
            line += f"  {seconds / median(runs['mapfold'], 0):.0f}x jq" + self.compare("mapfold", "jq")
        print(
            line + "".join(self.compare("mapfold", peer) for peer in runs if peer not in ("mapfold", "index")),
            flush=True,
        )

    def start_up(self) -> None:
        runs = self.rounds({"sample": self.job(WORKLOADS["max"].job, ROOT / "samples/marks.json")}, 50)
        print(f"start-up           {1000 * median(runs['sample'], 0):.1f} ms for the sample job", flush=True)

    def trial(self) -> None:
        """The file is small, but fills the trial of a user's accumulator."""
        path = self.file("marks", 1000)
        runs = self.rounds({reduce: self.job(run("marks", "emit(0, marks)", reduce, "--load", LAMBDA), path)
                            for reduce in ("greatest", "max")}, 200)
        added = statistics.median(own[0] - built_in[0] for own, built_in in zip(runs["greatest"], runs["max"]))
        print(f"trial              {1000 * added:.2f} ms more than a built-in{self.compare('greatest', 'max')}")

    def late_text(self) -> None:
        """A text in the last row makes a column of CSV text, after all of it was read as numbers."""
        late = self.scratch / "late.csv"
        shutil.copyfile(self.file("table"), late)
        with late.open("a") as out:
            out.write("0,x,A,absent,x\n")
        work = WORKLOADS["csv"].job
        runs = self.rounds({"clean": self.job(work), "late": self.job(work, late)}, self.options.runs)
        late.unlink()
        print(f"csv-late-text      {ratio(runs, 'late', 'clean'):5.2f}x the time of a clean file", flush=True)

    def operators(self) -> None:
        for name, job, pipeline in twins():
            runs = self.rounds({"job": self.job(job), "pipeline": self.job(pipeline)}, self.options.runs)
            agrees = self.compare("job", "pipeline") if name.startswith("$group") else ""
            print(f"{name:42} {ratio(runs, 'pipeline', 'job'):4.2f}x the job's time{agrees}", flush=True)

    def scale(self) -> None:
        work = shape("array").job
        keys = self.file("distinct", 20_000_000)
        runs = self.rounds(
            {
                "bounded": self.job(work, keys, "--memory", "256M"),
                "free": self.job(work, keys),
                "tenth": self.job(work, self.file("distinct", 2_000_000)),
                "bounded tenth": self.job(work, self.file("distinct", 2_000_000), "--memory", "256M"),
            },
            3,
        )
        print(
            f"20 million keys under --memory 256M: {median(runs['bounded'], 1):.0f} MiB, "
            f"{ratio(runs, 'bounded', 'free'):.2f}x the unbounded time{self.compare('bounded', 'free')}\n"
            f"ten times the keys: {ratio(runs, 'free', 'tenth'):.1f}x the time, "
            f"and {ratio(runs, 'bounded', 'bounded tenth'):.1f}x under that limit",
            flush=True,
        )
        large = self.file("array", 82_000_000)
        runs = self.rounds({"large": self.job(work, large), "tenth": self.job(work, self.file("array", 8_200_000))}, 3)
        print(
            f"a one-line array of {large.stat().st_size / 1e9:.1f} GB: {median(runs['large'], 1):.1f} MiB and "
            f"{ratio(runs, 'large', 'tenth'):.1f}x the time of a tenth, which takes {median(runs['tenth'], 1):.1f} MiB"
        )


def median(runs: list[tuple[float, float]], index: int) -> float:
    return statistics.median(each[index] for each in runs)


def ratio(runs: dict[str, list[tuple[float, float]]], numerator: str, denominator: str) -> float:
    return statistics.median(top[0] / bottom[0] for top, bottom in zip(runs[numerator], runs[denominator]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--duckdb", default="duckdb")
    parser.add_argument("--mongod", default=shutil.which("mongod"), help="also time this MongoDB; it needs pymongo")
    parser.add_argument("--clickhouse", type=Path, help="also time ClickHouse: a node_modules folder that has chdb")
    parser.add_argument("--limits", action="store_true", help="also time one thread, and the index of tokens alone")
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "mapfold-bench"))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument(
        "rows",
        nargs="*",
        metavar="ROW",
        help=f"{', '.join(WORKLOADS)}, csv-late-text, start-up, trial, cache, follow; "
        f"only if named, scale, operators, {', '.join(SCRIPTS)}",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        for row in options.rows or [*WORKLOADS, "csv-late-text", "start-up", "trial", "cache", "follow"]:
            if row in WORKLOADS:
                bench.race(row)
            elif row == "cache":
                cache_rows(bench, ROOT / "samples/marks.json")
            elif row == "follow":
                follow_rows(bench)
            elif own := {"csv-late-text": bench.late_text, "start-up": bench.start_up, "scale": bench.scale,
                         "operators": bench.operators, "trial": bench.trial}.get(row):
                own()
            elif row in SCRIPTS and (options.mongod or not SCRIPTS[row]):
                # A conda environment has its own Python, with pymongo, beside mongod.
                python = SCRIPTS[row] and shutil.which("python", path=Path(options.mongod).parent) or sys.executable
                script: Command = [python, "-B", ROOT / f"tests/bench/{row}.py", "--mapfold", options.build / "mapfold"]
                script += ["--mongod", options.mongod] if SCRIPTS[row] else []
                script += ["--generate", options.build / "tests/bench_generate"] if row == "serve" else []
                bench.agreed = subprocess.run(script).returncode == 0 and bench.agreed
            else:
                parser.error(f"{row} needs --mongod" if row in SCRIPTS else f"there is no row {row}")
    return 0 if bench.agreed else 1


if __name__ == "__main__":
    sys.exit(main())
