"""A cursor over a large file makes its results when they are asked for."""
from pathlib import Path

from served import ServerTest

COUNT = 6000
DOCUMENTS = [{"_id": i, "pad": "x" * 1000} for i in range(COUNT)]


class Cursors(ServerTest):
    def setUp(self):
        super().setUp()
        self.write("db/large.jsonl", DOCUMENTS)

    def test_abandoned_cursors_hold_little(self):
        server = self.serve("--memory", "16M", "--threads", "1")
        wire = server.wire()
        for command in [{"find": "large"}, {"aggregate": "large", "pipeline": [{"$set": {"n": 1}}], "cursor": {}}] * 2:
            self.assertEqual(len(wire.command(command)["cursor"]["firstBatch"]), 101)
        files = [file for file in Path(f"/proc/{server.process.pid}/fd").iterdir() if "deleted" in str(file.readlink())]
        self.assertLess(sum(file.stat().st_size for file in files), COUNT * 1000)

    def test_a_cursor_shows_the_documents_as_they_were(self):
        db = self.serve("--write").database()
        cursors = [db.large.find(), db.large.aggregate([{"$match": {"_id": {"$gte": 0}}}])]
        firsts = [[next(cursor)] for cursor in cursors]
        db.large.insert_one({"_id": "new"})
        self.assertEqual(firsts[0] + list(cursors[0]), DOCUMENTS)
        db.large.delete_many({"_id": {"$gt": 4000}})
        db.large.drop()
        self.assertEqual(firsts[1] + list(cursors[1]), DOCUMENTS)

    def test_a_late_fault_fails_the_batch_that_meets_it(self):
        stage = {"$set": {"n": {"$divide": [1, {"$subtract": ["$_id", 5900]}]}}}
        cursor = self.serve().database().large.aggregate([stage])
        self.assertEqual(next(cursor)["_id"], 0)
        self.fails(None, list, cursor, says="large.jsonl:5901")
