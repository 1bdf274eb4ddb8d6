"""Arrow and Parquet, against pyarrow, Polars, pandas and DuckDB."""
import gc
import itertools
import random
import re
import uuid
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import mapfold
from support import MARKS, command, failure, remedy, totals

UTC = timezone.utc
TEXTS = ["", "é", "twelve bytes", "thirteen byte", "😀" * 20]
BYTES = [text.encode() + b"\xff" for text in TEXTS] + [b""]
TIMES = [datetime(2024, 2, 29, 23, 59, 59, tzinfo=UTC), datetime(1900, 1, 1, tzinfo=UTC)]
FINE_TIMES = [*TIMES, datetime(1969, 12, 31, 23, 59, 59, 999_999, UTC)]
SCALARS: list[tuple[Any, list[Any]]] = [
    (pa.null(), [None]), (pa.bool_(), [True, False]),
    *((getattr(pa, f"int{bits}")(), [-2 ** (bits - 1), 2 ** (bits - 1) - 1]) for bits in (8, 16, 32, 64)),
    *((getattr(pa, f"uint{bits}")(), [0, 2 ** bits - 1]) for bits in (8, 16, 32, 64)),
    (pa.float32(), [0.1, float("-inf")]), (pa.float64(), [0.1, 1e308, 2.0]),
    *((kind(9, 2), [Decimal("-1234567.89"), Decimal("0.10"), Decimal(0)]) for kind in (pa.decimal32, pa.decimal64)),
    *((kind(38, 4), [Decimal("-" + "9" * 30 + ".9999"), Decimal(10 ** 33)]) for kind in (pa.decimal128, pa.decimal256)),
    (pa.decimal128(5, -2), [Decimal(-500)]),
    *((kind(), TEXTS) for kind in (pa.string, pa.large_string, pa.string_view)),
    *((kind(), BYTES) for kind in (pa.binary, pa.large_binary, pa.binary_view)), (pa.binary(2), [b"\0\1", b"ab"]),
    (pa.timestamp("s", "Asia/Tokyo"), TIMES), (pa.timestamp("ms", "+05:30"), TIMES),
    (pa.timestamp("us", "UTC"), FINE_TIMES), (pa.timestamp("ns", "America/New_York"), FINE_TIMES),
]


def random_column(chance: random.Random, size: int, depth: int) -> Any:
    """A slice, with nulls and slices at every level."""
    before = chance.randrange(10)
    whole = before + size
    mask = pa.array([chance.random() < 0.2 for _ in range(whole)], pa.bool_())
    form = chance.randrange(9) if depth else 0
    if form < 2:
        kind, values = chance.choice(SCALARS)
        array = pa.array([None if gap.as_py() else chance.choice(values) for gap in mask], kind)
    elif form == 2:
        array = pa.StructArray.from_arrays([random_column(chance, whole, depth - 1) for _ in "ab"], "ab", mask=mask)
    elif form == 3:
        ends = [0, *itertools.accumulate(chance.randrange(3) for _ in range(whole))]
        maker = chance.choice([pa.ListArray, pa.LargeListArray])
        array = maker.from_arrays(ends, random_column(chance, ends[-1], depth - 1), mask=mask)
    elif form == 4:
        starts, sizes = ([chance.randrange(3) for _ in range(whole)] for _ in range(2))
        maker = chance.choice([pa.ListViewArray, pa.LargeListViewArray])
        array = maker.from_arrays(starts, sizes, random_column(chance, 4, depth - 1), mask=mask)
    elif form == 5:
        array = pa.FixedSizeListArray.from_arrays(random_column(chance, 2 * whole, depth - 1), 2, mask=mask)
    elif form == 6:
        codes = [None if gap.as_py() else chance.randrange(3) for gap in mask]
        kind = chance.choice([pa.int8(), pa.uint32(), pa.int64()])
        array = pa.DictionaryArray.from_arrays(pa.array(codes, kind), random_column(chance, 3, 0))
    elif form == 7:
        ends = sorted({whole + 1, *(chance.randrange(whole + 1) + 1 for _ in range(3))})
        array = pa.RunEndEncodedArray.from_arrays(pa.array(ends, pa.int16()), random_column(chance, len(ends), 0))
    else:
        child = random_column(chance, whole, 0)
        choices = pa.array([chance.choice([2, 5]) for _ in range(whole)], pa.int8())
        array = pa.UnionArray.from_sparse(choices, [child, pa.nulls(whole, pa.int8())], ["a", "b"], [5, 2])
    return array.slice(before, size)


