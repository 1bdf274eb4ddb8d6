"""Folders, archives, and dumps in the layout that mongodump 100 writes."""
import bz2
import gzip
import io
import json
import lzma
import os
import random
import struct
import tarfile
import zipfile
import zlib

from harness import CommandTest

NAMES = ["--map", "emit(0, k)", "--reduce", "push"]
SUM = ["--map", "emit(k, v)", "--reduce", "sum"]
TERMINATOR = b"\xff" * 4


def line(k):
    return json.dumps({"k": k}).encode() + b"\n"


def zipped(members, comment=b""):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = comment
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(members, dialect=tarfile.PAX_FORMAT):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=dialect) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return out.getvalue()


def bson(**fields):
    body = b""
    for name, value in fields.items():
        if isinstance(value, str):
            code, content = b"\2", struct.pack("<i", len(value.encode()) + 1) + value.encode() + b"\0"
        else:
            code, content = (b"\10", bytes([value])) if isinstance(value, bool) else (b"\22", struct.pack("<Q", value))
        body += code + name.encode() + b"\0" + content
    return struct.pack("<i", len(body) + 5) + body + b"\0"


def crc64(data):
    crc = 2**64 - 1
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xC96C5795D7870F42 if crc & 1 else 0)
    return crc ^ 2**64 - 1


def metadata(name, options=None):
    return json.dumps({"options": options or {}, "indexes": [], "collectionName": name})


def dump_archive(collections):
    """Each is (database, name, options, documents). Their documents are interleaved."""
    out = b"\x6d\xe2\x99\x81" + bson(version="0.1")
    for db, name, options, _ in collections:
        out += bson(db=db, collection=name, metadata=metadata(name, options))
    out += TERMINATOR
    for at in range(3):
        for db, name, _, documents in collections:
            if documents[at:]:
                out += bson(db=db, collection=name, EOF=False, CRC=0) + documents[at] + TERMINATOR
    for db, name, _, documents in collections:
        out += bson(db=db, collection=name, EOF=True, CRC=crc64(b"".join(documents))) + TERMINATOR
    return out


class Folders(CommandTest):
    def test_links_add_nothing(self):
        self.write("d/2024/x.jsonl", line(1))
        for link, target in [("d/0", "2024"), ("d/a.json", "2024/x.jsonl"), ("d/2024/up", ".."), ("d/gone", "no")]:
            (self.folder / link).symlink_to(target)
        os.link(self.folder / "d/2024/x.jsonl", self.folder / "d/hard.json")
        self.assertEqual(self.pairs("run", "d", "--map", "emit(source())", "--reduce", "count"), [("x", 1)])
        self.assertEqual(self.pairs("run", "d/2024", "d/0", *NAMES), [(0, [1])])
        self.assertEqual(self.pairs("run", "d/a.json", "d/a.json", *NAMES), [(0, [1, 1])])

    def test_all_that_is_left_out_is_named(self):
        for name in ["prelude.json", "a.metadata.json", "_log/0.json", "t.csv", "old.zip", "_SUCCESS", ".git/a.json"]:
            self.write(f"d/{name}", line(name))
        done = self.call("run", "d", *NAMES)
        self.assertEqual(json.loads(done.stdout)["value"], ["a.metadata.json", "prelude.json"])
        self.assertRegex(done.stderr, r"left out d/old.zip, d/t.csv: .*\nleft out d/_log: .*\n$")
        self.assertEqual(self.results("find", "a.metadata", "--db", "d"), [{"k": "a.metadata.json"}])
        self.write("d/prelude.json.xz", lzma.compress(line(1)))
        self.refuses("find", "d", says=["prelude.json.xz", "twice"])

    def test_results_are_not_stored_among_the_inputs(self):
        self.write("d/x.jsonl", line(1))
        for db in ["d", "d/new"]:
            self.refuses("run", "d", *NAMES, "--db", db, "--out", "res", says="which this job reads", status=2)
        self.output("run", "d", *NAMES, "--db", "d/_results", "--out", "res")
        self.output("run", "d/x.jsonl", *NAMES, "--db", "d", "--out", "res")

    def test_compressed_files_keep_their_order_and_their_first_error(self):
        packers = [(".gz", gzip.compress), ("", bytes), (".bz2", bz2.compress), (".deflate", zlib.compress)]
        for i in range(12):
            ending, pack = packers[i % 4]
            text = b"".join(b'{"k":%d}\n' % (i * 30000 + j) for j in range(30000))
            self.write(f"d/{i:02}.json{ending}", pack(text[:1001]) + pack(text[1001:]))
        for memory in ["1G", "8M"]:
            pairs = self.pairs("run", "d", *NAMES, "--threads", 4, "--memory", memory)
            self.assertTrue(pairs == [(0, [*range(360000)])])
        self.write("d/04.json.gz", gzip.compress(line(1) * 200000 + b"oops\n"))
        self.write("d/05.json", b"\x1f\x8b\x08 damaged")
        self.refuses("run", "d", *NAMES, "--threads", 4, says="04.json.gz:200001")


