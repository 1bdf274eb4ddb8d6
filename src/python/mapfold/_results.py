"""What a job gives."""
from __future__ import annotations

import os
from collections.abc import Iterator

from . import _parquet
from ._native import Documents, Error

TYPE_CHECKING = False  # importing `typing` would take as long as all the rest
if TYPE_CHECKING:
    from typing import Any

SHOWN_ROWS = 20
SHOWN_COLUMNS = 50
SHOWN_CHARACTERS = 100
FORMATS = {".parquet": "parquet", ".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".json": "json"}


class Results:
    """A job's documents, in memory or past its limit in a temporary file.

    They can be read any number of times: as dicts, as the input of another job, or as an Arrow stream, which is what
    `polars.DataFrame(results)` and `pyarrow.table(results)` take.

    counts: "input", "emit", "reduce" and "output" as in MongoDB's response, and the "skipped" bad lines
    counters: those that functors added to
    """

    __module__ = "mapfold"

    def __init__(self, documents: Documents, counts: dict[str, int], counters: dict[str, int]) -> None:
        self._documents = documents
        self.counts = counts
        self.counters = counters

    def _kept(self) -> Documents:
        """After `out`, the collection is read when it is first needed."""
        self._documents = self._documents.in_memory()
        return self._documents

    def __len__(self) -> int:
        return len(self._kept())

    def __iter__(self) -> Iterator[Any]:
        return iter(self._kept())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A row for each document, with types that are judged over all of them. No schema can be asked for."""
        return self._kept().stream()

    def write(self, path: str | os.PathLike[str], *, verbatim: bool = False) -> None:
        """Replaces a file, all at once. Its name says the format: .parquet, .csv, .tsv, .jsonl, or .json (an array).

        verbatim: in CSV, put no ' before text that a spreadsheet would run as a formula
        """
        form = FORMATS.get(os.path.splitext(path)[1].lower())
        if form is None:
            raise Error(f"cannot tell a format from {os.fspath(path)}: end it in one of {', '.join(FORMATS)}")
        target = os.path.realpath(path)
        draft = os.path.join(os.path.dirname(target), f".mapfold-{os.urandom(8).hex()}.tmp")
        try:
            with open(draft, "xb") as file:
                if os.path.exists(target):
                    os.chmod(draft, os.stat(target).st_mode)
                if form == "parquet":
                    _parquet.write(self, file)
                else:
                    self._documents.write(file.fileno(), os.fsencode(path), form, verbatim)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
        except OSError as error:
            raise Error(f"cannot write {os.fspath(path)}: {error.strerror or error}") from error
        finally:
            if os.path.exists(draft):
                os.unlink(draft)

    def _size(self) -> str:
        count = len(self)
        return f"{count:,} result{'s' * (count != 1)}" + f", of which the first {SHOWN_ROWS}" * (count > SHOWN_ROWS)

    def __repr__(self) -> str:
        from shutil import get_terminal_size

        table = self._kept().table(SHOWN_ROWS, get_terminal_size((120, 24)).columns)
        return table.replace(": --format jsonl or csv gives all\n", "\n") + f"({self._size()})"

    def _repr_html_(self) -> str:
        from html import escape

        names, *rows = self._kept().cells(SHOWN_ROWS)
        width = min(len(names), SHOWN_COLUMNS)

        def row(tag: str, cells: list[str]) -> str:
            cut = (text[:SHOWN_CHARACTERS] + "…" * (len(text) > SHOWN_CHARACTERS) for text in cells + [""] * width)
            return "<tr>" + "".join(f"<{tag}>{escape(next(cut))}</{tag}>" for _ in range(width)) + "</tr>\n"

        hidden = f"; {len(names) - width:,} more columns" * (len(names) > width)
        body = "".join(row("td", cells) for cells in rows)
        return f"<table><thead>{row('th', names)}</thead><tbody>{body}</tbody></table><p>{self._size()}{hidden}</p>"
