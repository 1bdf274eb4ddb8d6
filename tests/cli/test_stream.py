"""mapfold stream. The expected orders and parts are worked out here, from Hadoop's documented rules."""
import gzip
import os
import random
import signal
import struct
import subprocess
import time
from decimal import Decimal
from pathlib import Path

from harness import MAPFOLD, CommandTest

SUM = r"""awk -F'\t' '$1 != k {if (NR > 1) print k "\t" n; k = $1; n = 0} {n += $2} END {if (NR) print k "\t" n}'"""
WORDS = r"""awk '{for (i = 1; i <= NF; i++) print $i "\t1"}'"""


def splits_of(size):
    return "-D", f"mapreduce.input.fileinputformat.split.maxsize={size}"


def java_hash(data, start):
    for byte in data:
        start = (31 * start + (byte - 256 if byte > 127 else byte)) % 2**32
    return start % 2**31


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


class StreamTest(CommandTest):
    def cat(self, text, *args):
        return self.output("stream", "--mapper", "cat", "--reducer", "cat", *args, stdin=text)

    def parts(self, name="out"):
        return [part.read_bytes() for part in sorted((self.folder / name).glob("part-*"))]


class Shuffle(StreamTest):
    def test_any_bytes_sort_as_bytes_and_go_to_hadoops_part(self):
        rng = random.Random(1)
        letters = b"\0\1\2ab\x7f\x80\xff "
        pairs = [(bytes(rng.choices(letters, k=rng.choice([0, 1, 2, 3, 9, 70]))),
                  bytes(rng.choices(letters + b"\t", k=rng.randrange(3)))) for _ in range(20000)]
        self.write("in", b"".join(key + b"\t" + value + b"\n" for key, value in pairs))
        settings = [(1, ()), (3, ("--threads", 1)), (3, ("--threads", 4, "--memory", "256K", *splits_of(40000))),
                    (300, ("--memory", "256K", "--combiner", "cat", *splits_of(100000)))]
        for number, (reducers, options) in enumerate(settings):
            expected = [b""] * reducers
            for key, value in sorted(pairs):
                expected[java_hash(key, 1) % reducers] += key + b"\t" + value + b"\n"
            self.output("stream", "in", "--mapper", "cat", "--reducers", reducers, "--output", number, *options)
            self.assertEqual(self.parts(str(number)), expected)

    def test_the_combiner_shrinks_each_split(self):
        self.write("in", "a b a\n" * 100)
        job = ("stream", "in", "--mapper", WORDS, "--combiner", SUM, *splits_of(300))
        self.assertEqual(self.output(*job), "a\t100\na\t100\nb\t50\nb\t50\n")
        self.assertEqual(self.output(*job, "--reducer", SUM), "a\t200\nb\t100\n")

    def test_parts_are_printed_in_order(self):
        text = "".join(f"{n}\n" for n in range(30000))
        late = 'test "$mapreduce_task_partition" != 0 || sleep 0.2; cat'
        self.assertEqual(self.output("stream", "--mapper", late, "--reducer", "NONE", "--threads", 4, *splits_of(20000),
                                     stdin=text), text)
        self.assertEqual(self.output("stream", "--mapper", "cat", "--reducer", late, "--reducers", 2, stdin="b\na\n"),
                         "a\t\nb\t\n")

    def test_mappers_run_at_the_same_time(self):
        meet = "touch $mapreduce_task_partition; until test -e 0 -a -e 1; do sleep 0.01; done; cat"
        self.assertEqual(self.output("stream", "--mapper", meet, "--threads", 2, *splits_of(1), stdin="a\nb\n"),
                         "a\t\nb\t\n")