class Archives(CommandTest):
    MEMBERS = {
        "./d/b.json": line("b"),
        "d/é.json.gz": gzip.compress(line("é")),
        "d/a.jsonl": line("a").decode().encode("utf-16"),
        "d/README.md": b"x",
        "d/_log/0.json": b"x",
        "__MACOSX/d/._b.json": b"x",
    }

    def test_zip_is_read_as_its_folder_and_tar_in_its_own_order(self):
        tar = tarred(self.MEMBERS)
        for name, content, wanted in [
            ("in.zip", zipped(self.MEMBERS), "abé"),
            ("in.json", zipped(self.MEMBERS), "abé"),
            ("in.zip", zipped(self.MEMBERS, b"PK\5\6 said " * 6553), "abé"),
            ("in.tar", tar, "béa"),
            ("in.tgz", gzip.compress(tar), "béa"),
            ("in.tar.xz", lzma.compress(tar), "béa"),
            ("backup", bz2.compress(tar), "béa"),
        ]:
            with self.subTest(name):
                self.write(name, content)
                done = self.call("run", name, *NAMES, env={"LC_ALL": "C"})
                self.assertEqual(json.loads(done.stdout)["value"], list(wanted))
                self.assertIn(f"left out {name}/d/README.md", done.stderr)
                self.assertEqual(self.results("find", f"{name}/d/b.json"), [{"k": "b"}])
                self.assertEqual(self.results("find", "a", "--db", f"{name}/d"), [{"k": "a"}])
        self.write("only/1.zip", zipped({"a.csv": "k\n1\n"}))
        self.write("only/2.tar", tarred({"a.csv": b"k\n2\n"}))
        self.assertEqual(self.pairs("run", "only", *NAMES), [(0, [1, 2])])
        self.assertEqual(self.output("stream", "only", "--mapper", "tail -n 1", "--reducer", "NONE"), "1\n2\n")

    def test_links_are_read_as_in_the_folder(self):
        for name in ["mon/a", "tue/b", "z"]:
            self.write(f"d/{name}.json", line(name))
        os.link(self.folder / "d/mon/a.json", self.folder / "d/tue/a.json")
        for link, target in [("last", "tue"), ("tue/c.json", "../z.json"), ("mon/up", "..")]:
            (self.folder / "d" / link).symlink_to(target)
        with tarfile.open(self.folder / "in.tgz", "w:gz") as archive:
            archive.add(self.folder / "d", "d")
        for paths, wanted in [
            (["d"], ["mon/a", "tue/b", "z"]),
            (["d/mon"], ["mon/a", "tue/b", "z"]),
            (["d/tue"], ["mon/a", "tue/b", "z"]),
            (["d/last"], ["mon/a", "tue/b", "z"]),
            (["d/last/c.json"], ["z"]),
            (["d/mon/a.json", "d/tue/a.json"], ["mon/a"]),
        ]:
            for root in [".", "in.tgz"]:
                with self.subTest(paths=paths, root=root):
                    [(_, names)] = self.pairs("run", *(f"{root}/{path}" for path in paths), *NAMES)
                    self.assertEqual(sorted(names), wanted)
        self.assertEqual(self.results("find", "a", "--db", "in.tgz/d/last"), [{"k": "mon/a"}])
        for target in ["../../x.json", "/x.json", "lost.json", "absent.json"]:
            with tarfile.open(self.folder / "in.tar", "w") as archive:
                link = tarfile.TarInfo("lost.json")
                link.type, link.linkname = tarfile.SYMTYPE, target
                archive.addfile(link)
            self.refuses("find", "in.tar", says="in.tar/lost.json is a link to something that the archive lacks")

    def test_joined_zip_files_are_refused(self):
        self.write("both.zip", zipped({"a.jsonl": line("a")}) + zipped({"b.jsonl": line("b")}, b"note"))
        self.refuses("run", "both.zip", *NAMES, says="several zip files")

    def test_results_are_not_stored_in_a_folder_of_archives(self):
        self.write("days/one.zip", zipped({"a.jsonl": line("a")}))
        self.refuses("run", "days", *NAMES, "--db", "days", "--out", "names", says="next run", status=2)
        self.output("run", "days/one.zip", *NAMES, "--db", "days", "--out", "names")

    def test_a_tar_file_that_is_cut_at_any_block_is_refused(self):
        for dialect in [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT]:
            whole = tarred({"a.json": line(1), "b" * 200 + ".json": line(2)}, dialect)
            for size in range(512, len(whole.rstrip(b"\0")) + 512, 512):
                for content in [whole[:size], gzip.compress(whole[:size])]:
                    self.refuses("find", self.write("in.tar", content).name, says="cut short")
            self.write("in.tar", whole + tarred({"c.json": line(3)})[:1536])
            self.assertEqual(self.pairs("run", "in.tar", *NAMES), [(0, [1, 2, 3])])

    def test_two_members_with_one_path(self):
        members = {"a.json": line(1), "b.json": line(2), "./a.json": line(3)}
        self.write("in.tar", tarred(members))
        self.assertEqual(self.pairs("run", "in.tar", *NAMES), [(0, [2, 3])])
        self.write("in.zip", zipped(members))
        self.refuses("run", "in.zip", *NAMES, says=["in.zip/a.json", "more than once"])
        self.assertEqual(self.results("find", "in.zip/b.json"), [{"k": 2}])

    def test_an_accent_may_be_spelt_either_way(self):
        spellings = ["\u00e9", "e\u0301"]
        for stored in spellings:
            members = {f"{stored}/{stored}.json": line(1)}
            for content in [zipped(members), tarred(members), tarred(members, tarfile.GNU_FORMAT)]:
                self.write("in", content)
                for asked in spellings:
                    self.assertEqual(self.results("find", f"in/{stored}/{asked}.json"), [{"k": 1}])
                    self.assertEqual(self.results("find", asked, "--db", f"in/{asked}"), [{"k": 1}])

    def test_shuffled_members_under_any_limit(self):
        numbers = list(range(300))
        random.Random(1).shuffle(numbers)
        self.write("in.zip", zipped({f"{i:03}.json": line(i) + b" " * (i % 50 * 200) for i in numbers}))
        for memory in ["1G", "256K"]:
            self.assertEqual(self.pairs("run", "in.zip", *NAMES, "--memory", memory), [(0, sorted(numbers))])

    def test_the_cause_is_named(self):
        whole = zipped({"a.json": line(1), "b.json": line(2)})
        wrong_sum = whole.replace(struct.pack("<I", zlib.crc32(line(2))), b"1234")
        packed = gzip.compress(tarred({"a.json": line(1)}))
        for name, content, says in [
            ("in.zip", whole[: whole.index(b"PK\3\4", 1)], "cut short"),
            ("in.zip", b"", "cut short"),
            ("in.zip", wrong_sum, "damaged"),
            ("in.tgz", packed[:-8] + bytes(4) + packed[-4:], "damaged"),
            ("in.zip", zipped({"a.json": b"{}\n{"}), "in.zip/a.json:2"),
            ("in.zip", zipped({"a.png": b""}), "has no .json"),
            ("in.zip", zipped({"a.json": whole}), "in another archive"),
            ("in.xlsx", zipped({"xl/workbook.xml": b""}), "save the sheet as CSV"),
        ]:
            self.refuses("find", self.write(name, content).name, says=[name, says])


