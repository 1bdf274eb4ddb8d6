"""Each part that shares work between threads, on a few chunks. CI also runs these under ThreadSanitizer."""
import gzip
import json
import random
from concurrent.futures import ThreadPoolExecutor

from served import ServerTest

SUM = ["--map", "emit(key, n)", "--reduce", "sum"]
JOBS = [
    ["run", "in.jsonl", *SUM],
    ["run", "in.jsonl", "--map", "emit(key, this)", "--reduce", "last", "--top", "5", "--by", "n"],
    ["run", "in.jsonl", "--map", "emit(few)", "--reduce", "{a: count_distinct(key), b: median(n), c: push(n)}"],
    ["run", "in.jsonl", "--map", "function() { emit(this.few, this.n); }", "--reduce", "(key, all) => Array.sum(all)"],
    ["run", "in.csv", "--map", "emit(late)", "--reduce", "count"],
    ["run", "parts", *SUM, "--cache", "cache"],
    ["find", "in.jsonl", "--sort", "{key: 1}", "--format", "csv"],
    ["find", "in.jsonl", "--per", "few", "--sort", "n", "--select", "{n, total: running(sum(n))}"],
    ["join", "in.jsonl", "in.csv", "--on", "n", "--select", "{_id, right.late}"],
    ["join", "in.jsonl", "in.csv", "--on", "n", "--then", "--map", "emit(left.few)", "--reduce", "count"],
]


class Threads(ServerTest):
    def test_threads_change_no_result(self):
        chance = random.Random(1)
        rows = [{"n": n, "few": n % 7, "key": f"k{chance.randrange(9000):0100}"} for n in range(5000)]
        self.write("in.jsonl", rows)
        self.write("in.csv", "n,late,pad\n" + "".join(f"{n},{n % 3},{'p' * 90}\n" for n in range(5000)) + "5000,x,p\n")
        for part in range(4):
            lines = "".join(json.dumps(row) + "\n" for row in rows[part::4])
            self.write(f"parts/{part}.jsonl.gz", gzip.compress(lines.encode()))
        for job in JOBS:
            with self.subTest(job):
                shared = self.output(*job, "--threads", "4")
                self.assertTrue(shared and shared == self.output(*job, "--threads", "1"))

    def test_clients_write_and_read_at_one_time(self):
        server = self.serve("--write")
        items = server.database().items
        items.insert_one({"_id": "total", "n": 0})

        def work(client):
            for turn in range(8):
                items.insert_one({"_id": f"{client}/{turn}", "n": 1})
                items.update_one({"_id": "total"}, {"$inc": {"n": 1}})
                self.assertGreater(len(list(items.find().sort("_id").batch_size(5))), turn)
                list(items.aggregate([{"$group": {"_id": "$n"}}, {"$out": f"copy{client % 2}"}]))

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
        self.assertEqual(list(items.aggregate([{"$group": {"_id": 0, "n": {"$sum": "$n"}}}])), [{"_id": 0, "n": 64}])
        self.assertIsNone(server.process.poll(), server.stderr())
