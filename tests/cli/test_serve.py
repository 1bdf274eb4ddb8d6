"""What a program sees through PyMongo."""
import datetime
import os
import re
import shutil
import signal
import subprocess
import sys
import unittest

import bson
import pymongo
from bson import Binary, Code, Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex, Timestamp
from bson.raw_bson import RawBSONDocument
from pymongo import WriteConcern

from harness import ENV, ROOT
from served import ServerTest
from test_docs import BLOCK

THINGS = [{"x": 1, "tags": ["dog", "cat"]}, {"x": 2, "tags": ["cat"]}, {"x": 2, "tags": ["mouse", "cat", "dog"]},
          {"x": 3, "tags": []}]
MAP = "function () { this.tags.forEach(function (tag) { emit(tag, 1); }); }"
REDUCE = "function (key, values) { return Array.sum(values); }"
COUNTS = [{"_id": "cat", "value": 3}, {"_id": "dog", "value": 2}, {"_id": "mouse", "value": 1}]


class Commands(ServerTest):
    @unittest.skipIf(pymongo.version_tuple[0] > 3, "PyMongo 4 has no map_reduce")
    def test_the_map_reduce_methods_of_pymongo_3(self):
        self.write("db/things.jsonl", THINGS)
        db = self.serve("--write").database()
        response = db.things.map_reduce(Code(MAP), Code(REDUCE), "results", full_response=True)
        self.assertEqual(response["result"], "results")
        self.assertEqual([response["counts"][name] for name in ("input", "emit", "output")], [4, 6, 3])
        self.assertIn("timeMillis", response)
        self.assertEqual(list(db.results.find()), COUNTS)
        self.assertEqual(db.things.inline_map_reduce(MAP, REDUCE), COUNTS)
        self.assertEqual(list(db.things.map_reduce(MAP, REDUCE, {"reduce": "results"}, query={"x": 1}).find()),
                         [{"_id": "cat", "value": 4}, {"_id": "dog", "value": 3}, {"_id": "mouse", "value": 1}])

    def test_a_program_for_mongodb_runs(self):
        db = self.serve("--write").database()
        self.assertEqual(len(db.things.insert_many([dict(thing) for thing in THINGS]).inserted_ids), 4)
        db.command("mapReduce", "things", map=Code(MAP), reduce=Code(REDUCE), out="results")
        self.assertEqual(list(db.results.find()), COUNTS)
        self.assertEqual(list(db.things.find({"x": {"$gt": 1}}, {"_id": 0, "x": 1}).sort("x", -1).limit(2)),
                         [{"x": 3}, {"x": 2}])
        self.assertEqual(list(db.things.aggregate([{"$unwind": "$tags"},
                                                   {"$group": {"_id": "$tags", "value": {"$sum": 1}}},
                                                   {"$sort": {"_id": 1}}])), COUNTS)
        self.assertEqual(db.things.count_documents({"tags": "dog"}), 2)
        self.assertEqual(db.things.estimated_document_count(), 4)
        self.assertEqual(db.things.distinct("x"), [1, 2, 3])
        self.assertEqual(sorted(db.list_collection_names()), ["results", "things"])
        self.assertEqual(db.client.list_database_names(), ["db"])
        db.results.drop()
        self.assertEqual(db.list_collection_names(), ["things"])
        self.assertEqual(list(db.missing.find()), [])
        self.fails(59, db.command, "noSuchCommand")
        self.fails(59, db.client.admin.command, "atlasVersion")

    def test_functions_see_the_scope(self):
        self.write("db/things.jsonl", THINGS)
        response = self.serve().database().command("mapReduce", "things", map="function () { emit(0, step); }",
                                                   reduce=REDUCE, out={"inline": 1}, scope={"step": 5})
        self.assertEqual(response["results"], [{"_id": 0, "value": 20}])

    def test_numbers_from_javascript_are_doubles(self):
        self.write("db/things.jsonl", THINGS)
        db = self.serve("--write").database()
        db.command("mapReduce", "things", map=MAP, reduce=REDUCE, out="results")
        inline = db.command("mapReduce", "things", map=MAP, reduce=REDUCE, out={"inline": 1})
        for results in inline["results"], db.results.find():
            self.assertEqual([type(result["value"]) for result in results], [float] * 3)

    def test_types_come_back_exactly(self):
        document = {"_id": ObjectId(), "int": 1, "long": Int64(1), "wide": 2**53 + 1, "double": 1.0, "zero": -0.0,
                    "infinite": float("inf"), "decimal": Decimal128("1.50"), "text": "é\0", "null": None, "bool": True,
                    "date": datetime.datetime(1960, 1, 2, 3, 4, 5, 6000), "binary": Binary(b"\0\xff", 128),
                    "regex": Regex("^a", "im"), "code": Code("f()"), "scoped": Code("f(a)", {"a": Int64(1)}),
                    "time": Timestamp(5, 6), "min": MinKey(), "max": MaxKey(),
                    "nested": {"b": [Int64(2), 2.0], "a": {}}}
        server = self.serve("--write")
        server.database().all.insert_one(document)
        stored = server.database(document_class=RawBSONDocument).all.find_one()
        self.assertEqual(bytes(stored.raw), bson.encode(document))

    def test_large_writes_and_results_go_in_batches(self):
        # Messages of this size are past the budget, so they wait in files.
        db = self.serve("--write", "--memory", "64M").database()
        documents = [{"_id": number, "text": f"{number:04}" * 100_000} for number in range(50)]
        db.large.insert_many(documents)
        self.assertEqual(list(db.large.find()), documents)
        first = db.command("find", "large")["cursor"]
        self.assertLess(len(first["firstBatch"]), 50)
        self.assertEqual(db.command("killCursors", "large", cursors=[first["id"]])["cursorsKilled"], [first["id"]])
        self.fails(43, db.command, "getMore", first["id"], collection="large")

    def test_a_cursor_goes_on_over_another_connection(self):
        self.write("db/things.jsonl", THINGS)
        server = self.serve()
        first = server.wire()
        cursor = first.command({"find": "things", "batchSize": 1})["cursor"]
        first.close()
        rest = server.wire().command({"getMore": cursor["id"], "collection": "things"})["cursor"]
        self.assertEqual((cursor["firstBatch"] + rest["nextBatch"], rest["id"]), (THINGS, 0))

    def test_a_document_too_large_for_a_reply_is_refused(self):
        self.write("db/large.jsonl", [{"n": 1, "text": "x" * (18 << 20)}])
        large = self.serve().database().large
        self.fails(10334, large.find_one)
        self.assertEqual(large.find_one({}, {"n": 1}), {"n": 1})

    def test_no_write_makes_a_document_too_large_or_fails_after_its_change(self):
        half = "x" * (9 << 20)
        self.write("db/large.jsonl", [{"_id": 1, "a": half}, {"_id": 2, "a": half, "b": half, "list": []}])
        large = self.serve("--write").database().large
        self.fails(10334, large.update_one, {"_id": 1}, {"$set": {"b": half}})
        self.fails(10334, large.update_one, {"_id": 3, "a": half}, [{"$set": {"b": "$a"}}], upsert=True)
        self.fails(10334, large.find_one_and_update, {"_id": 2}, {"$unset": {"b": 1}})
        self.fails(10334, large.find_one_and_delete, {"_id": 2})
        self.fails(None, large.find_one_and_delete, {"_id": 1}, {"n": {"$toInt": "$a"}})
        for stage in "$out", "$merge":
            self.fails(10334, large.aggregate, [{"$limit": 1}, {"$set": {"b": "$a"}}, {stage: "large"}])
        for mode in "replace", "merge":
            self.fails(10334, large.database.command, "mapReduce", "large", map={"$functor": "emit(0, a)"},
                       reduce={"$functor": "push"}, out={mode: "large"})
        self.assertEqual([large.count_documents(query) for query in ({}, {"b": {"$exists": True}})], [2, 1])
        self.assertEqual(large.update_one({"_id": 2}, {"$unset": {"b": 1}}).modified_count, 1)

    def test_statistics_as_mongosh_asks_for_them(self):
        size = self.write("db/things.jsonl", THINGS).stat().st_size
        db = self.serve().database()
        stats, = db.things.aggregate([{"$collStats": {"storageStats": {"scale": 1}}}])
        self.assertEqual((stats["ns"], stats["storageStats"]["count"], stats["storageStats"]["size"]),
                         ("db.things", 4, size))
        self.assertEqual(list(db.things.aggregate([{"$collStats": {"count": {}}}, {"$unset": "ns"}])), [{"count": 4}])
        self.fails(26, db.none.aggregate, [{"$collStats": {"count": {}}}])
        self.fails(None, db.things.aggregate, [{"$collStats": {"latencyStats": {}}}], says="latencyStats")

    def test_as_4_2_it_keeps_the_wire_version_that_drivers_need(self):
        admin = self.serve("--mongodb", "4.2").client().admin
        compatible = admin.command("getParameter", featureCompatibilityVersion=1)["featureCompatibilityVersion"]
        self.assertEqual((admin.command("buildInfo")["version"], compatible), ("4.2.0", {"version": "4.2"}))
        self.assertEqual(admin.command("hello")["maxWireVersion"], 25)

    def test_a_signal_leaves_no_journal_and_a_copy_reads_it(self):
        path = self.write("db/things.jsonl", [{"_id": n} for n in range(4)])
        server = self.serve("--write")
        for n in range(3):
            server.database().things.delete_one({"_id": n})
        server.process.send_signal(signal.SIGSTOP)
        shutil.copytree(path.parent, self.folder / "copy", copy_function=shutil.copy)
        server.process.terminate()
        server.process.send_signal(signal.SIGCONT)
        server.process.wait(30)
        self.assertEqual((os.listdir(path.parent), path.read_text()), (["things.jsonl"], '{"_id": 3}\n'))
        self.assertEqual(self.results("find", "copy"), [{"_id": 3}])

    def test_writes_with_no_reply_keep_their_order_and_outlive_the_client(self):
        server = self.serve("--write")
        db = server.database(maxPoolSize=1)
        unacknowledged = db.get_collection("log", write_concern=WriteConcern(w=0))
        for number in (1, 2, 1):
            unacknowledged.insert_one({"_id": number})
        self.assertEqual(list(db.log.find()), [{"_id": 1}, {"_id": 2}])
        self.assertIn("an unacknowledged write failed", server.stderr())
        wire = server.wire()
        for number in range(3, 9):
            wire.post({"insert": "log", "documents": [{"_id": number}]}, flags=2)
        wire.close()
        self.soon(lambda: db.log.estimated_document_count() == 8)

    def test_functors_by_name(self):
        shutil.copy(ROOT / "samples/marks.json", self.folder)
        db = self.serve("--db", ".", "--db-name", "school", "--load", ROOT / "samples/jobs/word_length.cpp").database()
        best = db.command("mapReduce", "marks", map={"$functor": "emit(sec, marks)"}, reduce={"$functor": "max"},
                          out={"inline": 1})["results"]
        self.assertEqual(best, self.results("run", "marks", "--map", "emit(sec, marks)", "--reduce", "max"))
        mean = db.command("mapReduce", "marks", map={"$functor": "emit(0, {letters: 3, words: 2})"},
                          reduce={"$functor": "totals"}, finalize={"$functor": "mean"}, out={"inline": 1})["results"]
        self.assertEqual(mean, [{"_id": 0, "value": 1.5}])

    def test_each_folder_of_a_root_is_a_database(self):
        self.write("dump/shop/orders.bson", bson.encode({"_id": 1}))
        self.write("dump/blog/posts.jsonl", [{"_id": 2}])
        client = self.serve("--root", "dump").client()
        self.assertEqual(client.list_database_names(), ["blog", "shop"])
        self.assertEqual([client.shop.orders.find_one(), client.blog.posts.find_one()], [{"_id": 1}, {"_id": 2}])

    def test_bad_data_names_its_line(self):
        self.write("db/bad.jsonl", b'{"a": 1}\n{"a": "\xff"}\n')
        self.fails(None, self.serve().database().bad.count_documents, {"a": 1}, says="bad.jsonl:2")

    def test_the_examples_of_the_docs(self):
        """Each `python` block runs against the `sh` block before it, and prints the `text` block after it."""
        shutil.copytree(ROOT / "samples", self.folder / "samples")
        blocks = BLOCK.findall((ROOT / "docs/serve.md").read_text())
        self.assertIn("python", dict(blocks))
        for at, (language, block) in enumerate(blocks):
            if language == "sh":
                server = self.serve(*re.match(r"mapfold serve (.*)", block)[1].split())
            elif language == "python":
                printed = subprocess.check_output([sys.executable, "-c", block], text=True,
                                                  env=ENV | {"MONGODB_URI": server.uri})
                self.assertEqual(printed, blocks[at + 1][1])

    def test_the_examples_of_the_help(self):
        shutil.copytree(ROOT / "samples", self.folder / "samples")
        examples = self.output("serve", "--help").split("\nExample")[1].splitlines()[1:]
        self.assertTrue(examples)
        for example in examples:
            self.assertIn("marks", self.serve(*example.split()[2:]).database().list_collection_names())
