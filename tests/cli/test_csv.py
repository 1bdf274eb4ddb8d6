"""CSV and TSV, as programs and spreadsheets save them."""
import csv
import gzip
import io
import random

from harness import CommandTest

SUM = ["--map", "emit(k, v)", "--reduce", "sum"]


class Csv(CommandTest):
    def test_a_table_saved_in_other_ways_gives_the_same_documents(self):
        wanted = [{"k": "é, ü", "v": 1}, {"k": "b", "v": 2.5}]
        clean = 'k,v\n"é, ü",1\nb,2.5\n'
        for name, content in {
            "clean": clean,
            "no last line end": clean[:-1],
            "crlf with a mark": "\ufeff" + clean.replace("\n", "\r\n"),
            "cr": clean.replace("\n", "\r"),
            "semicolons": "k;v\né, ü;1\nb;2.5\n",
            "unicode text": "k\tv\r\né, ü\t1\r\nb\t2.5\r\n".encode("utf-16"),
            "a sep line": "sep=|\r\nk|v\r\né, ü|1\r\nb|2.5\r\n",
            "empty rows": '\n,\nk,v\n,\n"é, ü",1\n\n \nb,2.5\n,,,\n\x1a',
            "empty columns": ',k,v,,\n,"é, ü",1,,\n,b,2.5,,\n',
            "quoted names": '"k","v"\n"é, ü",1\n"b",2.5\n',
            "spaces": "k ; v\né, ü ; 1\nb ; 2.5\n",
            "gzip": gzip.compress(clean.encode()),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.results("find", self.write("in.csv", content)), wanted)
                self.assertEqual(self.results("find", "--input-format", "csv", stdin=content), wanted)

    def test_each_cell_has_the_type_of_its_spelling(self):
        cells = {"1": 1, "-2.5e1": -25.0, "007": "007", '"7"': "7", "+1": "+1", "1.": "1.", "": None, '""': "",
                 "true": True, "FALSE": False, "True": True,
                 '"true"': "true", "null": "null", '5" nail': '5" nail', '"a ""b"""': 'a "b"',
                 "9007199254740993": 9007199254740993, "9" * 40: "9" * 40, " 1": " 1"}
        self.write("in.csv", "k,v\n" + "".join(f"{i},{cell}\n" for i, cell in enumerate(cells)) * 3)
        self.assertEqual([repr(row["v"]) for row in self.results("find", "in.csv")], [*map(repr, cells.values())] * 3)
        for reducer in ["first", "last"]:
            pairs = self.pairs("run", "in.csv", "--map", "emit(k, v)", "--reduce", reducer)
            self.assertEqual([repr(value) for _, value in pairs], [*map(repr, cells.values())])

    def test_what_python_writes_is_read_back(self):
        generator = random.Random(5)
        rows = [["x" + "".join(generator.choices('ab,;\t"\r\n é', k=generator.randint(0, 30))) for _ in range(3)]
                for _ in range(9000)]
        for delimiter in ",;\t":
            text = io.StringIO()
            csv.writer(text, delimiter=delimiter).writerows([["a", "b", "c"], *rows])
            self.write("in.csv", text.getvalue())
            self.assertTrue([list(row.values()) for row in self.results("find", "in.csv")] == rows)
            self.assertTrue(self.pairs("run", "in.csv", "--map", "emit(0, b)", "--reduce", "push")[0][1]
                            == [row[1] for row in rows])

    def test_tabs_need_no_quoting_and_an_index_needs_no_name(self):
        self.write("in.tsv", '\tk\n0\t"Weird" Al, "live"\n')
        self.assertEqual(self.results("find", "in.tsv"), [{"": 0, "k": '"Weird" Al, "live"'}])

    def test_the_cause_is_named(self):
        for content, says in [
            ("Sales\nk,v\na,1\n", ["in.csv:2", "title"]),
            ("Sales,,\nk,v,w\n", ["in.csv:2", "column 2", "title"]),
            ("k,v\na,1\nb\n", ["in.csv:3", "1 cell,", "--skip-bad"]),
            ('k,v\n"a\nb",1\nc,2,3\n', "in.csv:4"),
            ("k,v,k\n", "name k twice"),
            ('k,v\na,1\nb,"2\nc,3\n', ["in.csv:3", "never closed"]),
            ('k,v\n"a \\"b\\"",1\n', "closing quote"),
            ("k,v\na,1\n\ufeffk,v\na,2\n", ["in.csv:3", "repeats the header"]),
            ("k|v\na|1\n", "--delimiter '|'"),
            ("k;v, net\n", "--delimiter"),
            ("k,v\né,1\n".encode("cp1252"), ["in.csv:2", "--encoding"]),
            ('{"k":1,"v":2}\n', "--input-format json"),
        ]:
            self.write("in.csv", content)
            self.refuses("run", "in.csv", *SUM, says=says)
        self.refuses("find", "in.csv", "--delimiter", "ab", says="one ASCII character", status=2)

    def test_bad_rows_are_skipped_unless_they_may_hide_others(self):
        self.write("in.csv", "k|v\na|1\nb\nk|v\na|2\n")
        done = self.call("run", "in.csv", *SUM, "--skip-bad", "--delimiter", "|")
        self.assertEqual(done.stdout, '{"_id":"a","value":3}\n')
        self.assertIn("skipped 2", done.stderr)
        self.write("in.csv", 'k,v\n"a,1\nb,2\n"c",3\n')
        self.refuses("run", "in.csv", *SUM, "--skip-bad", says="in.csv:2")

    def test_each_file_has_its_own_header(self):
        self.write("d/1.csv", "k,v\n" + "a,1\n" * 30)
        self.write("d/2.tsv", "v\tx\tk\n" + "2\t\ta\n" * 30)
        self.write("d/3.csv", "k\nb\n")
        self.write("d/4.csv", "")
        self.assertEqual(self.pairs("run", "d", *SUM), [("a", 90), ("b", 0)])

    def test_output_is_read_back_with_its_types_at_any_thread_count(self):
        texts = ["7", "true", "", "07", 'a"b,']
        documents = [{"k": i, "t": texts[i % 5], f"late{i // 20000}": i / 2} for i in range(60000)]
        self.write("in.jsonl", documents)
        text = self.output("find", "in", "--format", "csv", "--threads", 3)
        self.assertTrue(text == self.output("find", "in", "--format", "csv", "--threads", 1))
        self.assertTrue(text.startswith("k,t,late0,late1,late2\r\n"))
        rows = self.results("find", "--input-format", "csv", stdin=text)
        self.assertTrue([{name: cell for name, cell in row.items() if cell is not None} for row in rows] == documents)

    def test_it_is_never_a_collection(self):
        path = self.write("t.csv", "k,v\na,1\n")
        self.refuses("find", "t", says="did you mean the file t.csv?")
        self.output("run", "t.csv", *SUM, "--out", "t", "--out-mode", "merge")
        self.assertEqual(path.read_text(), "k,v\na,1\n")
        self.assertEqual(self.results("find", "t"), [{"_id": "a", "value": 1}])