class KeyFields(StreamTest):
    DOTTED = ("-D", "stream.map.output.field.separator=.", "-D", "stream.num.map.output.key.fields=2",
              "-D", "mapreduce.map.output.key.field.separator=.")

    def test_the_key_ends_at_the_nth_separator(self):
        for combiner in (), ("--combiner", "cat"):
            self.assertEqual(self.cat("b.1.x.y\na\na.2\n", *self.DOTTED, *combiner), "a\t\na.2\t\nb.1\tx.y\n")

    def test_a_combiner_keeps_a_key_of_several_fields(self):
        self.assertEqual(self.cat("a\t9\tx\na\t10\ty\n", "--combiner", "cat", "-Dstream.num.map.output.key.fields=2",
                                  "-Dmapreduce.partition.keycomparator.options=-k2,2n"), "a\t9\tx\na\t10\ty\n")

    def test_separators_of_the_reducer_and_the_output(self):
        self.assertEqual(self.cat("a\t1::2\n", "-D", "stream.reduce.input.field.separator=::"), "a::1::2\n")
        self.assertEqual(self.cat("a\t1::2\n", "-D", "stream.reduce.output.field.separator=::"), "a\t1\t2\n")
        self.assertEqual(self.cat("a\t1\t2\n", "-D", "mapred.textoutputformat.separator=,"), "a,1\t2\n")
        self.assertEqual(self.cat("a.b.c\n", *self.DOTTED, "--reducers", 0), "a.b\tc\n")

    def test_comparator_options(self):
        keys = ["b.9", "a.10", "a.-2", "ab.9", "c"]
        for options, order in {"-k2,2n": "c a.-2 ab.9 b.9 a.10", "-k2,2nr -k1,1r": "a.10 b.9 ab.9 a.-2 c",
                               "-r": "c b.9 ab.9 a.10 a.-2", "-k 2": "c a.-2 a.10 ab.9 b.9",
                               "-n -k1.1,1.1r -k2": "c b.9 a.-2 ab.9 a.10"}.items():
            output = self.cat("\n".join(keys), *self.DOTTED, "-Dmapreduce.partition.keycomparator.options=" + options)
            self.assertEqual(output.split(), order.split(), options)

    def test_numbers_of_any_length_sort_by_value(self):
        rng = random.Random(2)

        def digits():
            return "".join(rng.choices("0019", k=rng.choice([1, 2, 3, 25])))
        keys = [rng.choice(["", "-"]) + digits() + rng.choice(["", "." + digits()]) for _ in range(2000)]
        output = self.cat("\n".join(keys), "-Dmapred.text.key.comparator.options=-n")
        self.assertEqual(output.split(), sorted(keys, key=lambda key: (Decimal(key), key)))

    def test_the_partitioner_hashes_only_its_fields(self):
        keys = sorted(f"{first}.{second}".encode() for first in ["a", "bb", "é", "11", "zebra crossing"]
                      for second in "xyz")
        self.cat(b"\n".join(keys), *self.DOTTED, "-Dmapreduce.partition.keypartitioner.options=-k1,1", "--reducers", 4,
                 "--output", "out")
        self.assertEqual(self.parts(), [b"".join(key + b"\t\n" for key in keys if java_hash(key[:-2], 0) % 4 == part)
                                        for part in range(4)])

    def test_what_is_malformed_or_not_built_is_refused(self):
        for option, says in [("-Dmapreduce.partition.keycomparator.options=-k0", "not -k0"),
                             ("-Dmapreduce.partition.keycomparator.options=-k1,2x", "not -k1,2x"),
                             ("-Dmapreduce.partition.keypartitioner.options=-f", "not -f"),
                             ("-Dstream.num.map.output.key.fields=0", "from 1 up"),
                             ("-Dstream.map.output.field.separator=", "cannot be empty"),
                             ("-Dmapreduce.job.reduces=70000", "65535"), ("-Dnovalue", "NAME=VALUE"),
                             ("-partitioner my.Own", "needs Hadoop"), ("-io typedbytes", "needs Hadoop"),
                             ("-inputformat a.KeyValueTextInputFormat", "needs Hadoop"),
                             ("-reducer aggregate", "Java class"), ("-input", "needs a value")]:
            self.refuses("stream", "--mapper", "cat", *option.split(), says=says, status=2)


