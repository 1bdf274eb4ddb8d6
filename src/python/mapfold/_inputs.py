"""What a job may be given to read."""
from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sized
from itertools import chain

from . import _parquet
from ._native import Documents, Error
from ._results import Results

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def opened(source: object, timezone: str) -> Documents | list[bytes]:
    """Documents, or the paths for the library to read."""
    name = type(source).__name__
    if isinstance(source, Results):
        return source._documents
    if hasattr(source, "__arrow_c_stream__"):
        # What has a length is a table, and gives a new stream each time.
        if isinstance(source, Sized):
            return Documents.of_tables([(name.encode(), lambda columns: with_index(source))])
        return Documents.of_stream(source, name)
    if isinstance(source, (str, os.PathLike)):
        return files([source])
    if isinstance(source, (Mapping, bytes, set)) or hasattr(source, "read") or not isinstance(source, Iterable):
        hint = ": put a single document in a list" if isinstance(source, Mapping) else ""
        raise Error(f"an input is a path, a list of paths or of dicts, or an Arrow stream, not a {name}{hint}")
    items = iter(source)
    for first in items:
        if isinstance(first, (str, os.PathLike)):
            return files([first, *items])
        if hasattr(first, "__arrow_c_stream__"):
            raise Error("a job reads one table or one job's results: concatenate them first")
        return Documents.of_objects(chain([first], items), timezone, name)
    return Documents.of_objects([], timezone, name)


def with_index(table: Any) -> object:
    """pandas leaves an index of evenly spaced numbers out of its stream, even one that was a column."""
    is_range = type(getattr(table, "index", None)).__name__ == "RangeIndex" and table.ndim == 2
    return table.reset_index() if is_range and table.index.name not in (None, *table.columns) else table


def files(given: list[object]) -> Documents | list[bytes]:
    paths = []
    for path in given:
        if not isinstance(path, (str, os.PathLike)):
            raise Error(f"a list of paths cannot also hold a {type(path).__name__}")
        paths.append(os.fsdecode(path))
    tables = [path for path in paths if _parquet.is_named(path)]
    if not tables:
        return [os.fsencode(path) for path in paths]
    if len(tables) < len(paths):
        raise Error(f"one input cannot have both Parquet and other files: {_parquet.conversion(tables[0])}")
    return Documents.of_tables([(os.fsencode(path), _parquet.opener(path)) for path in paths])
