"""Runs random queries through mapfold and through a mongod of its own, and prints where their answers differ."""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from random import Random, SystemRandom
from typing import Any

from pymongo import MongoClient
from pymongo.database import Database
from pymongo.errors import OperationFailure

import expressions
import filters
import values
from values import Document

QUERIES_PER_ROUND = 200
Answer = list[int] | str  # the _ids in order, or an error


@dataclass
class Query:
    filter: Document
    sort: Document = field(default_factory=dict)
    limit: int = 0


@contextmanager
def running_mongod(mongod: str, folder: Path) -> Iterator[MongoClient[Document]]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    log = folder / "mongod.log"
    server = subprocess.Popen([mongod, "--dbpath", folder, "--logpath", log, "--bind_ip", "127.0.0.1", "--port",
                               str(port), "--nounixsocket", "--wiredTigerCacheSizeGB", "0.25"])
    try:
        # Only its log shows that the port is this server's, and was not taken in the meantime.
        deadline = time.monotonic() + 120
        while not (log.exists() and b"Waiting for connections" in log.read_bytes()):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit("mongod did not start\n" + (log.read_text()[-2000:] if log.exists() else ""))
            time.sleep(0.1)
        with MongoClient[Document]("127.0.0.1", port, datetime_conversion="DATETIME_MS") as client:
            yield client
    finally:
        server.kill()
        server.wait()


class Collection:
    """The same documents in MongoDB and in a file."""

    def __init__(self, database: Database[Document], mapfold: str, file: Path, documents: list[Document]) -> None:
        self.mongo = database[file.stem]
        self.mapfold = mapfold
        self.file = file
        self.documents = [{"_id": i} | document for i, document in enumerate(documents)]
        self.mongo.insert_many([values.to_bson(document) for document in self.documents])
        file.write_text("".join(values.to_json(document) + "\n" for document in self.documents), encoding="utf-8")

    def ask_mongo(self, query: Query) -> Answer:
        try:
            found = self.mongo.find(query.filter, sort=list(query.sort.items()), limit=query.limit)
            ids = [document["_id"] for document in found]
        except OperationFailure as error:
            return str(error).split(", full error")[0]
        return ids if query.sort else sorted(ids)

    def ask_mapfold(self, query: Query) -> Answer:
        command = [self.mapfold, "find", str(self.file), "--query", values.to_json(query.filter)]
        command += ["--sort", values.to_json(query.sort)] if query.sort else []
        command += ["--limit", str(query.limit)] if query.limit else []
        done = subprocess.run(command, capture_output=True, timeout=60)
        if done.returncode not in (0, 1, 2):
            raise RuntimeError(f"mapfold crashed: {command}")
        if done.returncode != 0:
            return done.stderr.decode().strip()
        return [json.loads(line)["_id"] for line in done.stdout.splitlines()]

    def some_ids(self, rng: Random, count: int) -> Document:
        return {"_id": {"$in": sorted(rng.sample(range(len(self.documents)), count))}}

    def difference(self, query: Query, wanted: Answer, got: Answer) -> str:
        shown = query.filter.get("_id", {}).get("$in", [])
        if isinstance(wanted, list) and isinstance(got, list):
            misplaced = [i for pair in zip(wanted, got) if pair[0] != pair[1] for i in pair]
            shown = sorted(set(wanted) ^ set(got)) or misplaced
        lines = [f"query    {values.to_json(query.filter)}", f"sort     {query.sort} limit {query.limit}",
                 f"MongoDB  {wanted}", f"mapfold  {got}"]
        return "\n".join(lines + [f"document {values.to_json(self.documents[i])}" for i in shown[:3]])


def filter_query(rng: Random, collection: Collection) -> Query:
    if rng.random() < 0.75:
        return Query(filters.query(rng, 2))
    # One document that cannot be sorted fails the whole query, so most sorts see only a few.
    chosen = filters.query(rng, 1) if rng.random() < 0.3 else collection.some_ids(rng, rng.choice([4, 8, 20]))
    return Query(chosen, filters.sort(rng), rng.choice([0, 0, 3]))


def expression_query(rng: Random, collection: Collection) -> Query:
    """Matches the documents for which an expression has the very value and type that MongoDB computes."""
    chosen = collection.some_ids(rng, rng.choice([1, 2, 6]))
    expression = expressions.expression(rng)
    described = [expression, {"$type": [expression]}]
    wanted: list[Any] = [None] * len(collection.documents)
    try:
        for result in collection.mongo.aggregate([{"$match": chosen}, {"$project": {"value": described}}]):
            wanted[result["_id"]] = result["value"]
    except OperationFailure:
        pass  # the query fails in the same way, which is then what is compared
    return Query(chosen | {"$expr": {"$eq": [described, {"$arrayElemAt": [{"$literal": wanted}, "$_id"]}]}})


def play_round(database: Database[Document], mapfold: str, folder: Path, seed: str, count: int) -> Counter[str]:
    rng = Random(seed)
    shapeless = Collection(database, mapfold, folder / f"shapeless-{seed}.jsonl",
                           [values.shapeless_document(rng) for _ in range(80)])
    typed = Collection(database, mapfold, folder / f"typed-{seed}.jsonl",
                       [expressions.typed_document(rng) for _ in range(12)])
    tally: Counter[str] = Counter()
    for _ in range(count):
        collection, make = (shapeless, filter_query) if rng.random() < 0.6 else (typed, expression_query)
        query = make(rng, collection)
        wanted, got = collection.ask_mongo(query), collection.ask_mapfold(query)
        if isinstance(wanted, str) and isinstance(got, str):
            tally["refused by both"] += 1
        elif wanted == got:
            tally["with the same documents" if wanted else "with no documents in both"] += 1
        else:
            tally["different"] += 1
            print(collection.difference(query, wanted, got) + "\n", flush=True)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mongod", required=True, help="the server program of MongoDB 8.0")
    parser.add_argument("--mapfold", required=True)
    parser.add_argument("--queries", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=SystemRandom().randrange(10**9), help="default: a new one")
    options = parser.parse_args()
    if options.queries < 1:
        parser.error("--queries must be at least 1")
    print(f"seed {options.seed}", flush=True)
    with tempfile.TemporaryDirectory() as scratch, running_mongod(options.mongod, Path(scratch)) as client:
        def play(first: int) -> Counter[str]:
            count = min(QUERIES_PER_ROUND, options.queries - first)
            return play_round(client["compare"], options.mapfold, Path(scratch), f"{options.seed}-{first}", count)

        version = client.server_info()["version"]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            tally = sum(pool.map(play, range(0, options.queries, QUERIES_PER_ROUND)), Counter[str]())
    different = tally.pop("different", 0)
    print(f"{options.queries} queries against MongoDB {version}: {different} different, "
          + ", ".join(f"{count} {outcome}" for outcome, count in tally.most_common()))
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
