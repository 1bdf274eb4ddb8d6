"""Keywords, inputs and results."""
import json
import os
import re
import uuid
from collections import OrderedDict
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

import mapfold
from support import MARKS, command, failure, remedy, totals

UTC = timezone.utc
ORDERS = ["samples/customers.jsonl", "samples/transactions.jsonl"]
PIPELINE = [{"$group": {"_id": "$sec", "n": {"$sum": "$$step"}}}]


@pytest.mark.parametrize("name, inputs, keywords, flags", [
    ("run", [MARKS], dict(map="emit(sec, marks)", reduce="sum", query={"marks": {"$gt": 80}}, top=2, threads=1),
     ["--map", "emit(sec, marks)", "--reduce", "sum", "--query", "marks > 80", "--top", "2"]),
    ("run", [MARKS], dict(map="emit(sec)", reduce={"n": "count", "a b": "max(marks)"}, memory=1 << 26, having=None),
     ["--map", "emit(sec)", "--reduce", "{n: count, `a b`: max(marks)}"]),
    ("run", [MARKS], dict(map="function () { emit(this.sec, k) }", reduce="sum", scope={"k": 2}, lenient=False),
     ["--map", "emit(sec, 2)", "--reduce", "sum"]),
    ("find", [MARKS], dict(sort={"marks": -1}, limit=np.int64(3), select={"m": "-marks"}),
     ["--sort", "{marks: -1}", "--limit", "3", "--select", "{m: -marks}"]),
    ("find", [MARKS], dict(query={"sec": re.compile("^[ab]", re.I)}, select="-marks"),
     ["--query", 'sec != "C"', "--select=-marks"]),
    ("join", ORDERS, dict(on="[id]=[customer]", kind="left"), ["--on", "[id]=[customer]", "--kind", "left"]),
    ("join", ORDERS, dict(on="id=customer", kind="anti"), ["--on", "id=customer", "--kind", "anti"]),
    ("find", [MARKS], dict(sample=6, seed=0, per="sec", sort="desc(marks)", limit=1),
     ["--sample", "6", "--per", "sec", "--sort", "desc(marks)", "--limit", "1"]),
    ("run", [MARKS], dict(then=[{"map": lambda row: [(row["value"], 1)], "reduce": "sum"}, {"select": "value"}],
                          map="emit(marks)", reduce=lambda _, values: len(values)),
     ["--map", "emit(marks)", "--reduce", "count", "--then", "--map", "emit(value)", "--reduce", "count",
      "--select", "value"]),
    ("aggregate", [MARKS], dict(pipeline=PIPELINE, let={"step": 2}),
     ["--pipeline", json.dumps(PIPELINE), "--let", "{step: 2}"]),
])
def test_answers_as_the_command(name: str, inputs: list[str], keywords: dict[str, Any], flags: list[str]) -> None:
    expected = [json.loads(line) for line in command(name, *inputs, *flags).stdout.splitlines()]
    results = getattr(mapfold, name)(*inputs, **keywords)
    assert list(results) == list(results) == expected != []
    assert len(results) == len(expected)


def test_explain_gives_the_plan() -> None:
    assert mapfold.find(MARKS, limit=2, explain=True) == command("find", MARKS, "--limit", "2", "--explain").stdout


@pytest.mark.parametrize("keywords, message", [
    (dict(qeury="a"), "run has no keyword qeury; did you mean query?"),
    (dict(format="csv"), "run has no keyword format"),
    (dict(follow=True), "run has no keyword follow"),
    (dict(reduce=None), "run needs reduce="),
    (dict(lenient="no"), "lenient takes True or False"),
    (dict(limit=True), "limit cannot be a bool"),
    (dict(limit=0), "limit takes a whole number from 1 up, not 0"),
    (dict(query=len), "query cannot be a builtin_function_or_method"),
    (dict(then=True), "then takes a step such as"),
    (dict(then={"threads": 1}), "then has no keyword threads"),
    (dict(then={}), "then needs the options of a next step"),
    (dict(out=""), "out is empty"),
    (dict(out_mode="merge"), "out_mode goes with out NAME"),
    (dict(out="x", out_mode="marge"), "did you mean merge?"),
    (dict(order={"value": 1}, limit=2), "for the first results, give top=2"),
])
def test_wrong_calls_are_named_by_keyword(keywords: dict[str, Any], message: str) -> None:
    error = failure(lambda: mapfold.run(MARKS, **{"map": "emit(sec, marks)", "reduce": "sum", **keywords}))
    assert message in str(error) and "--" not in str(error)
    assert error.kind == "usage"


