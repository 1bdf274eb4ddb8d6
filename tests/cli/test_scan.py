"""Jobs that read a few fields of many documents, which are validated all the same."""
import json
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

    def test_the_first_bad_line_is_named_though_its_fault_is_unread(self):
        for fault in ["01", "1e99999", '"\\x"', '{"$oid": "0"}', "[1,,2]"]:
            lines = [json.dumps(document) for document in DOCUMENTS]
            for index in (700, 720):
                lines[index] = lines[index].replace(f'"id": {index}', f'"id": {fault}')
            path = self.write("in.json", "\n".join(lines))
            self.refuses("run", path, *SUM, says="in.json:701: ")

    def test_a_merge_keeps_the_retired_types_of_bson(self):
        text = b"\3\0\0\0ab\0"
        symbol = b"\x0es\0" + text
        scoped = text + bson(symbol)
        value = symbol + b"\x0cp\0" + text + b"0123456789ab" + b"\x0fw\0" + struct.pack("<i", len(scoped) + 4) + scoped
        stored = bson(b"\x10_id\0\0\0\0\0\3value\0" + bson(value))
        path = self.write("res.bson", stored)
        self.output("run", *SUM, "--out", "res", "--out-mode", "merge", stdin='{"k":1,"n":{"v":1}}')
        self.assertEqual(path.read_bytes(), stored + bson(b"\x10_id\0\1\0\0\0\x10value\0\1\0\0\0"))
