"""MongoDB-style mapReduce over JSON, CSV, Parquet and data frames.

    totals = mapfold.run("orders/", map="emit(shop, total)", reduce="sum", query={"status": "paid"})
    polars.DataFrame(totals)

`run`, `find`, `join` and `aggregate` take the options of those commands as keywords, and give `Results`.
"""
from . import _native
from ._commands import aggregate, find, join, run
from ._native import Error
from ._results import Results

__all__ = ["Error", "Results", "aggregate", "find", "join", "run"]
__version__ = _native.version
