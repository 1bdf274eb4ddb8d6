"""A job's notes and progress, on `sys.stderr`."""
from __future__ import annotations

import sys
import time


class Console:
    def __init__(self, quiet: bool) -> None:
        self.stream = sys.stderr
        self.start = time.monotonic()
        self.shown = ""
        self.has_read = False
        in_notebook = type(self.stream).__module__.startswith("ipykernel.")
        shows = not quiet and (in_notebook or getattr(self.stream, "isatty", bool)())
        self.status = self.show if shows else None

    def __enter__(self) -> Console:
        return self

    def __exit__(self, *_: object) -> None:
        self.erase()

    def log(self, lines: str) -> None:
        self.erase()
        print(lines, end="", file=self.stream)

    def show(self, line: str) -> None:
        """The line is empty while no bytes have been read, and at the end."""
        seconds = int(time.monotonic() - self.start)
        if line or (seconds and not self.has_read):
            self.has_read = bool(line)
            self.shown = (line or f"running for {seconds} s").ljust(len(self.shown))
            print("\r" + self.shown, end="", file=self.stream, flush=True)

    def erase(self) -> None:
        # A notebook knows no escape codes.
        if self.shown:
            print("\r" + " " * len(self.shown), end="\r", file=self.stream, flush=True)
            self.shown = ""
