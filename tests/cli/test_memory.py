"""Large records and long lists stay within the memory limit."""
import subprocess
import zipfile

from harness import ENV, MAPFOLD, CommandTest, json_lines


class Memory(CommandTest):
    def peak_and_size(self, *args):
        """MiB, and the bytes of the output."""
        with (self.folder / "out").open("wb") as out:
            subprocess.run(["/usr/bin/time", "-f", "%M", "-o", "peak", MAPFOLD, *args, "--threads", "2"],
                           cwd=self.folder, env=ENV, stdout=out, check=True)
        return int((self.folder / "peak").read_text()) / 1024, (self.folder / "out").stat().st_size

    def test_large_records(self):
        size = 5_000_000
        with (self.folder / "in.jsonl").open("w") as out:
            for i in range(50):
                out.write(f'{{"k": {i * 7 % 50}, "text": "{"x" * size}{i}"}}\n')
        self.write("keys.jsonl", [{"k": k} for k in range(50)])
        for records, *job in [
            (50, "find", "in", "--sort", "{k: 1}"),
            (50, "find", "in", "--sort", "k", "--select", "{text, n: over(count)}"),
            (50, "find", "in", "--sort", "k", "--select", "{text, n: row()}"),
            (50, "join", "in", "keys", "--on", "k"),
            (50, "run", "in", "--map", "emit(k, text)", "--reduce", "max"),
            (40, "run", "in", "--map", "emit(k, this)", "--reduce", "first", "--top", "40", "--by", "k"),
        ]:
            with self.subTest(job):
                peak, written = self.peak_and_size(*job, "--memory", "64M")
                self.assertLess(peak, 1.5 * 64)
                self.assertEqual(written // size, records)

    def test_large_keys(self):
        size = 5_000_000
        with (self.folder / "in.jsonl").open("w") as out:
            for i in range(20):
                out.write(f'{{"i": {i}, "k": "{"x" * size}{i * 7 % 20:02}"}}\n')
        window = '[{$setWindowFields: {sortBy: {i: 1}, output: {s: {$sum: "$i", window: {documents: [-2, 0]}}}}}]'
        in_order = sorted(range(20), key=lambda i: i * 7 % 20)
        for expected, *job in [
            (in_order, "find", "in", "--sort", "{k: 1}", "--select", "{i}"),
            (in_order, "run", "in", "--map", "emit(k, i)", "--reduce", "max", "--select", "{i: value}"),
            (list(range(20)), "aggregate", "in", "--pipeline", window),
        ]:
            with self.subTest(job):
                peak, _ = self.peak_and_size(*job, "--memory", "64M")
                self.assertLess(peak, 1.5 * 64)
                self.assertEqual([row["i"] for row in json_lines((self.folder / "out").read_text())], expected)

    def test_a_long_list_inside_an_object(self):
        self.write("in.jsonl", '{"v": [%s]}\n' % ",".join(["1234"] * 1000) * 5000)
        job = ["run", "in", "--map", "emit(0, {a: v[]})", "--reduce", "{a: push, n: count}", "--memory", "32M"]
        peak, written = self.peak_and_size(*job)
        self.assertLess(peak, 1.5 * 32)
        self.assertEqual(written, len('{"_id":0,"value":{"a":[],"n":5000000}}\n') + 5 * 5_000_000 - 1)

    def test_fields_that_are_dropped_later_are_not_copied_for_each_element(self):
        self.write("in.jsonl", [{"_id": 1, "a": list(range(4000)), "b": list(range(4000)), "c": {"x": 1, "y": 2}}])
        for last, fields in [("{$project: {c: 1, a: 1}}", ["_id", "a", "c"]), ('{$unset: "b"}', ["_id", "a", "c"])]:
            with self.subTest(last):
                stages = f'[{{$unwind: "$a"}}, {{$sort: {{a: -1}}}}, {{$limit: 3000}}, {last}]'
                peak, _ = self.peak_and_size("aggregate", "in", "--pipeline", stages, "--memory", "1G")
                self.assertLess(peak, 48)
                first = json_lines((self.folder / "out").read_text())[0]
                self.assertEqual((list(first), first["a"]), (fields, 3999))

    def test_a_document_that_doubles_is_stopped(self):
        self.write("in.jsonl", [{"a": 1}])
        stages = "[" + ", ".join(['{$replaceWith: {a: "$$ROOT", b: "$$ROOT"}}'] * 40) + "]"
        self.refuses("aggregate", "in", "--pipeline", stages, "--memory", "32M", says=["in.jsonl:1", "--memory"])

    def test_a_pivot_of_many_names(self):
        count = 400_000
        self.write("in.jsonl", [{"k": list(range(first, count, 400))} for first in range(400)])
        job = ["run", "in", "--map", "emit(0)", "--reduce", "pivot(k[], {n: count, m: max(k[])})", "--memory", "32M"]
        peak, _ = self.peak_and_size(*job)
        self.assertLess(peak, 1.5 * 32)
        [result] = json_lines((self.folder / "out").read_text())
        self.assertTrue(list(result["value"].items()) == [(str(k), {"n": 1, "m": k}) for k in range(count)])

    def test_a_window_spills_or_is_refused(self):
        count = 1_200_000
        self.write("in.jsonl", "".join(f'{{"k": {k}}}\n' for k in range(1000)) * (count // 1000))
        for call, wanted in [
            ("over(pivot(k % 2, {n: count, s: max(k)}))", {str(k): {"n": count / 2, "s": 998 + k} for k in (0, 1)}),
            ("over(set(k % 3))", [0, 1, 2]),
        ]:
            with self.subTest(call):
                peak, _ = self.peak_and_size("find", "in", "--select", call, "--limit", "1", "--memory", "32M")
                self.assertLess(peak, 1.5 * 32)
                self.assertEqual(json_lines((self.folder / "out").read_text()), [wanted])
        self.refuses("find", "in", "--select", "running(median(k))", "--then", "--reduce", "count", "--memory", "8M",
                     says=["in.jsonl:", "one window has more than", "--memory"])

    def test_a_window_holds_one_copy_of_a_value_that_its_rows_share(self):
        self.write("in.jsonl", [{"a": list(range(100)), "text": "x" * 1_000_000}])
        stages = '[{$unwind: "$a"}, {$setWindowFields: {sortBy: {a: 1}, output: {n: {$documentNumber: {}}}}}]'
        peak, written = self.peak_and_size("aggregate", "in", "--pipeline", stages, "--memory", "32M")
        self.assertLess(peak, 1.5 * 32)
        self.assertEqual(written // 1_000_000, 100)

    def test_a_member_of_an_archive_takes_about_a_kilobyte(self):
        peaks = []
        for count in (1, 10_000):
            with zipfile.ZipFile(self.folder / "in.zip", "w") as archive:
                for i in range(count):
                    archive.writestr(f"logs/part-{i:06}.json", "{}")
            peaks.append(self.peak_and_size("run", "in.zip", "--reduce", "count", "--memory", "32M")[0])
        self.assertLess(peaks[1] - peaks[0], 15)