@pytest.mark.parametrize("seed", range(4))
def test_random_tables_go_in_and_out_unchanged(seed: int) -> None:
    chance = random.Random(seed)
    for _ in range(60):
        size = chance.choice([1, 7, 30])
        batch = pa.record_batch({name: random_column(chance, size, 3) for name in "xyz"})
        table = pa.Table.from_batches([batch.slice(1), batch.slice(0, 0), batch])
        rows = table.to_pylist()
        results = mapfold.find(table)
        assert list(results) == rows, table.schema
        assert list(mapfold.find(table, select="y")) == [row["y"] for row in rows]
        back = pa.table(results)
        back.validate(full=True)
        assert back.to_pylist() == rows, table.schema
        assert list(mapfold.find(pl.DataFrame(results))) == rows, back.schema


@pytest.mark.parametrize("array, values", [
    (pa.array(np.array([1.5, -2 ** -24, 65504, np.inf], np.float16)), [1.5, -2 ** -24, 65504, np.inf]),
    (pa.array([[("a", 1)], [], None], pa.map_(pa.string(), pa.int8())), [{"a": 1}, {}, None]),
    (pa.array([[(1, "a")]], pa.map_(pa.int8(), pa.string())), [[{"key": 1, "value": "a"}]]),
    (pa.UnionArray.from_dense(pa.array([0, 1, 0], pa.int8()), pa.array([0, 0, 1], pa.int32()),
                              [pa.array([1, 2]), pa.array(["a"])]).slice(1), ["a", 2]),
    (pa.array([uuid.UUID(int=1).bytes], pa.uuid()), [uuid.UUID(int=1)]),
    (pa.array(["[1]"], pa.json_()), ["[1]"]),
])
def test_other_types(array: Any, values: list[Any]) -> None:
    assert list(mapfold.find(pa.table({"v": array}), select="v")) == values
    assert list(mapfold.find(pa.chunked_array([array]))) == values


@pytest.mark.parametrize("kind", [pa.date32(), pa.date64(), pa.timestamp("us")])
def test_days_and_times_with_no_zone_are_local(kind: Any) -> None:
    table = pa.table({"d": pa.array([date(2024, 3, 1)]).cast(kind)})
    results = mapfold.find(table, select="{d, day: day(d)}", timezone="America/New_York")
    assert list(results) == [{"d": datetime(2024, 3, 1, 5, tzinfo=UTC), "day": 1}]
    assert pa.table(results).schema.field("d").type == pa.timestamp("ms", "America/New_York")


@pytest.mark.parametrize("array, message", [
    (pa.array([timedelta(1)]), "holds durations"),
    (pa.array([time(1)]), "holds times of day"),
    (pa.array([(1, 2, 3)], pa.month_day_nano_interval()), "holds intervals"),
    (pa.array([Decimal("1" * 35)]), "has a decimal of more than 34 digits"),
    (pa.array([2 ** 62], pa.timestamp("s")), "has a time that is out of range"),
    (pa.array([b"\xff"]).view(pa.string()), "has text that is not UTF-8"),
    (pa.array([[("a", 1), ("a", 2)]], pa.map_(pa.string(), pa.int8())), "has a map with a key twice"),
    (pa.array(pd.Series([pd.Period("2024-01")])), "has the extension type pandas.period"),
    (pa.StructArray.from_arrays([pa.array([1])] * 2, ["a", "a"]), "has the name a twice"),
    (pa.DictionaryArray.from_arrays([1], ["a"], safe=False), "has an index past its end"),
])
def test_a_column_with_no_counterpart_is_an_error_if_it_is_read(array: Any, message: str) -> None:
    table = pa.table({"s": pa.StructArray.from_arrays([array, pa.array([7])], ["odd", "n"])})
    assert f"Table:1: the column s.odd {message}" in str(failure(lambda: mapfold.find(table)))
    assert list(mapfold.find(table, select="s.n")) == [7]


