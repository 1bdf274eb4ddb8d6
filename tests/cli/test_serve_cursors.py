"""A cursor over a large file makes its results when they are asked for."""
from pathlib import Path

from served import ServerTest

COUNT = 6000
DOCUMENTS = [{"_id": i, "pad": "x" * 1000} for i in range(COUNT)]


def temporary_bytes(server):
    files = [file for file in Path(f"/proc/{server.process.pid}/fd").iterdir() if "deleted" in str(file.readlink())]
    return sum(file.stat().st_blocks * 512 for file in files)


class Cursors(ServerTest):
    def setUp(self):
        super().setUp()
        self.write("db/large.jsonl", DOCUMENTS)

    def test_abandoned_cursors_hold_little(self):
        server = self.serve("--memory", "16M", "--threads", "1")
        wire = server.wire()
        for command in [{"find": "large"}, {"aggregate": "large", "pipeline": [{"$set": {"n": 1}}], "cursor": {}}] * 2:
            self.assertEqual(len(wire.command(command)["cursor"]["firstBatch"]), 101)
        self.assertLess(temporary_bytes(server), COUNT * 1000)

    def test_abandoned_cursors_drop_sorted_results_and_make_them_again(self):
        server = self.serve("--memory", "16M", "--threads", "1", "--write")
        db = server.database()
        group = [{"$group": {"_id": "$_id", "pad": {"$first": "$pad"}}}, {"$sort": {"_id": -1}}]
        cursors = []
        for _ in range(3):
            for cursor in db.large.find().sort("_id", -1), db.large.aggregate(group):
                cursors.append((next(cursor), cursor))
        self.assertLess(temporary_bytes(server), 17 << 20)
        db.large.drop()
        for first, cursor in cursors[:2] + cursors[-1:]:
            self.assertEqual([first, *cursor], DOCUMENTS[::-1])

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