class Dumps(CommandTest):
    SHOP = [
        ("shop", "orders", {}, [bson(k="a", v=1), bson(k="a", v=2), bson(k="b", v=5)]),
        ("shop", "day totals", {}, [bson(k="c", v=7), bson(k="c", v=1)]),
        ("shop", "none", {}, []),
    ]
    ODD = [
        ("odd", "names", {"collation": {"locale": "en"}}, [bson(k="A")]),
        ("odd", "recent", {"viewOn": "names", "pipeline": []}, []),
        ("odd", "ticks", {"timeseries": {"timeField": "t"}}, []),
    ]

    def setUp(self):
        super().setUp()
        for root, ending, pack in [("plain", "", bytes), ("packed", ".gz", gzip.compress)]:
            self.write(f"{root}/prelude.json{ending}", pack(b"{}"))
            self.write(f"{root}/oplog.bson", pack(bson(op="n")))
            for db, name, options, documents in self.SHOP + self.ODD:
                stem = f"{root}/{db}/{name.replace(' ', '+')}"
                self.write(f"{stem}.metadata.json{ending}", pack(metadata(name, options).encode()))
                if name not in ["recent", "ticks"]:
                    self.write(f"{stem}.bson{ending}", pack(b"".join(documents)))
        self.write("all.archive", dump_archive(self.SHOP + self.ODD))
        self.write("all.gz", gzip.compress(dump_archive(self.SHOP + self.ODD)))
        self.write("shop.archive", dump_archive(self.SHOP))

    def test_every_form_gives_the_same(self):
        for db in ["plain/shop", "packed/shop", "all.archive/shop", "all.gz/shop/", "shop.archive"]:
            with self.subTest(db):
                self.assertEqual(self.pairs("run", "orders", "--db", db, *SUM), [("a", 3), ("b", 5)])
                self.assertEqual(self.pairs("run", "day totals", "--db", db, *SUM), [("c", 8)])
                self.assertEqual(self.results("find", "none", "--db", db), [])
                self.assertEqual(self.pairs("run", db, "--map", "emit(source())", "--reduce", "count"),
                                 [("day totals", 2), ("orders", 3)])
        self.refuses("find", "orders", "--db", "all.gz", says="did you mean --db all.gz/shop?")
        self.assertEqual(self.results("find", "packed/oplog.bson"), [{"op": "n"}])

    def test_what_the_metadata_says_is_not_ignored(self):
        for root in ["plain", "packed", "all.gz"]:
            for name, says in [("names", "collation"), ("recent", "--viewsAsCollections"), ("ticks", "mongoexport")]:
                self.refuses("find", name, "--db", f"{root}/odd", says=says)
            self.refuses("find", root, says="time-series")
        self.assertEqual(self.results("find", "all.gz/odd/names.bson", "--input-format", "bson"), [{"k": "A"}])

    def test_an_archive_is_checked_and_never_changed(self):
        self.refuses("run", "orders", "--db", "shop.archive", *SUM, "--out", "new", says="only read")
        whole = dump_archive(self.SHOP)
        changed = whole.replace(bson(k="b", v=5), bson(k="b", v=6))
        for content, says in [(whole[:-150], "cut short"), (changed, "damaged")]:
            self.write("bad.archive", content)
            self.refuses("find", "bad.archive", says=says)

    def test_a_new_result_is_one_that_mongorestore_finds(self):
        for db, file in [("plain/shop", "by+k.bson"), ("packed/shop", "by+k.bson.gz")]:
            self.output("run", "orders", "--db", db, *SUM, "--out", "by k")
            self.assertTrue((self.folder / db / file).exists())
            self.assertEqual(self.pairs("find", "by k", "--db", db), [("a", 3), ("b", 5)])

    def test_a_document_whose_length_spells_gzip(self):
        self.write("in.bson", bson(k="x" * (0x088B1F - 13)))
        self.assertEqual(self.pairs("run", "in.bson", "--map", "emit(0)", "--reduce", "count"), [(0, 1)])