def test_other_producers_and_consumers() -> None:
    columns = {"k": ["a", "b", "a"], "v": [1, None, 3]}
    for source in [
        pl.DataFrame(columns, schema={"k": pl.Categorical, "v": pl.UInt8}),
        pl.DataFrame(columns, schema={"k": pl.Enum(["b", "a"]), "v": pl.Decimal(10, 2)}),
        pd.DataFrame(columns).astype({"k": "category"}),
        duckdb.from_arrow(pa.table(columns)),
    ]:
        results = mapfold.run(source, map="emit(k, v)", reduce="sum")
        assert totals(results) == {"a": 4, "b": 0}
        assert duckdb.sql("SELECT * FROM results").fetchall() == pl.DataFrame(results).rows() == [("a", 4), ("b", 0)]
        assert pd.DataFrame.from_arrow(results).to_dict("records") == list(results)
    assert "did you mean k?" in str(failure(lambda: mapfold.run(pa.table(columns), map="emit(K)", reduce="count")))


@pytest.mark.parametrize("threads, memory", [(1, "1G"), (3, "1M")])
def test_types_are_judged_over_all_results(threads: int, memory: str) -> None:
    count = 150_000
    table = pa.table({"n": np.arange(count), "pad": ["x" * 30] * count})
    last = f"n == {count - 1}"
    select = f'if({last}, {{n: 0.5, late: ["a"], pad}}, this)'
    results = mapfold.find(table, select=select, threads=threads, memory=memory)
    back = pa.table(results)
    back.validate(full=True)
    assert back.schema == pa.schema({"n": pa.float64(), "pad": pa.string(), "late": pa.list_(pa.string())})
    assert back["n"].num_chunks > 1 and back["n"].to_pylist() == [*range(count - 1), 0.5]
    assert back["late"].null_count == count - 1 and back["late"][-1].as_py() == ["a"]
    mixed = mapfold.find(table, select=f'{{n: if({last}, "x", n)}}')
    assert f'the text "x" in document {count}' in str(failure(lambda: pl.DataFrame(mixed)))


@pytest.mark.parametrize("values, kind", [
    ([1, 2 ** 53, 2 ** 60, 0.5], pa.float64()),
    ([Decimal("1.50"), -7, Decimal("1E+3"), 2 ** 70], pa.decimal128(38, 2)),
    (FINE_TIMES, pa.timestamp("us", "UTC")),
    ([pd.Timestamp(-1, tz="UTC"), *TIMES], pa.timestamp("ns", "UTC")),
    ([uuid.UUID(int=5)], pa.uuid()),
    ([[], [None]], pa.list_(pa.null())),
    ([{}], pa.struct([])),
])
def test_a_type_holds_all_values_exactly(values: list[Any], kind: Any) -> None:
    column = pa.table(mapfold.find([{"v": value} for value in [None, *values]]))["v"]
    assert (column.type, column.to_pylist()) == (kind, [None, *values])


def test_results_that_are_no_objects_or_none() -> None:
    assert pa.table(mapfold.find([{"a": 1}, {"a": None}], select="a")).to_pydict() == {"this": [1, None]}
    assert pa.table(mapfold.find([{"a": {"b": 1}}, {"a": None}], select="a")).to_pydict() == {"b": [1, None]}
    assert pl.DataFrame(mapfold.find([])).shape == (0, 0)
    assert pa.table(mapfold.find([{}, {}])).num_rows == 2


