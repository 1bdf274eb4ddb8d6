#!/usr/bin/env python3
"""Races `mapfold stream` against `mapper | LC_ALL=C sort | reducer`, with awk as both, and compares the answers."""
import argparse
import filecmp
import itertools
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

SUM = (r"""awk -F'\t' '$1 != k {if (NR > 1) printf "%s\t%.0f\n", k, n; k = $1; n = 0} {n += $2} """
       r"""END {if (NR) printf "%s\t%.0f\n", k, n}'""")
WORDS = [f"w{n * 7919 % 50021:x}" for n in range(50000)]
ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def prose(rng: random.Random) -> str:
    """Mapped, most lines repeat."""
    return " ".join(rng.choices(WORDS, cum_weights=ZIPF, k=12)) + "\n"


def log(rng: random.Random) -> str:
    """Mapped, hardly any line repeats."""
    number = rng.getrandbits(64)
    return f"u{number % 2000003} GET /item/{number >> 44} 200 {number >> 24 & 0xfffff}\n"


WORKLOADS = {"words": (prose, r"""awk '{for (i = 1; i <= NF; i++) print $i "\t1"}'"""),
             "log": (log, r"""awk '{print $1 "\t" $5}'""")}


def generate(path: Path, line: Callable[[random.Random], str], size: int) -> None:
    rng = random.Random(1)
    with path.open("w") as file:
        while size > 0:
            size -= file.write("".join(line(rng) for _ in range(10000)))


def seconds(command: str, output: Path) -> tuple[float, float]:
    """On the clock, and of all processors."""
    with output.open("w") as file:
        start, before = time.perf_counter(), os.times()
        subprocess.run(["bash", "-o", "pipefail", "-c", command], stdout=file, check=True,
                       env=os.environ | {"LC_ALL": "C"})
        return time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mapfold", default=str(Path(__file__).resolve().parents[2] / "build" / "mapfold"))
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--repeat", type=int, default=1, help="the best of this many runs counts")
    parser.add_argument("--only", choices=WORKLOADS)
    options = parser.parse_args()
    print("| workload | MB | pipeline (CPU) | stream (CPU) | times as fast |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        data, theirs, ours = (Path(folder, name) for name in ("input.txt", "pipeline.out", "stream.out"))
        for name in [options.only] if options.only else WORKLOADS:
            line, mapper = WORKLOADS[name]
            generate(data, line, options.megabytes * 10**6)
            pipeline = f"{mapper} < {shlex.quote(str(data))} | sort | {SUM}"
            stream = shlex.join([options.mapfold, "stream", str(data), "--mapper", mapper, "--reducer", SUM, "--quiet"])
            times = [(seconds(pipeline, theirs), seconds(stream, ours)) for _ in range(options.repeat)]
            if not filecmp.cmp(theirs, ours, shallow=False):
                sys.exit(f"{name}: the answers differ")
            peer, own = min(pair[0] for pair in times), min(pair[1] for pair in times)
            print(f"| {name} | {options.megabytes} | {peer[0]:.1f} s ({peer[1]:.1f}) | {own[0]:.1f} s ({own[1]:.1f}) "
                  f"| {peer[0] / own[0]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
