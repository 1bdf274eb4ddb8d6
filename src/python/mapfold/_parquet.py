"""Parquet, by pyarrow."""
from __future__ import annotations

import os
from collections.abc import Callable
from io import BufferedIOBase
from types import ModuleType

from ._native import Error


def is_named(path: str) -> bool:
    return path.rstrip("/").lower().endswith(".parquet")


def conversion(path: str) -> str:
    return f"convert it with mapfold.find({path!r}).write({os.path.basename(path.rstrip('/')) + '.jsonl'!r})"


def imported(part: str) -> ModuleType:
    try:
        return __import__("pyarrow." + part)
    except ImportError as error:
        raise Error("Parquet needs pyarrow: pip install pyarrow") from error


def type_of(partitions: list[str]) -> str:
    import re

    are_whole = all(re.fullmatch("0|-?[1-9][0-9]{0,17}|__HIVE_DEFAULT_PARTITION__", each) for each in partitions)
    return "int64" if are_whole else "string"


def opener(path: str) -> Callable[[list[str] | None], object]:
    """Reads a file, or a folder of them whose subfolders may name columns, as in `year=2024`."""
    is_folder = os.path.isdir(path)
    arrow = imported("parquet")
    if is_folder:
        imported("dataset")

    def chosen(names: list[str], wanted: list[str] | None) -> list[str] | None:
        # With all columns at hand, an error can suggest the name that was meant.
        return wanted if wanted and all(names.count(name) == 1 and "." not in name for name in wanted) else None

    def open_file(wanted: list[str] | None) -> object:
        file = arrow.parquet.ParquetFile(arrow.OSFile(path), pre_buffer=False)
        schema = file.schema_arrow
        if columns := chosen(schema.names, wanted):
            schema = arrow.schema(map(schema.field, columns))
        return arrow.RecordBatchReader.from_batches(schema, file.iter_batches(columns=columns))

    def open_folder(wanted: list[str] | None) -> object:
        # Left to itself, pyarrow would drop the columns that the first file lacks and folders such as `_id=1`,
        # and read `zip=01234` as a number.
        from urllib.parse import unquote

        folder = os.path.abspath(path)
        files = []
        keys: dict[str, list[str]] = {}
        for file in arrow.dataset.dataset(folder, arrow.schema([]), ignore_prefixes=["."]).files:
            *parents, name = os.path.relpath(file, folder).split("/")
            if not name.startswith("_") and all("=" in part for part in parents if part.startswith("_")):
                files.append(file)
                for key, value in (part.split("=", 1) for part in parents if "=" in part):
                    keys.setdefault(unquote(key), []).append(value)
        stored = arrow.unify_schemas([arrow.schema([]), *map(arrow.parquet.read_schema, files)])
        types = {key: stored.field(key).type if key in stored.names else type_of(keys[key]) for key in keys}
        parts = arrow.dataset.partitioning(arrow.schema(types), flavor="hive")
        schema = arrow.unify_schemas([stored, parts.schema])
        found = arrow.dataset.dataset(files, schema, partitioning=parts, partition_base_dir=folder)
        return found.scanner(columns=chosen(schema.names, wanted)).to_reader()

    return open_folder if is_folder else open_file


def write(results: object, file: BufferedIOBase) -> None:
    arrow = imported("parquet")
    batches = arrow.RecordBatchReader.from_stream(results)
    try:
        with arrow.parquet.ParquetWriter(file, batches.schema) as writer:
            for batch in batches:
                if batch.num_rows and not batch.num_columns:
                    raise Error("the results have no fields, and Parquet cannot hold rows with no columns")
                writer.write_batch(batch)
    except arrow.ArrowException as error:
        raise Error(f"pyarrow cannot write the results as Parquet: {error}") from error