@pytest.mark.parametrize("values, fault, mended", [
    ([1, "a"], 'which has the number 1 in document 1 and the text "a" in document 2', ["1", "a"]),
    ([2 ** 53 + 1, 0.5], "9007199254740993 in document 1", [2 ** 53 + 1, Decimal("0.5")]),
    ([Decimal("0.1"), 0.5], "0.5 in document 2", [Decimal("0.1"), Decimal("0.5")]),
    ([Decimal("1E+30"), Decimal("1E-10")], "need 41 digits", ["1E+30", "1E-10"]),
    ([Decimal("NaN"), None], "NaN", ["NaN", None]),
    ([{"$oid": "a" * 24}], "in document 1", ["a" * 24]),
    ([[1], [True]], "the elements of s.`a b`", ["[1]", "[true]"]),
    ([[1], {"a": 1}], "the array [1]", ["[1]", '{"a":1}']),
    ([{"\0": 1}], "a name with a NUL", ['{"\\u0000":1}']),
    ([datetime(3000, 1, 1), pd.Timestamp(1)], "too far", ["3000-01-01T00:00:00Z", "1970-01-01T00:00:00.000000001Z"]),
    ([{str(n): 1} for n in range(9000)], "9000 names", [f'{{"{n}":1}}' for n in range(9000)]),
    ([dict.fromkeys(map(str, range(17_000)))], "more than 16384 names", None),
])
def test_a_field_that_no_type_holds_names_its_remedy(values: list[Any], fault: str, mended: list[Any] | None) -> None:
    results = mapfold.find([{"k": 1, "s": {"a b": value, "c": 2}} for value in values])
    error = failure(lambda: pa.table(results))
    assert "s.`a b`" in str(error) and fault in str(error)
    table = pa.table(mapfold.find(results, select=remedy(error, "select")))
    assert mended is None or table.to_pylist() == [{"k": 1, "s": {"a b": value, "c": 2}} for value in mended]


def test_a_stream_is_read_once_and_only_as_far_as_needed(capsys: pytest.CaptureFixture[str]) -> None:
    def reader(batches: Any) -> Any:
        return pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches)

    def breaking() -> Iterator[Any]:
        yield batch
        raise OSError("the disk is gone")

    batch = pa.record_batch({"n": [1, 2]})
    assert len(mapfold.find(reader(itertools.repeat(batch)), limit=5)) == 5
    assert "the disk is gone" in str(failure(lambda: mapfold.find(reader(breaking()))))
    once = reader([batch])
    assert "only once" in str(failure(lambda: mapfold.join(once, once, on="n")))
    assert "did you mean n?" in str(failure(lambda: mapfold.find(pa.table(batch), select="N", limit=1)))
    assert len(mapfold.find(reader(itertools.repeat(batch)), select="N", limit=1)) == 1
    assert "did you mean n?" in capsys.readouterr().err

    # The last cell makes a join read its CSV anew.
    Path("a.csv").write_text("n,t\n" + "3,1\n" * 100_000 + "2,x\n")
    assert list(mapfold.join(reader([batch]), "a.csv", on="n", select="value.right.t")) == ["x"]
    assert list(mapfold.join("a.csv", reader([batch]), on="n", select="value.left.t")) == ["x"]


def test_memory_is_released_and_outlasts_its_maker() -> None:
    gc.collect()
    before = pa.total_allocated_bytes()
    table = pa.table({"n": pc.add(np.arange(50_000), 1), "t": pa.repeat("text", 50_000)})
    results = mapfold.find(table)
    mapfold.find(table.to_reader(), limit=1)
    with pytest.raises(mapfold.Error, match="Table:1:"):
        mapfold.run(table, map="emit(n, t)", reduce="sum")
    results.__arrow_c_stream__()
    stream = pa.RecordBatchReader.from_stream(results)
    del table, results
    gc.collect()
    assert pa.total_allocated_bytes() == before
    column = stream.read_all()["n"]
    del stream
    assert column.to_pylist() == list(range(1, 50_001))


