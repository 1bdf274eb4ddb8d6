"""Who gets in, what they reach, the limits, and how the server ends."""
import contextlib
import os
import resource
import signal
import socket
import stat
import struct
import threading
from pathlib import Path

import bson

from served import OP_QUERY, ServerTest

SUM = {"map": "function () { emit(0, this.n); }", "reduce": "function (key, values) { return Array.sum(values); }"}
ENDLESS = {"mapReduce": "things", **SUM, "map": "function () { print('started'); for (;;) {} }", "out": {"inline": 1}}


class WithThings(ServerTest):
    def setUp(self):
        super().setUp()
        self.write("db/things.jsonl", [{"n": 1}])

    def files(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}


class Access(WithThings):
    def test_the_socket_is_private(self):
        path = self.serve(umask=0).socket_path
        self.assertEqual([stat.S_IMODE(each.stat().st_mode) for each in (path.parent, path)], [0o700, 0o600])

    def test_a_port_needs_the_password(self):
        server = self.serve("--port", 0)
        self.assertRegex(server.uri, r"^mongodb://mapfold:[0-9a-f]{32}@127\.0\.0\.1:\d+/db$")
        self.assertEqual(server.database().things.find_one(), {"n": 1})
        password = server.parts.password
        self.fails(13, server.client(server.uri.replace(f"mapfold:{password}@", "")).db.things.find_one)
        self.fails(18, server.client(server.uri.replace(password, "0" * 32)).db.things.find_one)
        self.fails(18, server.client(server.uri.replace("mapfold:", "root:")).db.things.find_one)
        self.fails(334, server.client(authMechanism="SCRAM-SHA-1").db.things.find_one)
        self.assertEqual(server.wire().command({"listDatabases": 1}, "admin")["code"], 13)
        self.assertNotIn(password, server.stderr())
        self.assertNotEqual(self.serve("--port", 0).parts.password, password)

    def test_a_port_is_on_the_loopback_address_alone(self):
        server = self.serve("--port", 0)
        own = {os.readlink(link) for link in Path(f"/proc/{server.process.pid}/fd").iterdir()}
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        self.assertEqual([row[1] for row in rows if f"socket:[{row[9]}]" in own], [f"0100007F:{server.parts.port:04X}"])
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["db"])

    def test_nothing_changes_without_write(self):
        db = self.serve().database()
        before = self.files()
        for command in [{"insert": "things", "documents": [{}]}, {"drop": "things"}, {"create": "new"},
                        {"dropDatabase": 1}, {"mapReduce": "things", **SUM, "out": "new"},
                        {"aggregate": "things", "pipeline": [{"$out": "new"}], "cursor": {}},
                        {"aggregate": "things", "pipeline": [{"$merge": "new"}], "cursor": {}}]:
            with self.subTest(command=command):
                self.fails(None, db.command, command, says="--write")
        self.assertEqual(self.files(), before)

    def test_a_journal_is_read_but_not_applied_without_write(self):
        self.write("db/other.jsonl", [{"_id": 1}])
        self.write("db/.things.jsonl.journal", [{"insert": {"_id": "late"}}])
        db = self.serve().database()
        before = self.files()
        late = {"_id": "late"}
        self.assertEqual([list(db.things.find())[-1], db.things.find_one(late)], [late, late])
        self.assertIn(late, db.other.aggregate([{"$unionWith": "things"}]))
        self.assertEqual(db.other.find_one({"_id": 1}), {"_id": 1})
        self.assertEqual(self.files(), before)

    def test_nothing_outside_the_folder_is_reached(self):
        outside = self.write("secret.jsonl", [{"n": 4242}]).with_suffix("")
        self.write("map.js", "function () { emit(4242, 1); }")
        for where in ("--db", "db"), ("--root", "db"):
            wire = self.serve(*where, "--write").wire()
            before = self.files()
            commands = [("db", {"mapReduce": "things", **SUM, "map": function, "out": {"inline": 1}})
                        for function in ("@map.js", {"$functor": "@map.js"})]
            for db in ("..", "../db", str(self.folder), ".", ""):
                commands += [(db, {"find": "secret"}), (db, {"insert": "new", "documents": [{}]}),
                             ("db", {"mapReduce": "things", **SUM, "out": {"replace": "new", "db": db or "/"}})]
            for name in ("../secret", "../../secret", "../secret.jsonl", str(outside), f"{outside}.jsonl"):
                lookup = {"$lookup": {"from": name, "localField": "a", "foreignField": "a", "as": "found"}}
                commands += [("db", command) for command in [
                    {"find": name}, {"drop": name}, {"insert": name, "documents": [{}]},
                    {"mapReduce": name, **SUM, "out": {"inline": 1}}, {"mapReduce": "things", **SUM, "out": name},
                    {"aggregate": "things", "pipeline": [lookup], "cursor": {}},
                    {"aggregate": "things", "pipeline": [{"$out": name}], "cursor": {}}]]
            for db, command in commands:
                with self.subTest(where=where, db=db, command=command):
                    reply = wire.command(command, db)
                    self.assertEqual(reply["ok"], 0, reply)
                    self.assertNotIn("4242", reply["errmsg"])
            self.assertEqual(self.files(), before)

    def test_names_that_are_files_elsewhere_are_only_collections(self):
        self.write("secret.jsonl", [{"n": 4242}])
        with self.write("typed", [{"n": 4242}]).open() as typed:
            wire = self.serve(stdin=typed).wire()
        for name in ("secret.jsonl", "secret", "-", ".."):
            self.assertNotIn("4242", str(wire.command({"find": name})))

    def test_wrong_calls(self):
        self.refuses("serve", says="--db", status=2)
        self.refuses("serve", "--db", "nowhere", says="nowhere", status=2)
        self.refuses("serve", "--db", "db", "--port", 65536, says="--port", status=2)
        self.refuses("serve", "--db", "db", env={"TMPDIR": "/" + "long" * 30}, says="TMPDIR=/tmp", status=2)
        self.write("my.data/things.jsonl", [{"n": 1}])
        self.refuses("serve", "--db", "my.data", says="--db-name", status=2)
        self.assertEqual(self.serve("--db", "my.data", "--db-name", "données").database().things.find_one(), {"n": 1})
        with socket.create_server(("127.0.0.1", 0)) as taken:
            self.refuses("serve", "--db", "db", "--port", taken.getsockname()[1], says=["in use", "--port 0"])


