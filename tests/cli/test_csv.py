"""CSV and TSV, as programs and spreadsheets save them."""
import csv
import gzip
import io
import itertools
import random
import re

from harness import CommandTest, json_lines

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

    def test_a_column_has_the_type_of_all_its_cells(self):
        for delimiter, cells, wanted in [
            (",", ["1", "-2.5e1", "", "NA", '""', " 7 ", ".5", "1e+03"], [1, -25.0, None, None, None, 7, 0.5, 1000.0]),
            (",", ["9007199254740993", "9" * 30, "0.1234567890123456789"],
             [2**53 + 1, 10**30 - 1, 0.1234567890123456789]),
            (",", ["true", "FALSE", "\\N"], [True, False, None]),
            (",", ['"1,200.5"', '"2,000"', "1.200", "3 000"], [1200.5, 2000, 1.2, 3000]),
            (",", ['"1,200,000"', "\u22125"], [1200000, -5]),
            (";", ["1.200", "1,200", "0,5", "1\u00a0000,25"], [1200, 1.2, 0.5, 1000.25]),
            ("\t", ["1.200", "9"], [1.2, 9]),
            ("\t", ['"1,200.5"', "9"], [1200.5, 9]),
            (",", ['"7"', "8", '""', ""], ["7", "8", "", None]),
            (",", ['"1,5"', "2"], ["1,5", "2"]),
            *[(";", cells, cells) for cells in [
                ["1", "007"], ["1", "+47"], ["1", "12e3"], ["1", "2."], ["1", "9" * 40], ["1", "1e+99999"],
                ["NA", "NULL"], ["1.200", "9"], ["1,200", "9"], ["1.200.000", "9"], ["1.5", "1,5"], ["1", "1 20"],
                ["1", "true"], ["1", "1.2.3"], ["1", "12,34,567"], ["1", '5" nail']]],
        ]:
            for order in [1, -1]:
                with self.subTest(cells=cells[::order]):
                    self.write("in.csv", "".join(f"k{delimiter}{cell}\n" for cell in ["v", *cells[::order] * 8]))
                    found = [row["v"] for row in self.results("find", "in.csv")]
                    self.assertEqual(repr(found), repr(wanted[::order] * 8))

    def test_an_error_gets_the_deciding_cell_by_its_kind_and_not_by_its_words(self):
        self.write("in.csv", "k,v\n1,2\n2,tbd\n")
        self.write("other.jsonl", [{"id": 2}])
        cell = 'The column v is text, because of "tbd" at in.csv:3'
        for job in [["find", "--select", "v + 1"], ["find", "--query", "{v: 2}"], ["find", "--select", "v > k"],
                    ["aggregate", "--pipeline", "[{$set: {n: {$abs: '$v'}}}]"],
                    ["join", "--on", "id=v", "other.jsonl"],
                    ["run", "--map", "function() { emit(1, this.v.toFixed()); }", "--reduce", "count"]]:
            self.refuses(*job, "in.csv", says=cell)
        done = self.refuses("find", "in.csv", "--select", "[v, text, number]", says="is in none of the")
        self.assertNotIn("The column", done.stderr)

    def test_the_last_cell_decides_for_every_command(self):
        text = "k,v\n" + "7,1\n" * 70000 + "007,1\n"
        self.write("in.csv", text)
        counted = [("007", 1), ("7", 70000)]
        group = "{$group: {_id: '$k', value: {$sum: '$v'}}}"
        reduce = ["--reduce", "function(k, vs) { return Array.sum(vs); }"]
        for job in [
            ["run", *SUM],
            ["run", *SUM, "--query", 'k != "x"', "--threads", 1],
            ["run", *SUM, "--sort", "{v: 1}"],
            ["run", "--map", "function() { emit(this.k, this.v); }", *reduce],
            ["aggregate", "--pipeline", f"[{group}, {{$sort: {{_id: 1}}}}]"],
        ]:
            self.assertEqual(self.pairs(*job, "in.csv"), counted)
            self.assertEqual(self.pairs(*job, "--input-format", "csv", stdin=text), counted)
        self.assertEqual(self.results("find", "in.csv", "--limit", 1), [{"k": "7", "v": 1}])
        self.assertEqual(self.output("find", "--input-format", "csv", "--select", "k", stdin=text),
                         '"7"\n' * 70000 + '"007"\n')
        self.refuses("run", "in.csv", "--map", "emit(v, k)", "--reduce", "sum",
                     says=["in.csv:70002", "--types 'k=number'"])
        self.assertEqual(self.pairs("run", "in.csv", *SUM, "--types", "k=number"), [(7, 70001)])

        # Nothing that was read or done before the second start is lost or repeated.
        one = '{"k": "007"}\n'
        for sides in [["-", "in.csv"], ["in.csv", "-"]]:
            self.assertEqual(self.results("join", *sides, "--on", "k", "--select", "_id", stdin=one), ["007"])
        self.assertEqual(self.pairs("run", "-", "in.csv", "--map", "emit(k)", "--reduce", "count", stdin=one)[0],
                         ("007", 2))
        lookup = "{$lookup: {from: 'in.csv', localField: 'k', foreignField: 'k', as: 'm'}}"
        self.write("one.jsonl", one)
        self.assertEqual(self.results("aggregate", "one", "--pipeline", f"[{lookup}]")[0]["m"], [{"k": "007", "v": 1}])
        self.write("one.jsonl", [{"k": 7}])
        size = f"[{lookup}, {{$project: {{n: {{$size: '$m'}}}}}}]"
        self.assertEqual(self.results("aggregate", "one", "--pipeline", size, "--types", "k=number"), [{"n": 70001}])
        numbering = "function() { if (++n == 1) print(typeof this.k); if (this.k == '007') emit(0, n); }"
        done = self.call("run", "in.csv", "--map", numbering, "--reduce", "max", "--scope", "{n: 0}")
        self.assertEqual((done.stderr, json_lines(done.stdout)), ("string\n", [{"_id": 0, "value": 70001}]))

    def test_a_pipe_streams_when_its_types_are_given(self):
        done = self.shell("(echo k,v; yes a,1) | mapfold find --input-format csv --types '*=text' --limit 1")
        self.assertEqual(done.stdout, '{"k":"a","v":"1"}\n')

    def test_a_sample_is_read_alike_however_it_is_saved(self):
        rows = [("00501", 1200.5, "2024-01-31", True), ("10115", -3.25, "2024-02-01", False),
                ("10115", 2000, "2024-02-02", True)]
        job = ["--map", "emit({zip, m: month(day)})", "--reduce", "{sum: sum(amount), paid: count(paid)}"]
        wanted = [({"zip": zip, "m": m}, {"sum": total, "paid": 1})
                  for zip, m, total in [("00501", 1, 1200.5), ("10115", 2, 1996.75)]]
        for delimiter, marks, quoting, top in itertools.product(
                ",;\t", [("", "."), (",", "."), ("", ","), (".", ","), ("\u202f", ",")],
                [csv.QUOTE_MINIMAL, csv.QUOTE_ALL],
                [[], [["Sales, by zip"], []], [["Sales", "", "", ""], ["# in euros"]]]):
            text = io.StringIO()
            writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
            writer.writerows([*top, ["zip", "amount", "day", "paid"]])
            for zip, amount, day, paid in rows:
                writer.writerow([zip, f"{amount:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]}), day, paid])
            self.write("in.csv", text.getvalue())
            with self.subTest(text.getvalue()):
                remedy = ["--decimal", ","] if delimiter == marks[1] else []
                if remedy:
                    self.refuses("run", "in.csv", *job, says="--decimal ,")
                self.assertEqual(self.pairs("run", "in.csv", *job, *remedy), wanted)

    def test_no_remedy_gives_a_wrong_number(self):
        self.write("in.csv", "k;v\na;900\na;1.200\na;tbd\n")
        self.refuses("run", "in.csv", *SUM, says=["try(number(...))", '"tbd" at in.csv:4'])
        self.refuses("run", "in.csv", "--map", "emit(k, try(number(v)))", "--reduce", "sum", says='number(X, ",")')
        self.assertEqual(self.pairs("run", "in.csv", "--map", 'emit(k, try(number(v, ",")))', "--reduce", "sum"),
                         [("a", 2100)])
        self.refuses("find", "in.csv", "--sort", "{k: 1}", "--select", "try(number(v))", says="two readings")
        self.refuses("run", "in.csv", "--query", 'v != "tbd"', *SUM[:3], "max", says="number(")
        self.refuses("run", "in.csv", *SUM, "--types", "v=number", says=["in.csv:3", "--decimal"])
        self.refuses("run", "in.csv", *SUM, "--types", "v=number", "--decimal", ",", says=["in.csv:4", "tbd"])

    def test_the_formats_that_an_error_offers_read_the_date(self):
        for cell, wanted in [("01/03/2024", ["2024-03-01T00:00:00Z", "2024-01-03T00:00:00Z"]),
                             ("14.03.24 9:05", ["2024-03-14T09:05:00Z"]),
                             ("3/14/2024 1:05:09 PM", ["2024-03-14T13:05:09Z"]),
                             ("14-03-2024 23:30:00.25", ["2024-03-14T23:30:00.250Z"]),
                             ("2017-07-04T11:56.02", ["2017-07-04T11:56:02Z"]),
                             ("31/31/2024", []), ("week 3", []), ("1/2/2024 %", []), ("1.2.24.4.5.6.7.8", [])]:
            with self.subTest(cell=cell):
                self.write("in.csv", f"k,day\n1,{cell}\n")
                said = self.refuses("find", "in.csv", "--select", "month(day)", says="give its format").stderr
                self.assertNotIn("Mend such cells", said)
                found = [self.results("find", "in.csv", "--select", f"time(day, {layout})")[0]["$date"]
                         for layout in re.findall(r'time\(X, ("[^"]*")\) if', said)]
                self.assertEqual(found, wanted)

    def test_what_may_be_versions_is_no_key(self):
        self.write("in.csv", "k,v\n3.9,1\n3.10,1\n3.1,1\n")
        for job in [["run", *SUM], ["run", *SUM, "--sort", "{v: 1}"],
                    ["run", "--map", "emit(v, k)", "--reduce", "count_distinct"], ["join", "in.csv", "--on", "k"],
                    ["run", "--map", "function() { emit({k: this.k}, 1); }", "--reduce", "sum"],
                    ["aggregate", "--pipeline", "[{$group: {_id: {k: '$k'}}}]"]]:
            self.refuses(job[0], "in.csv", *job[1:], says=['"3.10" at in.csv:3', "--types 'k=text'"])
        self.assertEqual(self.pairs("run", "in.csv", *SUM, "--types", "k=text"), [("3.1", 1), ("3.10", 1), ("3.9", 1)])
        self.assertEqual(self.pairs("run", "in.csv", *SUM, "--types", "k=number"), [(3.1, 2), (3.9, 1)])
        self.assertEqual(self.results("find", "in.csv", "--sort", "{k: 1}", "--select", "k"), [3.1, 3.1, 3.9])

    def test_a_total_is_not_counted(self):
        for rows, end in itertools.product([2, 32766, 32767, 32768], ["", "\n", "\n,\n\n"]):
            self.write("in.csv.gz", gzip.compress(("k,v\n" + "a,1\n" * rows + f"Total,{rows}{end}").encode()))
            self.refuses("run", "in.csv.gz", *SUM, says=[f"in.csv.gz:{rows + 2}", "total", "--lenient"])
        self.refuses("aggregate", "in.csv.gz", "--pipeline", "[{$set: {w: '$v'}}, {$count: 'n'}]", says="total")
        self.refuses("run", "in.csv.gz", *SUM, "--sort", "{v: -1}", says="in.csv.gz:32770")
        self.assertEqual(len(self.pairs("run", "in.csv.gz", *SUM, "--lenient")), 2)
        for content in ["k,v\nTotal,1\nb,2\n", "k,v\na,1\nTotalEnergies,2\n", 'k,v\na,1\n"b\nTotal",2\n']:
            self.write("in.csv", content)
            self.assertEqual(len(self.pairs("run", "in.csv", *SUM)), 2)

    def test_a_total_stays_known_in_stages_that_hold_it(self):
        self.write("in.csv", "k,v\na,1\nb,2\nTotal,3\n")
        self.write("other.csv", "k\na\n")
        run = ["run", "in.csv", "--reduce", "sum(v)"]
        full = ["--on", "k", "--kind", "full"]
        pipelines = ["{$skip: 1}, {$count: 'n'}", "{$facet: {a: [{$count: 'n'}]}}",
                     "{$bucketAuto: {groupBy: '$v', buckets: 1}}"]
        share = ["find", "in.csv", "--select", "v / over(sum(v))"]
        for job in [share, [*run, "--limit", 9], [*run, "--sample", 9], [*run, "--sort", "desc(v)", "--limit", 2],
                    ["join", "in.csv", "other.csv", *full, "--then", "--reduce", "sum(left.v)"],
                    ["join", "other.csv", "in.csv", *full, "--then", "--reduce", "sum(right.v)"],
                    *(["aggregate", "in.csv", "--pipeline", f"[{stages}]"] for stages in pipelines)]:
            with self.subTest(job):
                self.refuses(*job, says=["in.csv:4: ", "looks like a total"])
        self.assertEqual(self.pairs(*run, "--limit", 2), [(None, 3)])
        self.assertEqual(self.results(*share, "--query", 'k != "Total"'), [1 / 3, 2 / 3])
        left_out = ["--query", 'k != "Total"', "--reduce", "sum(v)"]
        self.assertEqual(self.pairs("find", "in.csv", "--limit", 9, "--then", *left_out), [(None, 3)])
        self.assertEqual(self.pairs("join", "other.csv", "in.csv", *full, "--having", '_id != "Total"', "--then",
                                    "--reduce", "sum(right.v)"), [(None, 3)])

    def test_a_total_stays_known_on_either_side_of_a_join(self):
        self.write("in.csv", "k,year,v\na,2024,1\nb,2024,2\nTotal,2024,3\n")
        for others in (0, 1000):
            self.write("years.csv", "year\n2024\n" + "1999\n" * others)
            for files, side in [(["in.csv", "years.csv"], "left"), (["years.csv", "in.csv"], "right")]:
                join, then = ["join", *files, "--on", "year"], ["--then", "--reduce", f"sum({side}.v)"]
                with self.subTest(join, others=others):
                    self.refuses(*join, *then, says=["in.csv:4: ", "looks like a total"])
                    self.assertEqual(self.pairs(*join, "--having", f'{side}.k != "Total"', *then), [(None, 3)])

    def test_the_header_is_found_or_given(self):
        for content, options in [
            ("Sales, March\nk;v\na;1\n#b;2\n", []),
            ("# in m, raw\n#\nk,v\na,1\n#b,2\n", []),
            ("from,March\n\nk,v\na,1\n#b,2\n", ["--header", 3]),
            ("sep=;\na;1\n#b;2\n", ["--columns", "k, v"]),
            ("x,x\na,1\n#b,2\n", ["--columns", "k,v", "--header", 1]),
        ]:
            self.write("in.csv", content)
            self.assertEqual(self.results("find", "in.csv", *options),
                             [{"k": "a", "v": 1}, {"k": "#b", "v": 2}], content)
        self.write("in.csv", "#rgb,n\n#fff,1\nred,2\n")
        self.assertEqual(self.results("find", "in.csv", "--select", "`#rgb`"), ["#fff", "red"])
        self.write("in.csv", "1,2\n3,4\n")
        self.refuses("find", "in.csv", says=["--columns", "--header 1"])
        self.assertEqual(self.results("find", "in.csv", "--header", 1), [{"1": 3, "2": 4}])
        self.refuses("find", "in.csv", "--header", 5, says="ends before")
        for option, value in [("--types", "k"), ("--types", "k=int"), ("--decimal", ";"), ("--columns", "a,a")]:
            self.refuses("find", "in.csv", option, value, says=option, status=2)

    def test_tasks_agree_on_types(self):
        self.write("a.csv", "k,v\n7,1\n")
        self.write("b.csv", "k,v\n7,1\n007,1\n")
        tasks = "for f in a b; do mapfold task {} $f.csv --map 'emit(k, v)' --reduce sum {}; done"
        reduce = " | LC_ALL=C sort | mapfold task reduce --reduce sum"
        self.assertIn("--types", self.shell(tasks.format("map", "") + reduce).stdout)
        done = self.shell(tasks.format("columns", "") + " > seen; " + tasks.format("map", "--evidence seen") + reduce)
        self.assertEqual(done.stdout, self.output("run", "a.csv", "b.csv", *SUM))
        lines = self.output("stream", "a.csv", "b.csv", "--input-format", "csv", "--mapper", "cat", "--reducer", "NONE")
        self.assertEqual([row["k"] for row in json_lines(lines)], ["7", "7", "007"])

        self.write("a.csv", "k,v\n3.1,1\n")
        self.write("b.csv", "k,v\n3.10,1\n")
        self.assertIn("column k", self.shell(tasks.format("map", "") + reduce).stdout)
        for given in "k=text", "k=number":
            self.assertEqual(self.shell(tasks.format("map", f"--types {given}") + reduce).stdout,
                             self.output("run", "a.csv", "b.csv", *SUM, "--types", given))
        self.write("a.csv", "k,v\na,1.5\n")
        self.write("b.csv", "k,v\na,2.50\na,1.5\n")
        self.assertEqual(self.shell(tasks.format("map", "") + reduce).stdout, '{"_id":"a","value":5.5}\n')

    def test_padded_text_is_read_back_as_text(self):
        for text in " 12", "1.5 ", "false  ", " true", " a ":
            self.write("in.jsonl", [{"text": text, "n": 1}])
            self.write("out.csv", self.output("find", "in.jsonl", "--format", "csv"))
            self.assertEqual(self.results("find", "out.csv"), [{"text": text, "n": 1}])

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
            ("Sales,March\nk,v,w\n", ["in.csv:2", "--header"]),
            ("Sales,March,\nk,v,w\n", ["in.csv:2", "column 3", "--header"]),
            ("v\n1\n1,5\n2,5\n", ["in.csv:3", "2 cells"]),
            ("v\nSmith, John\nDoe, Jane\n", ["in.csv:2", "2 cells"]),
            ("k,v\na,1\nb\n", ["in.csv:3", "1 cell,", "--lenient", "--skip-bad"]),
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
        texts = ["7", "true", "", " 1 200", 'a"b,']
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