class Input(StreamTest):
    def seen(self, *args, **options):
        return self.output("stream", *args, "--mapper", "cat -A", "--reducer", "NONE", **options)

    def test_every_line_ends_with_a_plain_line_feed(self):
        self.assertEqual(self.seen(stdin=b"\xef\xbb\xbfa\r\nb\rc\n\n\xff"), "a$\nb$\nc$\n$\nM-^?$\n")
        self.write("edge", "x" * (128 * 1024 - 1) + "\r\ny")
        self.assertEqual(self.seen("edge")[-7:], "xx$\ny$\n")

    def test_documents_become_compact_lines(self):
        self.write("a.json", '[\n {"a": [1,\n 2]},\n {"b": "x y"}\n]')
        self.write("b.bson", struct.pack("<i", 12) + b"\x10n\0" + struct.pack("<i", 7) + b"\0")
        self.assertEqual(self.seen("a.json", "b.bson"), '{"a":[1,2]}$\n{"b":"x y"}$\n{"n":7}$\n')
        self.write("bad.json", '{"a":1}\n{"a":\n')
        self.refuses("stream", "bad.json", "--mapper", "cat", says="bad.json:2")

    def test_splits_are_the_same_for_files_pipes_and_gzip(self):
        text = "".join("x" * (n % 7) + "\n" for n in range(1000))
        self.write("in.txt", text)
        self.write("in.gz", gzip.compress(text.encode()))
        job = ("--mapper", "echo $mapreduce_map_input_start $(wc -c)", "--reducer", "NONE", *splits_of(1000))
        expected = self.output("stream", "in.txt", *job, "--threads", 1)
        self.assertEqual(len(expected.splitlines()), 4)
        self.assertEqual(sum(map(int, expected.split()[1::2])), len(text))
        self.assertEqual(self.output("stream", "in.gz", *job), expected)
        self.assertEqual(self.output("stream", *job, stdin=text), expected)

    def test_folders_lists_and_patterns(self):
        for name in "d/b.csv", "d/a", "d/_SUCCESS", "d/_logs/x", "d/.a.crc":
            self.write(name, name + "\n")
        for spelling in ["d"], ["-input", "d/*"], ["-input", "d/a,d/b.csv"]:
            self.assertEqual(self.seen(*spelling), "d/a$\nd/b.csv$\n")
        self.refuses("stream", "-input", "d/z*", "-mapper", "cat", says="d/z*")

    def test_no_shell_reads_a_file_name(self):
        name = "$(touch hit) '`touch hit`;.txt"
        self.write(name, "x\n")
        output = self.output("stream", name, "--mapper", "printenv mapreduce_map_input_file", "--reducer", "NONE")
        self.assertEqual(output, f"{self.folder.resolve() / name}\n")
        self.assertFalse((self.folder / "hit").exists())

    def test_empty_input(self):
        self.assertEqual(self.cat(""), "")
        self.assertEqual(self.output("stream", "--mapper", "cat", "--reducer", "wc -l"), "0\n")


