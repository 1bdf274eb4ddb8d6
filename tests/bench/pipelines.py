#!/usr/bin/env python3
"""Times the same pipelines on a MongoDB server and on mapfold, and compares their answers.

It needs pymongo. MongoDB's time is that of `aggregate` on collections that are loaded already, with their index on _id.
mapfold's is that of the whole process, reading JSON text. They run in turn, and the ratio is the median of MongoDB's
time over mapfold's. Exit status 1: an answer differs.
"""
import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from operator import itemgetter
from pathlib import Path
from typing import Any

from mongodb import Document, database, option_parser, report
from workloads import LOOKUP, UNWIND


def order(chance: random.Random, count: int) -> Document:
    items = [{"sku": f"sku-{chance.randrange(2000):04}", "qty": chance.randint(1, 9)}
             for _ in range(chance.randint(1, 5))]
    return {"customer": chance.randrange(count), "items": items}


def customer(chance: random.Random, _count: int) -> Document:
    return {"name": f"{chance.getrandbits(40):010x}", "city": f"city{chance.randrange(500):03}"}


def load(db: Any, folder: Path, count: int) -> None:
    chance = random.Random(1)
    for name, make in (("orders", order), ("customers", customer)):
        with (folder / f"{name}.jsonl").open("w") as file:
            for first in range(0, count, 50_000):
                documents = [{"_id": index} | make(chance, count) for index in range(first, min(first + 50_000, count))]
                file.writelines(json.dumps(document, separators=(",", ":")) + "\n" for document in documents)
                db[name].insert_many(documents)
    db.client.admin.command("fsync")


def race(name: str, pipeline: str, db: Any, folder: Path, options: argparse.Namespace) -> bool:
    times, agree = [], True
    for _ in range(options.runs):
        start = time.perf_counter()
        theirs = list(db.orders.aggregate(json.loads(pipeline)))
        middle = time.perf_counter()
        ours = subprocess.check_output([options.mapfold, "aggregate", "orders", "--db", folder, "--pipeline", pipeline])
        times.append((middle - start, time.perf_counter() - middle))
        agree &= [json.loads(line) for line in ours.splitlines()] == sorted(theirs, key=itemgetter("_id"))
    report(f"{name:7}", times, agree)
    return agree


def main() -> int:
    parser = option_parser(__doc__)
    parser.add_argument("--documents", type=int, default=1_000_000, help="in each of the two collections")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as files, tempfile.TemporaryDirectory() as scratch:
        with database(options.mongod, Path(scratch)) as db:
            load(db, Path(files), options.documents)
            rows = {"unwind": UNWIND, "lookup": LOOKUP}
            return 0 if all([race(name, pipeline, db, Path(files), options) for name, pipeline in rows.items()]) else 1


if __name__ == "__main__":
    sys.exit(main())
