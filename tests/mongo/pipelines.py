"""Runs random pipelines through mapfold and through a mongod of its own, and prints where their answers differ."""

import argparse
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random, SystemRandom
from typing import Any

from bson import Decimal128, Int64, json_util
from pymongo.database import Database
from pymongo.errors import OperationFailure

import stages
from compare import running_mongod
from values import Document, to_json

PIPELINES_PER_ROUND = 100
READING = json_util.JSONOptions(datetime_conversion=json_util.DatetimeConversion.DATETIME_MS)
Answer = list[Document] | str  # the documents in order, or an error


def difference(got: Any, want: Any, slack: float = 1e-9) -> str:
    """The first one, in types and in the order of fields too, or nothing."""
    inner: list[tuple[Any, Any, Any]] = []
    if type(want) is Int64 and type(got) is int and abs(got) >= 2**31:
        got = Int64(got)  # its size tells its type
    if type(got) is not type(want):
        same = False
    elif isinstance(want, dict):
        same, inner = list(got) == list(want), list(zip(want, got.values(), want.values()))
    elif isinstance(want, list):
        same, inner = len(got) == len(want), list(zip(range(len(want)), got, want))
    elif isinstance(want, (float, Decimal128)):  # MongoDB rounds at each step, and mapfold once
        same = math.isclose(float(str(got)), float(str(want)), rel_tol=1e-9, abs_tol=slack)
    else:
        same = got == want
    if not same:
        return f"\nMongoDB  {to_json(want)[:600]}\nmapfold  {to_json(got)[:600]}"
    return next((f".{name}{found}" for name, ours, theirs in inner if (found := difference(ours, theirs, slack))), "")


def by_name(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: by_name(value[name]) for name in sorted(value)}
    return [by_name(inner) for inner in value] if isinstance(value, list) else value


def may_move_fields(pipeline: list[Document]) -> bool:
    """MongoDB may keep the place of a field that one stage removed for a later one, and `$merge` sorts new fields."""
    writers = re.findall(r'"\$?(set|unset|project|unwind|includeArrayIndex|lookup|setWindowFields|merge)"',
                         to_json(pipeline))
    return len(writers) > 1 or "merge" in writers


class Round:
    """The same two collections in MongoDB and in a folder."""

    def __init__(self, database: Database[Document], mapfold: str, folder: Path, rng: Random) -> None:
        self.database, self.mapfold, self.folder = database, mapfold, folder
        self.documents = {name: [stages.document(rng, first + i) for i in range(count)]
                          for name, first, count in (("input", 0, 12), ("other", 8, 8))}
        folder.mkdir()
        for name, documents in self.documents.items():
            database[name].insert_many(documents)
            (folder / f"{name}.jsonl").write_text("".join(to_json(each) + "\n" for each in documents), encoding="utf-8")

    def ask_mongo(self, pipeline: list[Document], merges: bool) -> Answer:
        try:
            if merges:
                self.database["other"].aggregate([{"$out": "result"}])
            found = list(self.database["input"].aggregate(pipeline))
            return list(self.database["result"].find()) if merges else found
        except OperationFailure as error:
            return str(error).split(", full error")[0]

    def ask_mapfold(self, pipeline: list[Document], merges: bool) -> Answer:
        """Only a stored document shows all of its types."""
        result = self.folder / "result.jsonl"
        shutil.copyfile(self.folder / "other.jsonl", result)
        storing: list[Document] = [] if merges else [{"$replaceWith": {"d": "$$ROOT"}}, {"$out": "result"}]
        command = [self.mapfold, "aggregate", "input", "--db", str(self.folder), "--lenient", "--pipeline",
                   to_json(pipeline + storing)]
        done = subprocess.run(command, capture_output=True, timeout=60)
        if done.returncode not in (0, 1, 2):
            raise RuntimeError(f"mapfold crashed: {command}")
        if done.returncode != 0:
            return done.stderr.decode().strip()
        stored = [json_util.loads(line, json_options=READING) for line in result.read_bytes().splitlines()]
        return stored if merges else [each["d"] for each in stored]

    def play(self, rng: Random) -> str:
        drawer = stages.Drawer(rng, "other")
        merges = rng.random() < 0.03
        drawn = drawer.pipeline()
        if merges:
            keyed = [{"$match": {"_id": {"$type": "int", "$not": {"$type": "array"}}}}, drawer.merge("result")]
            drawn = stages.Stages(drawn.ours + keyed, drawn.theirs + keyed)
        wanted, got = self.ask_mongo(drawn.theirs, merges), self.ask_mapfold(drawn.ours, merges)
        if isinstance(wanted, str) and isinstance(got, str):
            return "refused by both"
        if not (found := difference(got, wanted)):
            return "with the same documents" if wanted else "with no documents in both"
        if may_move_fields(drawn.ours) and not (found := difference(by_name(got), by_name(wanted))):
            return "with a field in another place"
        slides = re.search(r'"\$setWindowFields".*"\$stdDev', to_json(drawn.ours))
        if slides and not difference(by_name(got), by_name(wanted), 1e-6):
            return "with a sliding deviation that drifts in MongoDB"
        if "parallel arrays" in wanted:
            return "sorted by two copies of one array"
        unoptimised = [each for stage in drawn.theirs for each in ({"$_internalInhibitOptimization": {}}, stage)]
        if not difference(by_name(got), by_name(again := self.ask_mongo(unoptimised, merges))) and again != wanted:
            return "as MongoDB answers without its optimiser"
        print(f"in {self.folder.name}: {to_json(drawn.ours)}\nat results{found}\n", flush=True)
        return "different"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mongod", required=True, help="the server program of MongoDB 8.0")
    parser.add_argument("--mapfold", required=True)
    parser.add_argument("--pipelines", "--queries", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=SystemRandom().randrange(10**9), help="default: a new one")
    options = parser.parse_args()
    if options.pipelines < 1:
        parser.error("--pipelines must be at least 1")
    print(f"seed {options.seed}", flush=True)
    with tempfile.TemporaryDirectory() as scratch, running_mongod(options.mongod, Path(scratch)) as client:
        def play(first: int) -> Counter[str]:
            name = f"round-{options.seed}-{first}"
            rng = Random(name)
            game = Round(client[name], options.mapfold, Path(scratch, name), rng)
            return Counter(game.play(rng) for _ in range(min(PIPELINES_PER_ROUND, options.pipelines - first)))

        version = client.server_info()["version"]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            tally = sum(pool.map(play, range(0, options.pipelines, PIPELINES_PER_ROUND)), Counter[str]())
    different = tally.pop("different", 0)
    print(f"{options.pipelines} pipelines against MongoDB {version}: {different} different, "
          + ", ".join(f"{count} {outcome}" for outcome, count in tally.most_common()))
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