def test_errors_have_a_place_and_a_remedy(capsys: pytest.CaptureFixture[str]) -> None:
    Path("a.jsonl").write_text('{"a": 1}\n{"a": ]\n{"a": 2}\n')
    error = failure(lambda: mapfold.find("a.jsonl"))
    assert (error.kind, error.place, str(error)) == ("job", "a.jsonl:2", f"a.jsonl:2: {error.cause}")
    assert "skip_bad=True" in error.cause
    results = mapfold.find("a.jsonl", skip_bad=True)
    assert (list(results), results.counts["skipped"]) == ([{"a": 1}, {"a": 2}], 1)
    assert "skipped 1 bad line" in capsys.readouterr().err

    Path("b.json").write_text('{"rows": [{"a": 1}, {"a": 2}]}')
    records = remedy(failure(lambda: mapfold.find("b.json", select="a")), "records")
    assert list(mapfold.find("b.json", select="a", records=records)) == [1, 2]


def test_every_kind_of_input() -> None:
    rows = [{"a": 1}, {"a": 2}]
    for name, row in zip([os.fsdecode(b"\xff.jsonl"), "--top"], rows):
        Path(name).write_text(json.dumps(row))
    paths = [Path(os.fsdecode(b"\xff.jsonl")), "--top"]
    sources: list[Any] = [rows, tuple(rows), iter(rows), mapfold.find(rows), paths]
    for source in sources:
        assert list(mapfold.find(source)) == rows
    assert list(mapfold.run([], map="emit(a)", reduce="count")) == []
    assert len(mapfold.join(rows, rows, on="a")) == 2


@pytest.mark.parametrize("source, message", [
    ({"a": 1}, "put a single document in a list"),
    (5, "not a int"),
    ([MARKS, {}], "a list of paths cannot also hold a dict"),
    ([{}, {1: 2}], "list:2: a field's name is a str, unlike 1"),
    ([{"a": timedelta(1)}], "list:1: a document cannot hold a datetime.timedelta"),
    ([{"a": np.datetime64(1, "ns")}], "cannot hold a numpy.datetime64"),
    ([{"a": 10 ** 35 + 1}], "34 digits at most"),
    ([{"a": "\ud800"}], "list:1: UnicodeEncodeError"),
    ([pd.DataFrame(), pd.DataFrame()], "concatenate them first"),
    ("absent", "there is no file or collection named absent"),
])
def test_bad_inputs(source: Any, message: str) -> None:
    assert message in str(failure(lambda: mapfold.find(source)))


def test_a_cycle_and_needless_read_options_are_errors() -> None:
    cycle: list[Any] = []
    cycle.append(cycle)
    assert "nesting is deeper" in str(failure(lambda: mapfold.find([{"a": cycle}])))
    assert "no input is a file" in str(failure(lambda: mapfold.find([{"a": []}], records="a")))


def test_values_come_back_as_they_were() -> None:
    row = {
        "text": ["", "é\0😀"], "numbers": [0, -2 ** 63, 2 ** 63, 10 ** 30, 1.0, -0.0, float("inf"), Decimal("1.50")],
        "other": [None, True, b"", b"\xff", uuid.UUID(int=7), {}, {"": []}],
        "dates": [datetime(1, 1, 1, tzinfo=UTC), datetime(1969, 12, 31, 23, 59, 59, 999999, UTC)],
        "wrapped": [{"$oid": "0" * 24}, {"$timestamp": {"t": 1, "i": 2}}, {"$date": {"$numberLong": str(2 ** 60)}}],
    }
    assert repr(list(mapfold.find([row]))) == repr([row])


def test_values_with_one_meaning_are_converted() -> None:
    moved = OrderedDict(a=1, b=2)
    moved.move_to_end("a")
    given = [(1, 2), {3, 1}, moved, np.float32(0.5), np.bool_(True), np.arange(2), pd.NaT, bytearray(b"a")]
    assert repr(list(mapfold.find([{"v": given}], select="v"))) == repr(
        [[[1, 2], [1, 3], {"b": 2, "a": 1}, 0.5, True, [0, 1], None, b"a"]])


def test_dates_are_in_the_jobs_zone() -> None:
    rows = [{"at": datetime(2024, 7, 1, 0, 30)}, {"at": date(2024, 1, 1)}, {"at": datetime(2024, 1, 1, tzinfo=UTC)}]
    found = mapfold.find(rows, select="at", timezone="America/New_York")
    assert [each.isoformat() for each in found] == [
        "2024-07-01T00:30:00-04:00", "2024-01-01T00:00:00-05:00", "2023-12-31T19:00:00-05:00"]


