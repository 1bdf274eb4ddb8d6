"""Tables and charts stay readable, and of a sane size."""
from harness import CommandTest


class Views(CommandTest):
    def test_floats_have_15_digits(self):
        self.write("in.jsonl", '{"k":"a","v":0.36184499999999997}\n{"k":"b","v":2.0}\n')
        for view in ["table", "chart"]:
            text = self.output("run", "in", "--map", "emit(k, v)", "--reduce", "max", "--format", view)
            self.assertRegex(text, r"0\.361845\s(?s:.*) 2\.0\s")

    def test_a_chart_keeps_labels_apart(self):
        for pattern in ["/a/long/path/" * 4 + "{}", "x" * 40 + "{}" + "y" * 40]:
            self.write("in.jsonl", [{"k": pattern.format(i)} for i in range(3)])
            lines = self.output("run", "in", "--map", "emit(k)", "--reduce", "count", "--format", "chart").splitlines()
            self.assertEqual(len({line.split()[0] for line in lines}), 3)
            self.assertTrue(all("█" in line for line in lines))

    def test_a_table_grows_with_its_data_alone(self):
        for documents in [
            [{"m": {f"u{i}": 1}} for i in range(2000)],
            [{f"u{i}": 1} for i in range(2000)],
            [{"a": "x" * 50000, "u1999": 1}] + [{"a": "x", "u1999": 1}] * 1999,
        ]:
            text = self.output("find", self.write("in.jsonl", documents), "--format", "table")
            self.assertEqual(len(text.splitlines()), 2002)
            self.assertIn("u1999", text)
            self.assertLess(len(text), 500000)
