"""The cases that were recorded from MongoDB, over the wire."""
import json
import runpy
import shutil

import bson
import pymongo
from bson import json_util
from bson.raw_bson import RawBSONDocument

from harness import ROOT, json_lines
from served import ServerTest

CASES = ROOT / "tests/conformance"
CHECK = runpy.run_path(str(CASES / "check"))
# See "an int that passes through JavaScript" and "equal keys" in docs/differences.md.
OTHER_TYPES = {"basic/latest-document", "values/round-trip", "values/whole-document", "values/modified-document",
               "helpers/number-constructors", "keys/field-order", "keys/number-types-group-together"}


def from_json(value):
    def convert(fields):
        # json_util would take the query operator $regex for the old spelling of a value, and drop its neighbours.
        return fields if "$regex" in fields else json_util.object_hook(fields)
    return json.loads(json.dumps(value), object_hook=convert)


class Recorded(ServerTest):
    def as_json(self, documents):
        """Some dates are past the years that Python has, so PyMongo leaves the documents as bytes."""
        return self.results("find", "--input-format", "bson", stdin=b"".join(document.raw for document in documents))

    def replay(self, name, play):
        shutil.copytree(CASES / "db", self.folder / "db")
        db = self.serve("--write").database(document_class=RawBSONDocument, uuidRepresentation="standard")
        cases = json_lines((CASES / f"{name}.jsonl").read_text())
        self.assertGreater(len(cases), 100)
        for case in cases:
            with self.subTest(case["name"]):
                if case.get("error"):
                    self.assertRaises(pymongo.errors.OperationFailure, play, db, case)
                    continue
                got, want = play(db, case), case.get("ids", case.get("results"))
                same_types = CHECK["same_types"](got, want, "$numberInt")  # printed, a long is as an int
                self.assertEqual(same_types, case["name"] not in OTHER_TYPES, f"got {got}, wanted {want}")
                got, want = CHECK["plain"](got), CHECK["plain"](want)
                if case.get("unordered"):
                    got, want = CHECK["in_order_of"](want, got), CHECK["in_order_of"](want, want)
                self.assertTrue(CHECK["same"](got, want), f"got {got}, wanted {want}")

    def test_queries(self):
        def find(db, case):
            found = db[case["collection"]].find(from_json(case.get("query", {})), {"_id": 1}, batch_size=20,
                                                sort=list(case.get("sort", {}).items()) or None,
                                                limit=case.get("limit", 0))
            return json.loads(json_util.dumps([document["_id"] for document in found]))
        self.replay("queries", find)

    def test_pipelines(self):
        def aggregate(db, case):
            return self.as_json(db[case["collection"]].aggregate(from_json(case["pipeline"])))
        self.replay("pipelines", aggregate)

    def test_map_reduce(self):
        def map_reduce(db, case):
            db.result.drop()
            if case.get("before"):
                db.result.insert_many(from_json(case["before"]))
            response = db.command(bson.SON(from_json(case["command"])), codec_options=db.codec_options)
            return self.as_json(response["results"] if "results" in response else db.result.find())
        self.replay("mapreduce", map_reduce)