class Limits(WithThings):
    def test_the_handshake_in_its_forms(self):
        wire = self.serve("--port", 0).wire()
        for name in ("isMaster", "ismaster", "ISMASTER"):
            wire.send(b"admin.$cmd\0" + struct.pack("<ii", 0, -1) + bson.encode({name: 1}), opcode=OP_QUERY)
            self.assertIs(wire.receive()["ismaster"], True)
            self.assertIs(wire.command({name: 1.0}, "admin")["ismaster"], True)
        self.assertIs(wire.command({"hello": 1, "apiVersion": "1"}, "admin")["isWritablePrimary"], True)

    def test_a_large_message_is_refused_before_it_is_sent(self):
        for options, length, says in [((), 18 << 20, "17 MiB"), (("--port", 0), 17 << 10, "requires authentication")]:
            wire = self.serve(*options).wire()
            wire.send(b"", length=length)
            self.assertIn(says, wire.receive()["errmsg"])
            self.assertIsNone(wire.receive())

    def test_a_client_that_is_still_writing_hears_why(self):
        server = self.serve("--port", 0, "--write")
        things = server.client(f"mongodb://127.0.0.1:{server.parts.port}").db.things
        self.fails(13, things.insert_one, {"text": "x" * (8 << 20)})

    def test_deep_nesting_is_refused_and_the_connection_goes_on(self):
        nested = bson.encode({})
        for _ in range(5000):
            nested = struct.pack("<i", len(nested) + 8) + b"\3a\0" + nested + b"\0"
        wire = self.serve().wire()
        wire.send(b"\0" + nested)
        self.assertIn("limit of 500", wire.receive()["errmsg"])
        self.assertEqual(wire.command({"ping": 1}), {"ok": 1})

    def test_a_damaged_message_ends_only_its_connection(self):
        server = self.serve()
        wire = server.wire()
        wire.send(b"\5rubbish")
        self.assertEqual(wire.receive()["code"], 17)
        self.assertIsNone(wire.receive())
        self.assertEqual(server.database().things.find_one(), {"n": 1})

    def test_connections_past_the_limit_are_closed(self):
        server = self.serve()
        wires = [server.wire() for _ in range(501)]
        self.assertIsNone(wires[500].receive())
        self.assertIn("limit of 500", server.stderr())
        wires[0].close()
        self.assertEqual(wires[499].command({"ping": 1}), {"ok": 1})
        self.assertEqual(server.wire().command({"ping": 1}), {"ok": 1})

    def test_strangers_make_room_for_those_with_the_password(self):
        server = self.serve("--port", 0)
        wires = [server.wire() for _ in range(500)]
        self.assertEqual(server.database().things.find_one(), {"n": 1})
        self.assertIsNone(wires[0].receive())

    def test_running_out_of_descriptors_passes(self):
        server = self.serve(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
        wires = [server.wire() for _ in range(40)]
        self.soon(lambda: "ulimit -n" in server.stderr())
        for wire in wires[:-1]:
            wire.close()
        self.assertEqual(wires[-1].command({"ping": 1}), {"ok": 1})

    def test_stalled_clients_hold_up_nobody(self):
        self.write("db/large.jsonl", [{"text": "x" * (3 << 20)}])
        server = self.serve("--threads", 1, "--memory", "64M")
        readers = [server.wire() for _ in range(3)]
        for wire in readers:
            wire.post({"find": "large"})
            server.wire().send(b"\0", length=16 << 20)
        self.assertEqual(server.database().things.find_one(), {"n": 1})
        for wire in readers:
            self.assertEqual(wire.receive()["cursor"]["firstBatch"], [{"text": "x" * (3 << 20)}])


class Endings(WithThings):
    def start_endless_job(self, server):
        wire = server.wire()
        wire.post(ENDLESS)
        self.soon(lambda: "started" in server.stderr())
        return wire

    def test_a_client_that_leaves_cancels_its_job(self):
        server = self.serve("--threads", 1)
        wire = self.start_endless_job(server)
        waiting = server.wire()
        waiting.post({"count": "things"})
        self.assertEqual(server.wire().command({"ping": 1}), {"ok": 1})
        wire.close()
        self.assertEqual(waiting.receive()["n"], 1)

    def test_a_long_job_leaves_room_for_others(self):
        server = self.serve("--threads", 2, "--memory", "256M")
        self.start_endless_job(server)
        self.assertEqual(server.database().things.find_one(), {"n": 1})

    def test_a_time_limit_ends_a_job(self):
        self.fails(50, self.serve().database().command, ENDLESS | {"maxTimeMS": 50})

    def test_ctrl_c_cancels_jobs_and_removes_the_socket(self):
        before = self.files()
        server = self.serve("--write", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        wire = server.wire()
        wire.post(ENDLESS | {"out": "result"})
        self.soon(lambda: "started" in server.stderr())
        server.process.send_signal(signal.SIGINT)
        self.assertEqual(server.process.wait(4), -signal.SIGINT)  # after five seconds, the signal would end it anyway
        self.assertIsNone(wire.receive())
        self.assertEqual(self.files(), before)

    def test_a_kill_loses_no_acknowledged_write(self):
        acknowledged = []

        def write(wire, writer):
            with contextlib.suppress(ConnectionError):
                for name in (f"{writer}/{number}" for number in range(10**6)):
                    reply = wire.command({"insert": "log", "documents": [{"_id": name, "pad": "x" * 5000}]})
                    if reply != {"n": 1, "ok": 1}:
                        return
                    acknowledged.append(name)

        for turn in range(int(os.environ.get("MAPFOLD_KILLS", 2))):
            server = self.serve("--write")
            wanted = len(acknowledged) + 20 + turn
            writers = [threading.Thread(target=write, args=(server.wire(), f"{turn}/{n}")) for n in range(4)]
            for writer in writers:
                writer.start()
            self.soon(lambda: len(acknowledged) >= wanted)
            server.process.kill()
            server.process.wait()
            for writer in writers:
                writer.join()
        stored = [document["_id"] for document in self.serve().database().log.find()]
        self.assertEqual(len(stored), len(set(stored)))
        self.assertLessEqual(set(acknowledged), set(stored))
