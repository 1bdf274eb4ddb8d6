"""Current drivers, shells and tools against `mapfold serve`, and many clients at once. `./dev test-clients` runs it.

It finds node, mongosh, mongo, mongoexport and mongoimport on the path, and npm's mongodb through NODE_PATH.
"""
import json
import os
import random
import subprocess
import time
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from harness import json_lines
from pymongo.server_api import ServerApi
from served import ServerTest

MAP = "function () { emit(this.k, this.n); }"
REDUCE = "function (key, values) { return Array.sum(values); }"
GROUP = [{"$group": {"_id": "$k", "value": {"$sum": "$n"}}}, {"$sort": {"_id": 1}}]
THINGS = [{"_id": n, "k": "ab"[n % 2], "n": n} for n in range(300)]
SUMS = [{"_id": "a", "value": 22350}, {"_id": "b", "value": 22500}]
# What each script prints: a stored job, an inline one, a pipeline, a count, and a result of several batches.
ANSWERS = [SUMS, SUMS, SUMS, 150, 300]
INLINE = f"{{mapReduce: 'things', map: {json.dumps(MAP)}, reduce: {json.dumps(REDUCE)}, out: {{inline: 1}}}}"

SHELL_SCRIPT = f"""
db.things.insertMany({json.dumps(THINGS)});
db.things.mapReduce({MAP}, {REDUCE}, {{out: 'sums'}});
print(JSON.stringify([db.sums.find().toArray(), db.runCommand({INLINE}).results,
  db.things.aggregate({json.dumps(GROUP)}).toArray(), db.things.countDocuments({{k: 'a'}}),
  db.things.find().itcount()]));
"""

NODE_SCRIPT = f"""
const {{MongoClient, Code}} = require('mongodb');
(async () => {{
  const client = await MongoClient.connect(process.argv[1]);
  const db = client.db(), things = db.collection('things');
  await things.insertMany({json.dumps(THINGS)});
  await db.command({{mapReduce: 'things', map: new Code({MAP}), reduce: new Code({REDUCE}), out: 'sums'}});
  console.log(JSON.stringify([await db.collection('sums').find().toArray(), (await db.command({INLINE})).results,
    await things.aggregate({json.dumps(GROUP)}).toArray(), await things.countDocuments({{k: 'a'}}),
    (await things.find().batchSize(7).toArray()).length]));
  await client.close();
}})();
"""


class Clients(ServerTest):  # type: ignore[misc]
    def servers(self) -> Iterator[Any]:
        for name, way_in in ("socket", ()), ("port", ("--port", 0)):
            (self.folder / name).mkdir()
            yield self.serve("--db", name, "--write", *way_in)

    def printed(self, *command: str, stdin: str = "") -> str:
        # With these, mongosh calls nobody but the server.
        self.write(".mongodb/mongosh/config",
                   json.dumps({"enableTelemetry": False, "updateURL": "", "snippetIndexSourceURLs": ""}))
        env = os.environ | {"HOME": str(self.folder), "MONGOSH_FORCE_DISABLE_TELEMETRY_FOR_TESTING": "1"}
        done = subprocess.run(command, env=env, input=stdin, capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def check_script(self, *command: str) -> None:
        self.assertEqual(json.loads(self.printed(*command).splitlines()[-1]), ANSWERS)

    def test_pymongo(self) -> None:
        for server in self.servers():
            db = server.database(server_api=ServerApi("1"), compressors="zlib", timeoutMS=60_000)
            with db.client.start_session() as session:
                db.things.insert_many(THINGS, session=session)
                with session.start_transaction():
                    self.fails(None, db.things.insert_one, {}, session=session, says="transactions")
                    session.abort_transaction()
            db.command("mapReduce", "things", map=MAP, reduce=REDUCE, out="sums")
            inline = db.command("mapReduce", "things", map=MAP, reduce=REDUCE, out={"inline": 1})["results"]
            self.assertEqual([list(db.sums.find()), inline, list(db.things.aggregate(GROUP)),
                              db.things.count_documents({"k": "a"}), len(list(db.things.find()))], ANSWERS)

    def test_node(self) -> None:
        for server in self.servers():
            self.check_script("node", "-e", NODE_SCRIPT, server.uri)

    def test_shells(self) -> None:
        for server in self.servers():
            for shell in "mongosh", "mongo":
                with self.subTest(shell=shell, uri=server.uri):
                    server.database().things.drop()
                    self.check_script(shell, server.uri, "--quiet", "--eval", SHELL_SCRIPT)
                    typed = self.printed(shell, server.uri, "--quiet", stdin="show collections\nshow dbs\n")
                    self.assertRegex(typed, r"(?s)sums\s+things.*(socket|port) +\d")
                    self.assertNotIn("Error", typed)

    def test_tools(self) -> None:
        for server in self.servers():
            where = ("--uri", server.uri, "--collection", "things")
            self.printed("mongoimport", *where, "--drop", "--maintainInsertionOrder",
                         stdin="\n".join(map(json.dumps, THINGS)))
            self.assertEqual(json_lines(self.printed("mongoexport", *where)), THINGS)
            self.assertEqual(json_lines(self.printed("mongoexport", *where, "--query", '{"n": 7}')), [THINGS[7]])


class Load(ServerTest):  # type: ignore[misc]
    def test_32_clients_get_right_answers_within_the_memory_limit(self) -> None:
        count, keys, megabytes = 200_000, 20_000, 256
        documents = [{"_id": n, "k": n % keys, "n": n, "text": f"{n:010}" * 20} for n in range(count)]
        self.write("db/things.jsonl", documents)
        sums = [{"_id": key, "value": sum(range(key, count, keys))} for key in range(keys)]
        server = self.serve("--write", "--port", 0, "--memory", f"{megabytes}M", "--threads", 2)
        deadline = time.monotonic() + float(os.environ.get("MAPFOLD_LOAD_SECONDS", 60))

        def work(client: int) -> int:
            chance, db, written, done = random.Random(client), server.database(), 0, 0
            while time.monotonic() < deadline:
                start, done = chance.randrange(count - 20_000), done + 1
                match chance.randrange(6):
                    case 0:
                        reply = db.command("mapReduce", "things", map=MAP, reduce=REDUCE, out={"inline": 1})
                        self.assertTrue(reply["results"] == sums)
                    case 1:
                        db.command("mapReduce", "things", map={"$functor": "emit(k, n)"}, reduce={"$functor": "sum"},
                                   out=f"sums{client}")
                        self.assertTrue(list(db[f"sums{client}"].find()) == sums)
                    case 2:
                        self.assertTrue(list(db.things.aggregate(GROUP)) == sums)
                    case 3:
                        found = db.things.find({"n": {"$gte": start, "$lt": start + 20_000}})
                        self.assertTrue(list(found) == documents[start:start + 20_000])
                    case 4:
                        # The cursor is left open, with most of its result unread.
                        reply = db.command("find", "things", sort={"text": -1}, batchSize=2)
                        self.assertEqual(reply["cursor"]["firstBatch"], documents[:-3:-1])
                    case _:
                        db.log.insert_many([{"client": client, "text": "x" * 1000} for _ in range(1000)])
                        written += 1000
                        self.assertEqual(db.log.count_documents({"client": client}), written)
            return done

        with ThreadPoolExecutor(32) as clients:
            done = list(clients.map(work, range(32)))
        peak = server.status("VmHWM") / 1024
        print(f"\n{sum(done)} jobs, at least {min(done)} for each client; a peak of {peak:.0f} MiB of {megabytes}")
        self.assertLess(peak, megabytes)


if __name__ == "__main__":
    unittest.main()
