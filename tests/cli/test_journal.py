"""Every way to read a collection shows the writes that a killed writer left beside it."""
import json
import os
import shutil
import struct
import subprocess
import time

from harness import ENV, MAPFOLD, CommandTest

FILE = '{"_id": 1}\n{"_id": 2, "n": 1.50}\n{"_id": 3}\n'
RECORDS = '{"remove":{"_id":1}}\n{"replace":"{\\"_id\\": 2,\\n \\"n\\": 2.50}"}\n'
CURRENT = [{"_id": 2, "n": 2.5}, {"_id": 3}]


def checksum(data):
    """CRC-64 as in xz, as a signed number."""
    crc = 2**64 - 1
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xC96C5795D7870F42 if crc & 1 else 0)
    return struct.unpack("<q", struct.pack("<Q", crc ^ 2**64 - 1))[0]


class Journal(CommandTest):
    def leave_journal(self, records=RECORDS):
        self.write("db/c.jsonl", FILE)
        header = {"file": {"size": len(FILE), "modified": 1, "checksum": checksum(FILE.encode())}}
        self.write("db/.c.jsonl.journal", json.dumps(header) + "\n" + records)

    def archives(self):
        subprocess.run("tar czf db.tgz db && zip -qry db.zip db", shell=True, check=True, cwd=self.folder)
        return ["db.tgz", "db.zip"]

    def files(self):
        return sorted(os.listdir(self.folder / "db"))

    def test_a_journal_knows_its_file_by_content(self):
        self.leave_journal()
        self.assertEqual(self.results("find", "db"), CURRENT)
        self.assertEqual((self.folder / "db/c.jsonl").read_text(), '{"_id": 2,\n "n": 2.50}\n{"_id": 3}\n')
        self.leave_journal()
        self.write("db/c.jsonl", FILE.replace("1.50", "7.50"))
        self.refuses("find", "db", says="changed by another program")

    def test_records_that_belong_together_count_only_if_all_are_there(self):
        both = '{"remove":{"_id":1}}\n{"remove":{"_id":2}}\n'
        for kept, left in (len(both), 1), (len(both) - 1, 3), (len(both) // 2, 3):
            self.leave_journal(f'{{"together":{len(both)}}}\n{both[:kept]}')
            self.assertEqual(len(self.results("find", "db")), left)

    def test_a_journal_has_the_access_list_of_its_file(self):
        name, nobody = "system.posix_acl_access", 2**32 - 1
        # The owner and one other user may read and write. The mode then shows their rights as the group's.
        entries = [(1, 6, nobody), (2, 6, 1234), (4, 0, nobody), (16, 6, nobody), (32, 0, nobody)]
        rights = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
        try:
            os.setxattr(self.write("c.json", "[]"), name, rights)
        except OSError:
            self.skipTest("the file system has no access lists")
        self.write("s.js", "db.c.insertOne({}); sleep(60000)")
        journal = self.folder / ".c.json.journal"
        with subprocess.Popen([MAPFOLD, "script", "s.js", "--db", "."], cwd=self.folder, env=ENV) as writer:
            while writer.poll() is None and not (journal.exists() and journal.stat().st_size):
                time.sleep(0.01)
            writer.kill()
        self.assertEqual(os.getxattr(journal, name), rights)

    def test_a_file_that_is_a_collection_only_through_a_link(self):
        self.leave_journal()
        os.rename(self.folder / "db/c.jsonl", self.folder / "db/c.log")
        os.rename(self.folder / "db/.c.jsonl.journal", self.folder / "db/.c.log.journal")
        (self.folder / "linked.jsonl").symlink_to("db/c.log")
        for each in "db/c.log", self.archives()[0] + "/db/c.log", "linked":
            self.assertEqual(self.results("find", each), CURRENT)

    def test_stream_and_tasks(self):
        self.leave_journal('{"remove":{"_id":1}}\n')
        task = ["task", "map", "--map", "emit(0)", "--reduce", "count"]
        split = {"mapreduce_map_input_file": f"file:{self.folder}/db/c.jsonl", "mapreduce_map_input_start": "0"}
        self.refuses(*task, stdin=FILE, env=split, says="mapfold find")
        for inputs in [self.archives()[0]], ["c", "--db", "db"]:
            self.assertEqual(self.results("stream", *inputs, "--mapper", "cat", "--reducers", 0),
                             [{"_id": 2, "n": 1.5}, {"_id": 3}])
        self.output(*task, stdin=FILE, env=split)

    def test_archives(self):
        self.leave_journal()
        (self.folder / "tmp").mkdir()
        for archive in self.archives():
            for inputs in [archive], [f"{archive}/db/c.jsonl"], ["c", "--db", archive]:
                self.assertEqual(self.results("find", *inputs, "--temp-dir", "tmp"), CURRENT)
            reply, = self.results("command", "-", "--db", archive, stdin="{count: 'c', query: {_id: 1}}")
            self.assertEqual(reply["n"], 0)
        self.assertEqual(os.listdir(self.folder / "tmp"), [])

    def test_a_cut_append_in_a_copy(self):
        start = b'{"_id": 1}\n'
        added = b'{"_id": 2}\n{"_id": 3, "pad": "' + b"x" * 2000
        self.write("db/c.jsonl", (start + added)[:1024])
        mark = (0, len(start), 3000, 1, checksum(added[:512 - len(start)]))
        self.write("db/.c.jsonl.appending", struct.pack("<4Qq", *mark))
        for each in *self.archives(), "db":
            self.assertEqual(self.results("find", each), [{"_id": 1}])
        self.assertEqual((self.folder / "db/c.jsonl").read_bytes(), start)
        # Nothing is cut from another file of that size.
        other = b'{"_id": "' + b"y" * 1012 + b'"}\n'
        self.write("db/c.jsonl", other)
        self.write("db/.c.jsonl.appending", struct.pack("<4Qq", *mark))
        self.assertEqual(self.results("find", "db"), [json.loads(other)])

    def test_a_rename_that_is_killed_has_happened_or_not(self):
        def killed(renamed):
            shutil.rmtree(self.folder / "db", ignore_errors=True)
            self.write("db/t.jsonl", [{"_id": "old"}])
            self.write("db/t.json" if renamed else "db/s.json", '[{"_id": "new"}]')
            (self.folder / "db/.t.jsonl.replaced").symlink_to("t.json")

        killed(renamed=False)
        self.assertEqual(self.results("find", "t", "--db", "db"), [{"_id": "old"}])
        self.output("command", "-", "--db", "db", stdin="{renameCollection: 'db.s', to: 'db.t', dropTarget: true}")
        self.assertEqual(self.files(), ["t.json"])
        killed(renamed=True)
        for inputs in ["t", "--db", "db"], ["db"], *([each] for each in self.archives()):
            self.assertEqual(self.results("find", *inputs), [{"_id": "new"}])
        self.output("command", "-", "--db", "db", stdin="{insert: 't', documents: [{}]}")
        self.assertEqual(self.files(), ["t.json"])
        killed(renamed=True)
        self.output("command", "-", "--db", "db", stdin="{drop: 't'}")
        self.assertEqual(self.files(), [])
