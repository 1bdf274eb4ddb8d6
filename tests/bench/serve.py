#!/usr/bin/env python3
"""Times the same PyMongo calls on a MongoDB server and on `mapfold serve`, and compares their answers.

MongoDB has the collection loaded already, and mapfold reads the JSON text. They run in turn, and the ratio is the
median of MongoDB's time over mapfold's. Exit status 1: an answer differs.
"""
import importlib
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import Any

import mongodb

MAX = mongodb.JOBS["flat"]
CALLS: dict[str, Callable[[Any], Any]] = {
    "mapReduce": lambda db: db.command("mapReduce", "marks", map=MAX.map, reduce=MAX.reduce,
                                       out={"inline": 1})["results"],
    "pipeline": lambda db: db.marks.aggregate([{"$group": {"_id": "$sec", "value": {"$max": "$marks"}}},
                                               {"$sort": {"_id": 1}}]),
}


@contextmanager
def served(mapfold: str, folder: Path) -> Iterator[Any]:
    with subprocess.Popen([mapfold, "serve", "--db", folder, "--quiet"], stdout=subprocess.PIPE,
                          text=True) as server:
        assert server.stdout
        try:
            with importlib.import_module("pymongo").MongoClient(server.stdout.readline().strip()) as client:
                client.admin.command("ping")
                yield client.get_database()
        finally:
            server.terminate()


def timed(name: str, db: Any) -> tuple[float, list[Any]]:
    start = time.perf_counter()
    results = list(CALLS[name](db))
    return time.perf_counter() - start, sorted(results, key=itemgetter("_id"))


def race(name: str, theirs: Any, ours: Any, runs: int) -> bool:
    pairs = [(timed(name, theirs), timed(name, ours)) for _ in range(runs)]
    agree = all(left[1] == right[1] for left, right in pairs)
    times = [(left[0], right[0]) for left, right in pairs]
    mongodb.report(f"{name:9}", times, agree)
    return agree


def main() -> int:
    parser = mongodb.option_parser(__doc__)
    parser.add_argument("--generate", default="build/tests/bench_generate")
    parser.add_argument("--documents", type=int, default=2_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, mongodb.database(options.mongod, Path(scratch)) as theirs:
        file = Path(scratch, "served", "marks.jsonl")
        file.parent.mkdir()
        with file.open("w+") as lines:
            subprocess.run([options.generate, "marks", str(options.documents)], stdout=lines, check=True)
            lines.seek(0)
            while batch := [json.loads(line) for line in itertools.islice(lines, 100_000)]:
                theirs.marks.insert_many(batch)
        theirs.client.admin.command("fsync")
        with served(options.mapfold, file.parent) as ours:
            return 0 if all([race(name, theirs, ours, options.runs) for name in CALLS]) else 1


if __name__ == "__main__":
    sys.exit(main())
