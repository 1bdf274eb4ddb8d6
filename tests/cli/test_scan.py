"""Jobs that read a few fields of many documents, which are validated all the same."""
import json
import random
import struct

from harness import CommandTest

SUM = ["--map", "emit(k, n.v)", "--reduce", "sum"]
DOCUMENTS = [{"id": i, "k": "abé"[i % 3], "n": {"x": [i, {}], "v": i}, "note": "a\nb"} for i in range(3000)]


def bson(elements):
    return struct.pack("<i", len(elements) + 5) + elements + b"\0"


class ScanTest(CommandTest):
    def test_each_layout_gives_the_same_sums(self):
        wanted = [{"_id": key, "value": sum(range(first, 3000, 3))} for first, key in enumerate("abé")]
        layouts = [
            ("".join(json.dumps(document) + "\n" for document in DOCUMENTS), []),
            ("\n".join(json.dumps(document, indent=8) for document in DOCUMENTS), []),
            (json.dumps(DOCUMENTS, separators=(",", ":")), []),
            (json.dumps({"before": DOCUMENTS, "rows": DOCUMENTS, "after": {}}, indent=2), ["--records", "rows"]),
        ]
        for text, options in layouts:
            self.assertEqual(self.results("run", self.write("in.json", text), *SUM, *options), wanted)

    def test_records_that_are_keyed_by_id(self):
        generator = random.Random(1)
        odd = [{"_id": "own", "v": 1}, 5, [{"v": 1}], {}, {"v": {"a": '"}, "x": {'}}, None]
        records = {generator.choice(["k"] * 60 + ['"', "\\", "é", "\n", "},"]) + str(i):
                   generator.choice([{"v": i, "o": {"p": [i]}}] * 90 + odd) for i in range(12000)}
        wanted = [{"_id": key} | (record if isinstance(record, dict) else {"value": record})
                  for key, record in records.items()]
        for style in ({"separators": (",", ":")}, {"indent": 1, "ensure_ascii": False}):
            path = self.write("in.json", json.dumps({"o": records, "after": {"x": {"v": 1}}}, **style))
            for names in (["_id", "v"], ["v"], ["value", "_id"]):
                found = self.results("find", path, "--records", "o.*", "--select", f"[{', '.join(names)}]")
                self.assertTrue(found == [[document.get(name) for name in names] for document in wanted], names)
        text = path.read_text()
        for bad in ('"k7001" {', '"k7001": : {', '"k7001", {', '"k7001\t": {'):
            path.write_text(text.replace('"k7001": {', bad))
            line = text[:text.index('"k7001": {')].count("\n") + 1
            self.refuses("run", path, "--records", "o.*", "--map", "emit(0, v)", "--reduce", "count",
                         says=f"in.json:{line}: ")

    def test_the_first_bad_line_is_named_though_its_fault_is_unread(self):
        for fault in ["01", "1e99999", '"\\x"', '{"$oid": "0"}', "[1,,2]"]:
            lines = [json.dumps(document) for document in DOCUMENTS]
            for index in (700, 720):
                lines[index] = lines[index].replace(f'"id": {index}', f'"id": {fault}')
            path = self.write("in.json", "\n".join(lines))
            self.refuses("run", path, *SUM, says="in.json:701: ")

    def test_no_document_of_a_skipped_line_counts(self):
        lines = [json.dumps(document) * (2 if document["id"] % 100 == 50 else 1) for document in DOCUMENTS]
        for index in (450, 700, 2999):
            lines[index] += "{c]"
        total = sum(range(3000)) + sum(range(50, 3000, 100)) - 2 * 450 - 700 - 2999
        job = ["run", self.write("in.json", "\n".join(lines)), "--map", "emit(0, id)", "--reduce", "sum", "--skip-bad"]
        self.assertEqual(self.pairs(*job), [(0, total)])

    def test_bytes_between_tokens_are_checked_without_vectors_too(self):
        plain = {"env": {"SIMDJSON_FORCE_IMPLEMENTATION": "fallback"}}
        good = b'{"k":"a","n":{"v":1}}\n' * 20
        for bad in (b'{\xff"k":1}', b'{"k":"a","n":\xff{"v":1}}', b'{"k":"a"\xff}', b'{"x":{\xff}}', b'{"k":{\xff}}'):
            self.refuses("find", stdin=bad + b"\n", says="stdin:1: ", **plain)
            self.assertEqual(self.pairs("run", *SUM, "--skip-bad", stdin=good + bad + b"\n" + good, **plain),
                             [("a", 40)])

    def test_a_merge_keeps_the_retired_types_of_bson(self):
        text = b"\3\0\0\0ab\0"
        symbol = b"\x0es\0" + text
        scoped = text + bson(symbol)
        value = symbol + b"\x0cp\0" + text + b"0123456789ab" + b"\x0fw\0" + struct.pack("<i", len(scoped) + 4) + scoped
        stored = bson(b"\x10_id\0\0\0\0\0\3value\0" + bson(value))
        path = self.write("res.bson", stored)
        self.output("run", *SUM, "--out", "res", "--out-mode", "merge", stdin='{"k":1,"n":{"v":1}}')
        self.assertEqual(path.read_bytes(), stored + bson(b"\x10_id\0\1\0\0\0\x10value\0\1\0\0\0"))