def test_microseconds_are_kept_or_refused() -> None:
    early, late = (datetime(2024, 1, 1, 0, 0, 0, micros, UTC) for micros in (1100, 1200))
    rows = [{"k": 1, "at": late}, {"k": 1, "at": early}]
    assert list(mapfold.find(rows, query={"at": {"$gt": early}})) == rows[:1]
    assert list(mapfold.find(rows, query={"at": {"$in": [early]}})) == rows[1:]
    assert list(mapfold.find(rows, query='at == scope("at")', scope={"at": early})) == rows[1:]
    assert list(mapfold.find(rows, sort={"at": 1})) == rows[::-1]
    kept = mapfold.run(rows, map="emit(k)", reduce={name: f"{name}(at)" for name in ("min", "max", "last", "push")})
    assert totals(kept) == {1: {"min": early, "max": late, "last": early, "push": [late, early]}}
    assert list(mapfold.find(rows, select="text(at)", limit=1)) == ["2024-01-01T00:00:00.001200Z"]
    for name in "a.csv", "a.jsonl":
        kept.write(name)
        assert "2024-01-01T00:00:00.001100Z" in Path(name).read_text()

    for cutting in [
        lambda: mapfold.run(rows, map="emit(at)", reduce="count"),
        lambda: mapfold.run(mapfold.find(rows), map="emit(k)", reduce="count_distinct(at)"),
        lambda: mapfold.run(MARKS, map=lambda _: [(early, 1)], reduce="count"),
        lambda: mapfold.run(rows, map="function () { emit(1, this.at) }", reduce="max"),
        lambda: mapfold.join(rows, rows, on="at"),
        lambda: mapfold.find(rows, select='at - time("2024-01-01")'),
    ]:
        assert re.search(r'has whole milliseconds, unlike .* bucket\(X, "1ms"\)', str(failure(cutting)))
    cut = {early.replace(microsecond=1000): 2}
    assert totals(mapfold.run(rows, map='emit(bucket(at, "1ms"))', reduce="count")) == cut
    assert totals(mapfold.run(rows, map="emit(at)", reduce="count", lenient=True)) == cut
    assert "read it as Arrow" in str(failure(lambda: list(mapfold.find([{"at": pd.Timestamp(1, tz="UTC")}]))))


def test_out_stores_a_collection() -> None:
    Path("db").mkdir()
    for times in 1, 2:
        stored = mapfold.run([{"a": 1}], map="emit(a)", reduce="sum", db=Path("db"), out="n", out_mode="reduce")
        assert totals(stored) == totals(mapfold.find("n", db="db")) == {1: times}
    assert stored.counts == {"input": 1, "emit": 1, "reduce": 1, "output": 1, "skipped": 0}
    mapfold.run(MARKS, out="last", map="emit(sec)", reduce="count", then={"reduce": "max(value)"})
    assert totals(mapfold.find("last")) == {None: 4}


def test_cache_reads_only_what_is_new(capsys: pytest.CaptureFixture[str]) -> None:
    for name, total in ("a", 1), ("b", 2):
        Path("in").mkdir(exist_ok=True)
        Path(f"in/{name}.jsonl").write_text('{"n": 1}\n')
        assert totals(mapfold.run("in", reduce="sum(n)", cache=Path("kept"))) == {None: total}
    assert "of 2 files" in capsys.readouterr().err
    assert "is for files" in str(failure(lambda: mapfold.run([{"n": 1}], reduce="sum(n)", cache="kept")))
    assert "state" in str(failure(lambda: mapfold.run("in", map=lambda _: [(1, 1)], reduce="sum", cache="kept")))


def test_results_spill() -> None:
    rows = [{"n": n, "text": "x" * 50} for n in range(20_000)]
    assert list(mapfold.find(rows, sort={"n": -1}, memory="1M")) == rows[::-1]


def test_write_replaces_a_file_whole() -> None:
    results = mapfold.find([{"a": "=1", "b": {"c": 2}}])
    for name, text in {"a.csv": "a,b.c\n'=1,2\n", "a.tsv": "a\tb.c\n'=1\t2\n",
                       "a.jsonl": '{"a":"=1","b":{"c":2}}\n',
                       "a.json": '[{"a":"=1","b":{"c":2}}]\n'}.items():
        results.write(name)
        assert Path(name).read_text() == text
    os.chmod("a.csv", 0o600)
    results.write(Path("a.csv"), verbatim=True)
    assert (Path("a.csv").read_text(), os.stat("a.csv").st_mode & 0o777) == ("a,b.c\n=1,2\n", 0o600)

    Path("a.parquet").write_text("old")
    failure(lambda: mapfold.find([{"a": 1}, {"a": "x"}]).write("a.parquet"))
    assert "no fields" in str(failure(lambda: mapfold.find([{}, {}]).write("a.parquet")))
    assert "end it in one of" in str(failure(lambda: results.write("a.xlsx")))
    assert "cannot write absent/a.csv: No such file" in str(failure(lambda: results.write("absent/a.csv")))
    assert sorted(os.listdir()) == ["a.csv", "a.json", "a.jsonl", "a.parquet", "a.tsv", "samples"]
    assert Path("a.parquet").read_text() == "old"


def test_results_show_as_a_table() -> None:
    results = mapfold.find([{"<b>": {"n": n}, "t": "<script>\x1b"} for n in range(1000)])
    text, html = repr(results), results._repr_html_()
    assert text.splitlines()[2].split() == ["0", "<script>\\u001b"]
    assert text.endswith("(1,000 results, of which the first 20)")
    assert "<th>&lt;b&gt;.n</th>" in html and "<td>&lt;script&gt;" in html and html.count("<tr>") == 21
    assert repr(mapfold.find([])) == "(0 results)" and "0 results" in mapfold.find([])._repr_html_()
