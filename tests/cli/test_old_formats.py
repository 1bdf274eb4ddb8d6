"""What earlier versions stored opens whole. Never change these bytes to make a test pass.

Version 0.2.0 wrote the files of stored/. Version 0.1.0 wrote the same bytes, but had no bzip2, xz or lz4.
"""
import os
import struct
import subprocess
import zlib

from harness import ROOT, CommandTest

STORED = sorted((ROOT / "tests/cli/stored").iterdir())
NUMBERS = ('{"_id":1,"value":{"long":5,"big":18446744073709551617,"whole":2.0,"nan":{"$numberDouble":"NaN"},'
           '"decimal":{"$numberDecimal":"1.50"}}}\n')
TIMES = ('{"_id":"é\\n","value":[{"$date":"2024-01-31T12:00:00.250Z"},{"$date":{"$numberLong":"-1"}},'
         '{"$timestamp":{"t":1,"i":2}},null,true]}\n')
OTHERS = ('{"_id":{"$oid":"55f14312c7447c3da7051b26"},"value":[{"$binary":{"base64":"AQI=","subType":"00"}},'
          '{"$regularExpression":{"pattern":"a","options":"i"}},{"$code":"f()"},{"$minKey":1}]}\n')

# As version 0.2.0 left them.
OLD_FILE = '{"_id":1,"n":1}\n{"_id": 2, "n": 0, "x": 0.12345678901234567890123}\n{"_id": 3}\n'
OLD_TIME = 1798876218336790949
OLD_JOURNAL = """\
{"file":{"size":78,"modified":1798876218336790949}}
{"replace":{"_id":2,"n":{"$numberLong":"1"},"x":0.12345678901234568}}
{"remove":{"_id":3}}
{"insert":{"_id":4}}
{"insert":{"_id":3,"again":true}}
"""


class OldFormats(CommandTest):
    def test_each_form_of_a_collection_is_read_and_added_to(self):
        self.assertEqual(len(STORED), 8)
        for file in STORED:
            with self.subTest(file=file.name):
                name = self.write(file.name, file.read_bytes()).name.split(".")[0]
                self.assertEqual(self.output("find", name), NUMBERS + TIMES + OTHERS)
                self.output("run", "--map", "emit(2)", "--reduce", "count", "--out", name, "--out-mode", "merge",
                            stdin="{}")
                self.assertEqual(self.output("find", name), NUMBERS + '{"_id":2,"value":1}\n' + TIMES + OTHERS)

    def test_an_lz4_collection_that_was_stored_as_zlib_opens_and_becomes_lz4(self):
        path = self.write("c.jsonl.lz4", zlib.compress((NUMBERS + TIMES).encode()))
        self.assertEqual(self.output("find", "c"), NUMBERS + TIMES)
        self.output("run", "--map", "emit(2)", "--reduce", "count", "--out", "c", "--out-mode", "merge", stdin="{}")
        self.assertEqual(subprocess.check_output(["lz4", "-dc", path]).count(b"\n"), 3)

    def test_a_journal_of_0_2_is_applied_to_each_form(self):
        records = '{"remove":{"_id":1}}\n{"insert":{"_id":4}}\n{"replace":{"_id":4,"n":1}}\n{"insert":{"_id":5'
        for file in STORED:
            with self.subTest(file=file.name):
                path = self.write(file.name, file.read_bytes())
                os.utime(path, ns=(OLD_TIME, OLD_TIME))
                header = f'{{"file":{{"size":{path.stat().st_size},"modified":{OLD_TIME}}}}}\n'
                journal = self.write(f".{file.name}.journal", header + records)
                self.assertEqual(self.output("find", file.name), TIMES + OTHERS + '{"_id":4,"n":1}\n')
                self.assertFalse(journal.exists())

    def test_a_journal_of_0_2_knows_its_file_by_time(self):
        path = self.write("db/c.jsonl", OLD_FILE)
        self.write("db/.c.jsonl.journal", OLD_JOURNAL)
        self.refuses("find", "db", says=["changed by another program", "first line"])
        subprocess.run(["tar", "czf", "db.tgz", "db"], check=True, cwd=self.folder)
        self.refuses("find", "db.tgz", says=["db.tgz/db/.c.jsonl.journal", "unpack"])
        os.utime(path, ns=(OLD_TIME, OLD_TIME))
        self.assertEqual([each["_id"] for each in self.results("find", "db")], [1, 2, 4, 3])
        self.assertEqual(path.read_text(), '{"_id":1,"n":1}\n{"_id": 2, "n": {"$numberLong":"1"}, '
                         '"x": 0.12345678901234567890123}\n{"_id":4}\n{"_id":3,"again":true}\n')
        self.assertEqual(os.listdir(self.folder / "db"), ["c.jsonl"])

    def test_an_append_of_0_2_counts_only_if_it_is_whole(self):
        start = b'{"_id":1}\n'
        added = b'{"_id":2}\n{"_id":3,"pad":"' + b"x" * 2009 + b'"}\n'
        self.assertEqual(len(start + added), 2048)
        for size, kept in (1024, [1]), (2048, [1, 2, 3]):
            path = self.write("c.jsonl", (start + added)[:size])
            # The inode, the extent of the append and its series, with no checksum.
            self.write(".c.jsonl.appending", struct.pack("<4Q", path.stat().st_ino, len(start), 2048, 1))
            self.assertEqual([each["_id"] for each in self.results("find", "c")], kept)
            self.output("command", "-", stdin="{insert: 'c', documents: [{_id: 4}]}")
            self.assertEqual([each["_id"] for each in self.results("find", "c")], [*kept, 4])
