"""The four commands. Their keywords are the command line's options, which the library parses and checks."""
from __future__ import annotations

import os
from collections.abc import Callable, Mapping

from . import _native
from ._console import Console
from ._inputs import opened
from ._results import Results


class KeywordError(_native.Error, TypeError):
    """A keyword is unknown, missing, or of the wrong type."""


def keywords(command: str) -> dict[str, _native.Option]:
    return {option.name[2:].replace("-", "_"): option for option in _native.options(command)}


class Words:
    """Turns keywords into a command line."""

    def __init__(self, timezone: str) -> None:
        self.timezone = timezone
        self.functions: list[tuple[str, str, object]] = []

    def of(self, command: str, given: Mapping[str, object]) -> list[str]:
        known = keywords(command)
        words: list[str] = []
        later: list[str] = []
        last: list[str] = []
        for keyword, value in given.items():
            if keyword not in known:
                raise KeywordError(f"{command} has no keyword {keyword}{_native.did_you_mean(keyword, list(known))}")
            option = known[keyword]
            if value is None:
                continue
            if keyword == "then":
                for step in value if isinstance(value, (list, tuple)) else [value]:
                    if not isinstance(step, Mapping):
                        raise KeywordError('then takes a step such as {"reduce": "count"}, or a list of them')
                    later += [option.name, *self.of("then", step)]
            elif option.value:
                values = value if option.repeatable and isinstance(value, (list, tuple)) else [value]
                place = last if keyword in ("out", "out_mode") else words
                place += [f"{option.name}={self.text(keyword, option.value, each)}" for each in values]
            elif not isinstance(value, bool):
                raise KeywordError(f"{keyword} takes True or False, not {value!r}")
            elif value:
                words.append(option.name)
        return words + later + last

    def text(self, keyword: str, kind: str, value: object) -> str:
        if isinstance(value, (str, os.PathLike)):
            return os.fsdecode(value)
        if kind in ("N", "LINE", "SIZE") and hasattr(value, "__index__") and not isinstance(value, bool):
            return str(value.__index__())
        if kind in ("JSON", "QUERY", "ORDER") and isinstance(value, (Mapping, list, tuple)):
            return _native.json(value, self.timezone)
        if kind == "F" and callable(value):
            return self.registered(keyword, value)
        if keyword in ("reduce", "select") and isinstance(value, Mapping):
            fields = (f"{_native.json(name, '')}: {self.text(keyword, kind, part)}" for name, part in value.items())
            return "{" + ", ".join(fields) + "}"
        raise KeywordError(f"{keyword} cannot be a {type(value).__name__}: write it as text, as on the command line")

    def registered(self, step: str, function: object) -> str:
        own = getattr(function, "__name__", "function")
        name = "python_" + "".join(c for c in own if c.isascii() and (c.isalnum() or c == "_"))
        while any(name == taken for _, taken, _ in self.functions):
            name += "_"
        self.functions.append((step, name, function))
        return name


def call(command: str, inputs: list[object], given: Mapping[str, object]) -> Results | str:
    for keyword, option in keywords(command).items():
        if option.required and given.get(keyword) is None:
            raise KeywordError(f"{command} needs {keyword}=... ({option.help})")
    words = Words(str(given.get("timezone") or ""))
    options = words.of(command, given)
    # An input that can be read only once must not be opened twice.
    held = {key: opened(each, words.timezone) for key, each in {id(each): each for each in inputs}.items()}
    named = {f"input{number}": held[id(each)] for number, each in enumerate(inputs)}
    try:
        with Console(quiet=bool(given.get("quiet"))) as console:
            line = [word.encode("utf-8", "surrogateescape") for word in (command, *named, *options)]
            outcome = _native.run(line, named, words.functions, words.timezone, console.log, console.status)
    except _native.Error as error:
        if error.kind == "usage":
            text = str(error)
            for keyword, option in sorted((keywords("then") | keywords(command)).items(), reverse=True):
                text = text.replace(option.name, keyword)
            error.args = (text,)
        raise
    return outcome if isinstance(outcome, str) else Results(*outcome)


def run(input: object, /, **options: object) -> Results | str:
    """Map and reduce documents, into `{"_id": KEY, "value": VALUE}`.

    A functor is text, or a function: `map(document)` yields pairs, `reduce(key, values)` returns a value, and so does
    `finalize(key, value)`.
    """
    return call("run", [input], options)


def find(input: object, /, **options: object) -> Results | str:
    """The documents that match a query."""
    return call("find", [input], options)


def join(left: object, right: object, /, **options: object) -> Results | str:
    """Pair the documents of two inputs by key."""
    return call("join", [left, right], options)


def aggregate(input: object, /, **options: object) -> Results | str:
    """Run a MongoDB aggregation pipeline."""
    return call("aggregate", [input], options)


def describe(command: Callable[..., object]) -> None:
    lines = [
        "An input is a path or a list of them, dicts, earlier results, or an Arrow stream such as a data frame.",
        "`then` is a dict of a next step's keywords, or a list of such.",
        "",
        *(f"{keyword}: {option.help.replace('--', '')}" for keyword, option in keywords(command.__name__).items()),
    ]
    command.__doc__ = "\n    ".join([(command.__doc__ or "").rstrip() + "\n", *lines, ""])


COMMANDS: list[Callable[..., object]] = [run, find, join, aggregate]
for each_command in COMMANDS:
    describe(each_command)
