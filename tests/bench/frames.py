"""Races the Python module, from a file of JSON lines to a Polars frame or to dicts, and compares the answers.

All run in turn in this process, after their imports. The peers are told the columns' types, and need not sort.
"""
import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

import mapfold

from bench import ROOT, Bench
from workloads import MARKS

Jobs = dict[str, Callable[[], Any]]


def to_frame(path: str, key: str, reducer: str) -> Jobs:
    sql = f"SELECT {key} _id, {reducer}(marks)::BIGINT AS value FROM {MARKS.replace('@marks', path)} GROUP BY 1"
    scan = pl.scan_ndjson(path, schema={key: pl.String, "marks": pl.Int64})
    query = scan.group_by(_id=key).agg(value=getattr(pl.col("marks"), reducer)())
    return {
        "mapfold": lambda: pl.DataFrame(mapfold.run(path, map=f"emit({key}, marks)", reduce=reducer, quiet=True)),
        "DuckDB": lambda: duckdb.sql(sql).pl(),
        "Polars": lambda: query.collect(engine="in-memory"),
        "Polars, streaming": lambda: query.collect(engine="streaming"),
    }


def in_python(path: str, key: str, value: str) -> Jobs:
    def pairs(document: Any) -> Iterator[tuple[str, int]]:
        yield document[key], document[value]

    def loop() -> list[Any]:
        totals: dict[str, int] = defaultdict(int)
        with open(path, encoding="utf-8") as lines:
            for line in lines:
                document = json.loads(line)
                totals[document[key]] += document[value]
        return [{"_id": name, "value": total} for name, total in totals.items()]

    return {
        "mapfold": lambda: list(mapfold.run(path, map=pairs, reduce=lambda _, values: sum(values), quiet=True)),
        "a json.loads loop": loop,
    }


def race(name: str, jobs: Jobs, target: float, runs: int) -> bool:
    ours, *theirs = (job() for job in jobs.values())
    agreed = all(
        ours == sorted(each, key=itemgetter("_id")) if isinstance(each, list) else ours.equals(each.sort("_id"))
        for each in theirs
    )
    times: dict[str, list[float]] = {peer: [] for peer in jobs}
    for _ in range(runs):
        for peer, job in jobs.items():
            start = time.perf_counter()
            job()
            times[peer].append(time.perf_counter() - start)
    own = times.pop("mapfold")
    ratios = {peer: statistics.median(a / b for a, b in zip(taken, own)) for peer, taken in times.items()}
    print(
        f"{name:18}", *(f"{ratio:5.2f}x {peer} " for peer, ratio in ratios.items()),
        f"{statistics.median(own):.2f} s  {len(ours):,} keys"
        + f"  MISSES its target of {target}x" * (min(ratios.values()) < target) + "  ANSWERS DIFFER" * (not agreed),
        flush=True,
    )
    return agreed


def time_import() -> None:
    target = 50
    script = "import time; start = time.perf_counter(); import mapfold; print(1000 * (time.perf_counter() - start))"
    millis = statistics.median(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(15))
    print(f"{'python-import':18} {millis:.1f} ms" + f"  MISSES its target of {target} ms" * (millis >= target))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "mapfold-bench"))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("rows", nargs="*")
    options = parser.parse_args()
    marks, events = (str(Bench(options, options.data).file(name)) for name in ("marks", "events"))
    rows = {
        "frame-few-keys": (to_frame(marks, "sec", "max"), 2.0),
        "frame-many-keys": (to_frame(marks, "student", "sum"), 2.0),
        "python-flat": (in_python(marks, "sec", "marks"), 1.5),
        "python-nested": (in_python(events, "did", "time_us"), 1.5),
    }
    agreed = [race(name, *rows[name], options.runs) for name in options.rows or rows]
    time_import()
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
