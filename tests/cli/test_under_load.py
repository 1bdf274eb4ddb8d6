"""Inputs and stores that change, stall, fail or are very large."""
import bz2
import gzip
import json
import lzma
import os
import signal
import subprocess
import time
import zlib

from harness import ENV, MAPFOLD, CommandTest

COUNT = ["--map", "emit(k)", "--reduce", "count"]
NO_FOLDER_SYNC = """
#include <errno.h>
#include <sys/stat.h>
extern "C" int fsync(int descriptor) {
  struct stat status;
  fstat(descriptor, &status);
  errno = EINVAL;
  return S_ISDIR(status.st_mode) ? -1 : 0;
}
"""


class UnderLoad(CommandTest):
    def start(self, *args):
        job = subprocess.Popen([MAPFOLD, *args], cwd=self.folder, env=ENV,
                               stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(job.communicate)
        self.addCleanup(job.kill)
        return job

    def test_a_file_may_grow_but_not_be_written_again(self):
        old, new = b'{"k":1}\n' * 400000, b'{"k":2}\n' * 400000
        for mode, content in [("ab", new), ("wb", new), ("wb", new + new), ("wb", new[:800000])]:
            path = self.write("in.jsonl", old)
            job = self.start("find", "in.jsonl", "--threads", "2", "--memory", "32M")
            first = os.read(job.stdout.fileno(), 8)  # it now waits for us to read on
            with open(path, mode) as file:
                file.write(content)
            output, errors = job.communicate()
            if mode == "ab":
                self.assertTrue((job.returncode, first + output) == (0, old))
            else:
                self.assertEqual(job.returncode, 1)
                self.assertIn(b"while it was read", errors)
                self.assertNotIn(b"2", output)

    def test_a_folder_that_cannot_be_synced_is_no_failure(self):
        subprocess.run(["c++", "-shared", "-fPIC", "-o", "shim.so", self.write("shim.cpp", NO_FOLDER_SYNC)],
                       cwd=self.folder, check=True)
        env = {"LD_PRELOAD": str(self.folder / "shim.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}
        self.write("in.jsonl", [{"k": 1}])
        self.output("run", "in", *COUNT, "--out", "res", env=env)
        self.assertEqual(self.pairs("find", "res"), [(1, 1)])
        self.output("stream", "in", "--mapper", "cat", "--output", "parts", env=env)
        self.assertTrue((self.folder / "parts/_SUCCESS").exists())

    def test_a_collection_keeps_its_compression(self):
        self.write("in.jsonl", [{"k": 1}])
        for name, codec in [("a.json", gzip), ("b.jsonl.bz2", bz2), ("c.jsonl.xz", lzma), ("d.jsonl.deflate", zlib)]:
            path = self.write(name, codec.compress(b'{"_id":0,"value":5}\n'))
            self.output("run", "in", *COUNT, "--out", name[0], "--out-mode", "merge")
            self.assertEqual(codec.decompress(path.read_bytes()), b'{"_id":0,"value":5}\n{"_id":1,"value":1}\n')

    def test_a_merge_keeps_a_symbol(self):
        path = self.write("res.jsonl", '{"_id":0,"value":{"$symbol":"s"}}\n')
        self.output("run", *COUNT, "--out", "res", "--out-mode", "merge", stdin='{"k":1}')
        self.assertEqual(path.read_text(), '{"_id":0,"value":{"$symbol":"s"}}\n{"_id":1,"value":1}\n')

    def test_what_could_not_be_read_back_is_not_stored(self):
        self.write("in.csv", "$oid\n42\n")
        self.refuses("run", "in.csv", "--map", "emit(0, this)", "--reduce", "first", "--out", "res", says="read back")

    def test_long_runs_of_bad_lines_are_skipped_in_little_memory(self):
        for bad, count in [('{"id":5,"msg":\n', 100000), ("2024-01-01 12:00:00 INFO the server started\n", 500000)]:
            self.write("in.jsonl", '{"k":1}\n' + bad * count + '{"k":1,"a":{"b":{}}}\n{"k":1}\n')
            response = json.loads(self.output("run", "in", *COUNT, "--skip-bad", "--full-response", "--memory", "32M"))
            self.assertEqual((response["counts"]["input"], response["counts"]["skipped"]), (3, count))

    def test_ctrl_c_does_not_wait_for_a_stalled_pipe(self):
        os.mkfifo(self.folder / "fifo")
        self.write("in.jsonl", '{"k":1}\n' * 100000)
        for args in [["find", "in"], ["find", "in", "--format", "csv"], ["find", "./fifo"], ["command", "fifo"]]:
            job = self.start(*args)
            time.sleep(0.3)
            job.send_signal(signal.SIGINT)
            self.assertEqual(job.wait(4), -signal.SIGINT)  # the last resort takes five seconds

    def test_hadoop_spellings(self):
        self.write("in/part-00000.deflate", zlib.compress(b"a\nb\n"))
        self.write("s/m.sh", "cat\n")
        self.write("s/r.sh", "#!/bin/sh\nwc -l\n")
        job = ["stream", "-input", f"file://{self.folder}/in", "-mapper", "sh s/m.sh", "-reducer", "./s/r.sh"]
        self.assertEqual(self.output(*job, "-file", "s/m.sh", "s/r.sh").strip(), "2")
        self.write("in/part-00001.snappy", b"\0\0\0\4")
        self.refuses(*job, "-file", "s/m.sh", "s/r.sh", says=["part-00001.snappy", "hadoop fs -text"])
        self.refuses("stream", "-input", "hdfs:///in", "-mapper", "cat", says="not on this machine", status=2)
