#!/usr/bin/env python3
"""Times the same JavaScript jobs on a MongoDB server and on mapfold, and compares their answers.

It starts the server on 127.0.0.1 in a temporary folder, and needs pymongo. MongoDB's time is that of the command on a
collection that is loaded already. mapfold's is that of the whole process, reading JSON text. They run in turn, and the
ratio is the median of MongoDB's time over mapfold's. Exit status 1: an answer differs.
"""
import argparse
import importlib
import json
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any

Document = dict[str, Any]


def mark(chance: random.Random) -> Document:
    return {"student": f"{chance.getrandbits(48):012x}", "sec": chr(65 + chance.randrange(26)),
            "marks": chance.randrange(100)}


def order(chance: random.Random) -> Document:
    items = [{"sku": f"sku-{chance.randrange(500)}", "qty": chance.randint(1, 9), "price": chance.randrange(400) / 4}
             for _ in range(chance.randint(1, 5))]
    address = {"city": f"city-{chance.randrange(200)}", "street": f"{chance.getrandbits(96):024x}"}
    return {"customer": {"id": chance.randrange(10**6), "address": address}, "items": items,
            "status": chance.choice(["paid", "paid", "paid", "open"])}


def post(chance: random.Random) -> Document:
    words = (f"W{int(20000 ** chance.random()):x}" for _ in range(chance.randint(10, 70)))
    return {"author": chance.randrange(1000), "body": " ".join(words)}


@dataclass(frozen=True)
class Job:
    document: Callable[[random.Random], Document]
    count: int
    map: str
    reduce: str


JOBS = {
    "flat": Job(mark, 600_000, "function () { emit(this.sec, this.marks); }",
                "function (key, values) { return values.reduce((a, b) => Math.max(a, b)); }"),
    "nested": Job(
        order, 120_000,
        "function () { if (this.status !== 'paid') return; var city = this.customer.address.city; "
        "this.items.forEach(function (item) { emit(city, {qty: item.qty, revenue: item.qty * item.price}); }); }",
        "function (key, values) { var total = {qty: 0, revenue: 0}; "
        "values.forEach(function (v) { total.qty += v.qty; total.revenue += v.revenue; }); return total; }"),
    "words": Job(post, 40_000,
                 "function () { this.body.toLowerCase().split(' ').forEach(function (word) { emit(word, 1); }); }",
                 "function (key, values) { return Array.sum(values); }"),
}


@contextmanager
def database(mongod: str, folder: Path) -> Iterator[Any]:
    pymongo = importlib.import_module("pymongo")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [mongod, "--dbpath", str(folder), "--bind_ip", "127.0.0.1", "--port", str(port), "--nounixsocket"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            with pymongo.MongoClient("127.0.0.1", port, directConnection=True) as client:
                build = client.server_info()
                if build["debug"]:
                    sys.exit(f"this MongoDB {build['version']} is a debug build, which is many times slower: give a "
                             "release build, such as conda-forge's 7.0.34")
                print("MongoDB", build["version"], flush=True)
                yield client.bench
        finally:
            server.terminate()


def report(label: str, times: list[tuple[float, float]], agree: bool) -> None:
    """`times` has MongoDB's and mapfold's seconds in each run."""
    their_seconds, our_seconds = map(statistics.median, zip(*times))
    print(f"{label} | MongoDB {their_seconds:6.2f} s | mapfold {our_seconds:6.3f} s | "
          f"{statistics.median(a / b for a, b in times):5.1f}x{'' if agree else ', ANSWERS DIFFER'}", flush=True)


def option_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--mongod", required=True, help="the server program: a release build, not a debug one")
    parser.add_argument("--mapfold", default="build/mapfold")
    parser.add_argument("--runs", type=int, default=3)
    return parser


def race(name: str, db: Any, folder: Path, options: argparse.Namespace) -> bool:
    job, chance = JOBS[name], random.Random(1)
    documents = [{"_id": index} | job.document(chance) for index in range(round(job.count * options.scale))]
    path = folder / f"{name}.jsonl"
    path.write_text("".join(json.dumps(document, separators=(",", ":")) + "\n" for document in documents))
    db[name].insert_many(documents)
    db.client.admin.command("fsync")

    times, agree = [], True
    for _ in range(options.runs):
        start = time.perf_counter()
        theirs = db.command("mapReduce", name, map=job.map, reduce=job.reduce, out={"inline": 1})["results"]
        middle = time.perf_counter()
        ours = subprocess.check_output([options.mapfold, "run", path, "--map", job.map, "--reduce", job.reduce])
        times.append((middle - start, time.perf_counter() - middle))
        agree &= [json.loads(line) for line in ours.splitlines()] == sorted(theirs, key=itemgetter("_id"))
    report(f"{name:7} {len(documents):9,} documents", times, agree)
    return agree


def main() -> int:
    parser = option_parser(__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of documents")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, database(options.mongod, Path(scratch)) as db:
        return 0 if all([race(name, db, Path(scratch), options) for name in JOBS]) else 1


if __name__ == "__main__":
    sys.exit(main())