def test_parquet_files_and_folders() -> None:
    marks = mapfold.find(MARKS)
    marks.write("a.parquet")
    assert pq.read_table("a.parquet").to_pylist() == list(mapfold.find(Path("a.parquet"))) == list(marks)
    pl.DataFrame({"sec": ["D", "D"], "extra": [1, 0], "wait": [timedelta(1)] * 2}).write_parquet("b.parquet")
    both = ["a.parquet", "b.parquet"]
    assert totals(mapfold.run(both, map="emit(sec, extra)", reduce="sum")) == {"A": 0, "B": 0, "C": 0, "D": 1}
    assert totals(mapfold.run(both, map="emit(source())", reduce="count")) == {"a": 10, "b": 2}
    assert failure(lambda: mapfold.find(both)).place == "b.parquet:1"
    assert "did you mean marks?" in str(failure(lambda: mapfold.find("a.parquet", select="mark")))

    for year, row in (2023, {"a": [1]}), (2024, {"a": [2], "b": ["new"]}):
        Path(f"c.parquet/year={year}").mkdir(parents=True)
        pq.write_table(pa.table(row), f"c.parquet/year={year}/part.parquet")
    assert list(mapfold.find("c.parquet/")) == [{"a": 1, "year": 2023, "b": None}, {"a": 2, "year": 2024, "b": "new"}]

    Path("bad.parquet").write_text("{}")
    for name in "bad.parquet", "absent.parquet":
        assert failure(lambda: mapfold.find(name)).place == name
    assert "convert it with mapfold.find('a.parquet')" in str(failure(lambda: mapfold.find([MARKS, "a.parquet"])))


@pytest.mark.parametrize("key, values", [("zip", ["01234", "1234"]), ("id", [3_000_000_000, None]), ("_id", [-1, 2])])
def test_partitions_keep_their_values(key: str, values: list[Any]) -> None:
    table = pa.table({"n": [0, 1], key: values})
    pq.write_to_dataset(table, "apart.parquet", [key])
    pl.DataFrame(table).write_parquet("inside.parquet", partition_by=key)
    for folder in Path("apart.parquet"), Path("inside.parquet"):
        (folder / "_temporary").mkdir()
        for name in "_SUCCESS", ".part.crc", "_temporary/part.parquet":
            (folder / name).touch()
        assert list(mapfold.find(folder, sort="n")) == table.to_pylist()


def test_a_named_index_is_a_field() -> None:
    frame = pd.DataFrame({"id": [1, 2, 3], "a": [4, 5, 6]})
    for source in frame, frame.set_index("id"), frame.set_index("id", drop=False):
        assert list(mapfold.find(source)) == frame.to_dict("records")


@pytest.mark.parametrize("zone, spelt", [("+05", "+05:00"), ("-0330", "-03:30"), ("+05:45", "+05:45")])
def test_an_offset_is_spelt_as_arrow_does(zone: str, spelt: str) -> None:
    assert pa.table(mapfold.find([{"at": TIMES[0]}], timezone=zone)).schema.types == [pa.timestamp("ms", spelt)]


@pytest.mark.parametrize("name", ["it's \"a\".parquet", "part-0"])
def test_the_command_names_the_line_that_reads_parquet(name: str) -> None:
    pq.write_table(pa.table({"a": [1]}), name)
    refusal = command("find", name).stderr
    line = re.search(r"import .*\.write\(.*\)", refusal)
    assert line, refusal
    exec(line[0], {})
    assert command("find", str(next(Path().glob("*.jsonl")))).stdout == '{"a":1}\n'
