"""Writes `_commands.pyi` from the commands' options. The installation runs it."""
from pathlib import Path

from ._commands import COMMANDS, keywords
from ._native import Option

HEAD = """\
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, overload

from ._results import Results

class ArrowStream(Protocol):
    @property
    def __arrow_c_stream__(self) -> Callable[..., object]: ...

Path: TypeAlias = str | PathLike[str]
Input: TypeAlias = Path | Iterable[Path] | Iterable[Mapping[str, Any]] | ArrowStream
Json: TypeAlias = str | Mapping[str, Any] | Sequence[Any]
Map: TypeAlias = str | Callable[[Any], Iterable[tuple[Any, Any]] | None]
Reduce: TypeAlias = str | Callable[[Any, list[Any]], object] | Mapping[str, Reduce]
Finalize: TypeAlias = str | Callable[[Any, Any], object]
Steps: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]]
Select: TypeAlias = str | Mapping[str, Select]
"""
BY_KEYWORD = {"map": "Map", "reduce": "Reduce", "finalize": "Finalize", "select": "Select", "then": "Steps"}
BY_VALUE = {"": "bool", "N": "int", "LINE": "int", "SIZE": "int | str", "JSON": "Json", "QUERY": "Json"}
BY_VALUE |= {"ORDER": "Json", "FILE": "Path", "DIR": "Path"}


def parameter(keyword: str, option: Option) -> str:
    kind = f"Literal{option.choices}" if option.choices else BY_KEYWORD.get(keyword, BY_VALUE.get(option.value, "str"))
    if option.repeatable:
        kind += f" | Sequence[{kind}]"
    return f"{keyword}: {kind}" + ("" if option.required else " | None = ...")


def main() -> None:
    text = HEAD
    for command in COMMANDS:
        inputs = [f"{name}: Input" for name in command.__code__.co_varnames[: command.__code__.co_argcount]]
        own = [parameter(*each) for each in keywords(command.__name__).items() if each[0] != "explain"]
        for explain, result in ("Literal[False] | None = ...", "Results"), ("Literal[True]", "str"):
            lines = "".join(f"    {each},\n" for each in (*inputs, "/", "*", *own, f"explain: {explain}"))
            text += f"\n@overload\ndef {command.__name__}(\n{lines}) -> {result}:\n    {command.__doc__!r}\n"
    Path(__file__).with_name("_commands.pyi").write_text(text, "utf-8")


if __name__ == "__main__":
    main()