class Commands(StreamTest):
    def test_variables(self):
        self.assertEqual(self.output("stream", "--mapper", 'echo "$A $my_own_name"', "--cmdenv", "A=b=c d",
                                     "-D", "my.own-name=e", "--reducer", "NONE"), "b=c d e\n")

    def test_counters_add_up_and_other_messages_pass(self):
        mapper = "printf 'reporter:counter:g,n,2\\nreporter:status:busy\\nreporter:counter:g,1\\nhello' >&2"
        done = self.call("stream", "--mapper", mapper, "--reducer", "echo reporter:counter:g,n,-1 >&2", "--threads", 1,
                         *splits_of(1), stdin="a\nb\n")
        self.assertEqual(done.stderr,
                         "status: busy\nnot GROUP,NAME,AMOUNT: reporter:counter:g,1\nhello\n" * 2 + "g.n: 3\n")

    def test_shipped_files_are_in_the_working_folder_and_executable(self):
        self.write("scripts/m.sh", "#!/bin/sh\ncat words\n")
        self.write("data/list.txt", "hello\n")
        self.write("tmp/.keep", "")
        self.assertEqual(self.output("stream", "-mapper", "m.sh", "-files", "scripts/m.sh,data/list.txt#words",
                                     "--temp-dir", "tmp"), "hello\t\n")
        self.assertEqual(os.listdir(self.folder / "tmp"), [".keep"])
        self.refuses("stream", "-mapper", "cat", "-file", "absent.py", says="absent.py")

    def test_a_file_in_the_working_folder_does_not_replace_a_system_command(self):
        self.write("cat", "#!/bin/sh\necho wrong\n").chmod(0o755)
        self.assertEqual(self.cat("a\n"), "a\t\n")

    def test_a_failure_names_the_command_and_its_last_words(self):
        for role in "mapper", "combiner", "reducer":
            job = {"--mapper": "cat", "--" + role: "echo no column >&2; exit 3"}
            self.refuses("stream", *sum(job.items(), ()), stdin="line\n" * 200000,
                         says=[f"the {role} `echo no column", "exited with status 3:\n  no column"])
        self.refuses("stream", "--mapper", "kill -9 $$", says="signal 9")
        self.refuses("stream", "--mapper", "no-such-command", says="not found")
        self.assertEqual(self.output("stream", "--mapper", "echo a; false", "-Dstream.non.zero.exit.is.failure=false"),
                         "a\t\n")

    def test_a_command_may_stop_reading_or_write_before_it_reads(self):
        text = "line\n" * 500000
        self.assertEqual(self.output("stream", "--mapper", "head -1", stdin=text), "line\t\n")
        self.assertEqual(self.output("stream", "--mapper", "yes | head -500000; cat", "--reducer", "wc -l", stdin=text),
                         "1000000\n")

    def test_an_endless_line_is_refused(self):
        self.refuses("stream", "--mapper", "cat /dev/zero", "--memory", "32M", says="longer than the limit of 16 MiB")

    def test_a_failure_ends_the_other_commands(self):
        mapper = "grep -q a && { sleep 1000 & echo $! >id; mv id pid; wait; }; until test -e pid; do :; done; false"
        self.refuses("stream", "--mapper", mapper, "--threads", 2, *splits_of(1), stdin="a\nb\n", says="status 1")
        self.assertTrue(wait_until(lambda: has_ended(int((self.folder / "pid").read_text()))))

    def test_a_signal_leaves_no_command_and_no_output(self):
        mapper = "trap '' TERM; sleep 1000 & echo $! >id; mv id pid; wait"
        with subprocess.Popen([MAPFOLD, "stream", "--mapper", mapper, "--output", "out"], cwd=self.folder,
                              stdin=subprocess.DEVNULL) as job:
            self.assertTrue(wait_until((self.folder / "pid").exists))
            job.terminate()
        self.assertEqual(job.returncode, -signal.SIGTERM)
        self.assertTrue(wait_until(lambda: has_ended(int((self.folder / "pid").read_text()))))
        self.assertEqual(os.listdir(self.folder), ["pid"])

    def test_a_closed_pipe_ends_the_job_quietly(self):
        done = self.shell("mapfold stream --mapper yes --reducer NONE | head -1")
        self.assertEqual((done.stdout, done.returncode), ("y\n", 0))


class Folder(StreamTest):
    def test_it_has_parts_and_a_marker_and_is_never_replaced(self):
        self.assertEqual(self.cat("a\n", "-output", "new/out/", "-numReduceTasks", 2), "")
        self.assertEqual(sorted(os.listdir(self.folder / "new/out")), ["_SUCCESS", "part-00000", "part-00001"])
        self.refuses("stream", "--mapper", "touch ran", "-output", "new/out", says="already exists")
        self.assertEqual((os.listdir(self.folder), self.parts("new/out")), (["new"], [b"a\t\n", b""]))

    def test_without_reducers_each_split_is_a_part(self):
        self.cat("b\na", "-Dmapreduce.job.reduces=0", *splits_of(1), "--output", "out")
        self.assertEqual(self.parts(), [b"b\n", b"a\n"])

    def test_a_failed_job_leaves_nothing(self):
        self.refuses("stream", "--mapper", "cat", "--reducer", "cat; false", "--output", "out", says="reducer")
        self.assertEqual(os.listdir(self.folder), [])
