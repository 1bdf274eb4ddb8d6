"""Runs random updates through mapfold and through a mongod of its own, and prints where the documents differ."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random, SystemRandom
from typing import Any

import bson
from bson import json_util
from bson.codec_options import CodecOptions, DatetimeConversion
from pymongo.database import Database

import filters
import values
from compare import running_mongod
from values import Document

UPDATES_PER_ROUND = 250
AS_MILLIS = DatetimeConversion.DATETIME_MS
NAMES = ["a", "a", "b", "c", "0", "1", "3", "10", "z"]


def small(rng: Random) -> Any:
    return rng.choice(values.SMALL_NUMBERS) if rng.random() < 0.6 else values.value(rng, 1)


def document(rng: Random) -> Document:
    def field() -> Any:
        kind = rng.random()
        if kind < 0.25:
            return [small(rng) for _ in range(rng.randrange(6))]
        if kind < 0.5:
            return [{name: small(rng) for name in "ab" if rng.random() < 0.8} for _ in range(rng.randrange(5))]
        return rng.choice(values.NUMBERS) if kind < 0.7 else values.value(rng, 3)

    return {name: field() for name in rng.sample("abc", rng.randrange(4))}


def path(rng: Random, marks: list[str]) -> str:
    steps = [rng.choice("aabbcz")] + [rng.choice(marks)] * (rng.random() < 0.7) if marks else [rng.choice("aabbcz")]
    return ".".join(steps + [rng.choice(NAMES) for _ in range(rng.choice([0, 0, 0, 1, 1, 2]))])


def condition(rng: Random) -> Any:
    number = rng.choice(values.SMALL_NUMBERS)
    return rng.choice([number, number, {"$gt": number}, {"$lte": number}, {"$in": [number, 2, 3]}, {"$ne": number},
                       {"$gte": 1, "$lt": 6}, {"$exists": True}, {"$type": "number"}])


def push(rng: Random) -> Any:
    if rng.random() < 0.4:
        return small(rng)
    # MongoDB's sort is not stable, but it is an insertion sort up to 16 elements.
    clauses = {"$slice": rng.randint(-3, 4), "$position": rng.randint(-4, 4),
               "$sort": rng.choice([1, -1, {"a": 1}, {"b": -1, "a": 1}, {"a.0": 1}])}
    chosen = {name: clause for name, clause in clauses.items() if rng.random() < 0.4}
    return {"$each": [small(rng) for _ in range(rng.randrange(4))]} | chosen


def operand(rng: Random, name: str) -> Any:
    if rng.random() < 0.02:
        return values.value(rng, 1)
    choices: dict[str, list[Any]] = {
        "$inc": values.NUMBERS,
        "$mul": values.NUMBERS,
        "$push": [push(rng)],
        "$addToSet": [small(rng), {"$each": [small(rng) for _ in range(rng.randrange(5))]}],
        "$pull": [small(rng), condition(rng), {"a": condition(rng)}],
        "$pullAll": [[small(rng) for _ in range(rng.randrange(4))]],
        "$pop": [1, -1],
        "$rename": [path(rng, [])],
        "$bit": [{rng.choice(["and", "or", "xor"]): rng.choice([5, -2, bson.Int64(6)])}],
    }
    return rng.choice(choices.get(name, [values.value(rng, 2)]))


def statement(rng: Random, number: int) -> Document:
    """For the document with this `_id`, which need not exist."""
    query: Document = {"_id": number}
    result: Document = {"q": query, "upsert": rng.random() < 0.4}
    marks: list[str] = []
    kind = rng.random()
    if kind < 0.25:
        marks = ["$"]
        name = rng.choice("ab")
        query |= rng.choice([{name: condition(rng)}, {f"{name}.a": condition(rng)},
                             {name: {"$elemMatch": {"b": condition(rng)}}}])
    elif kind < 0.35:
        marks = ["$[]"]
    elif kind < 0.45:
        marks = ["$[x]"]
        result["arrayFilters"] = [{rng.choice(["x", "x.a"]): condition(rng)}]
    elif kind < 0.6:
        query |= {path(rng, []): rng.choice([condition(rng), {"$eq": small(rng)}]) for _ in range(2)}
    elif kind < 0.65:
        # An upsert's query may have no $expr, and MongoDB takes no field from one that it knows to match nothing.
        query |= filters.query(rng, 1)
        result["upsert"] = False
    if not marks and rng.random() < 0.08:
        return result | {"u": document(rng) | ({"_id": rng.choice([number, -1])} if rng.random() < 0.3 else {})}
    if not marks and rng.random() < 0.04:
        source = "$" + rng.choice(["a", "b", "a.b"])
        stages = [{"$set": {rng.choice(["a", "z", "c.b"]): source}}, {"$unset": rng.choice(["a", "b.a", "_id"])},
                  {"$project": {"b": 1}}, {"$replaceWith": {"k": source}}]
        return result | {"u": rng.sample(stages, rng.randint(1, 2))}
    update: Document = {}
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        name = rng.choice(["$set", "$set", "$unset", "$inc", "$mul", "$min", "$max", "$push", "$push", "$addToSet",
                           "$pull", "$pullAll", "$pop", "$rename", "$setOnInsert", "$bit"])
        target = "_id" if name in ("$set", "$unset", "$rename") and rng.random() < 0.03 else path(rng, marks)
        update.setdefault(name, {})[target] = operand(rng, name)
    return result | {"u": update, "multi": rng.random() < 0.02}


def plain_integer(digits: str) -> Any:
    """As mapfold reads one."""
    return int(digits) if -2**63 <= int(digits) < 2**63 else bson.Decimal128(digits)


def ask_mapfold(mapfold: str, file: Path, documents: list[Document], command: Document) -> tuple[Document, list[Any]]:
    """The reply, and the documents that the file then has."""
    if file.suffix == ".bson":
        file.write_bytes(b"".join(map(bson.encode, documents)))
    else:
        file.write_text("".join(values.to_json(each) + "\n" for each in documents), encoding="utf-8")
    done = subprocess.run([mapfold, "command", "-", "--db", file.parent], input=values.to_json(command).encode(),
                          capture_output=True, timeout=300)
    if not done.stdout:
        raise RuntimeError(f"mapfold failed: {done.stderr.decode()}")
    if file.suffix == ".bson":
        return json.loads(done.stdout), bson.decode_all(file.read_bytes(), CodecOptions(datetime_conversion=AS_MILLIS))
    options = json_util.JSONOptions(datetime_conversion=AS_MILLIS)
    return json.loads(done.stdout), [json_util.loads(line, json_options=options, parse_int=plain_integer)
                                     for line in file.read_bytes().splitlines()]


def play_round(database: Database[Document], mapfold: str, folder: Path, seed: str, count: int) -> Counter[str]:
    rng = Random(seed)
    documents = {i: {"_id": i} | document(rng) for i in range(count) if i == 0 or rng.random() < 0.85}
    statements = [statement(rng, i) for i in range(count)]
    command = {"update": seed, "updates": statements, "ordered": False}
    database[seed].insert_many(documents.values())
    replies = [database.command(command, check=False)]
    stored = [list(database[seed].find())]
    file = folder / (seed + rng.choice([".bson", ".jsonl"]))
    reply, after = ask_mapfold(mapfold, file, [*documents.values()], command)
    replies.append(reply)
    stored.append(after)
    errors = [{error["index"]: error for error in each.get("writeErrors", [])} for each in replies]
    texts = [{values.to_json(each["_id"]): values.to_json(each) for each in side} for side in stored]

    tally: Counter[str] = Counter()
    for i in range(count):
        wanted, got = ((side.get(i, {}).get("code"), text.get(values.to_json(i))) for side, text in zip(errors, texts))
        before = values.to_json(documents[i]) if i in documents else None
        if i not in documents and len(statements[i]["q"]) > 2:
            # MongoDB takes an upsert's fields from the query in no set order.
            wanted, got = ((code, text and json.dumps(json.loads(text), sort_keys=True))
                           for code, text in (wanted, got))
        if wanted == got:
            outcome = "unchanged" if got[1] == before else "changed"
            tally["refused with the same code" if i in errors[0] else outcome] += 1
        elif wanted[1] == got[1] and i in errors[0] and i in errors[1]:
            tally["refused with another code"] += 1
        else:
            tally["different"] += 1
            print(f"update   {values.to_json(statements[i])}\ndocument {before}\n"
                  f"MongoDB  {errors[0].get(i, {}).get('errmsg', wanted[1])}\n"
                  f"mapfold  {errors[1].get(i, {}).get('errmsg', got[1])}\n", flush=True)
    # MongoDB counts some updates that leave every byte as it was.
    replies[0]["nModified"] = sum(texts[0][values.to_json(i)] != values.to_json(old) for i, old in documents.items())
    counts = [(each["n"], each["nModified"], len(each.get("upserted", []))) for each in replies]
    if counts[0] != counts[1] and not tally["different"]:
        tally["different"] += 1
        print(f"round {seed}: matched, modified and upserted are {counts[0]} in MongoDB, {counts[1]} in mapfold\n")
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mongod", required=True, help="the server program of MongoDB 8.0")
    parser.add_argument("--mapfold", required=True)
    parser.add_argument("--updates", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=SystemRandom().randrange(10**9), help="default: a new one")
    options, _ = parser.parse_known_args()
    if options.updates < 1:
        parser.error("--updates must be at least 1")
    print(f"seed {options.seed}", flush=True)
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch, running_mongod(options.mongod, Path(scratch)) as client:
        version = client.server_info()["version"]
        for first in range(0, options.updates, UPDATES_PER_ROUND):
            tally += play_round(client["updates"], options.mapfold, Path(scratch), f"{options.seed}-{first}",
                                min(UPDATES_PER_ROUND, options.updates - first))
    different = tally.pop("different", 0)
    print(f"{options.updates} updates against MongoDB {version}: {different} different, "
          + ", ".join(f"{count} {outcome}" for outcome, count in tally.most_common()))
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
