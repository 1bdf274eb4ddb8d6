"""The package as it is installed: its import, its types, and its page of the docs."""
import doctest
import re
import subprocess
import sys
from pathlib import Path

import mapfold
from support import MARKS, ROOT, command, python


def test_import_needs_no_heavy_module() -> None:
    added = python("import sys; old = set(sys.modules); import mapfold; print(*set(sys.modules) - old)").split()
    assert "mapfold._native" in added and not {"pyarrow", "numpy", "json", "decimal", "inspect"} & set(added)
    assert command("--version").stdout == f"mapfold {mapfold.__version__}\n"


def test_pyarrow_is_needed_only_for_parquet() -> None:
    assert python(f"""if 1:
        import sys, mapfold
        results = mapfold.find({MARKS!r})
        sys.modules["pyarrow"] = None
        try: results.write("a.parquet")
        except mapfold.Error as error: print(error)
        del sys.modules["pyarrow"]
        import pyarrow
        print(len(pyarrow.table(results)))""") == "Parquet needs pyarrow: pip install pyarrow\n10\n"


def test_docstrings_list_the_commands_options() -> None:
    for function in mapfold.run, mapfold.find, mapfold.join, mapfold.aggregate:
        flags = set(re.findall(r"(?m)^ +--([a-z-]+)", command(function.__name__, "--help").stdout))
        listed = {name.replace("_", "-") for name in re.findall(r"(?m)^ +([a-z_]+): ", function.__doc__ or "")}
        assert {"skip-bad", "threads"} < listed < flags


def test_stubs_catch_wrong_calls() -> None:
    Path("use.py").write_text("""if 1:
        import pathlib, mapfold
        results = mapfold.run(pathlib.Path(), map=lambda d: [(d["a"], 1)], reduce={"n": lambda k, v: sum(v)}, top=3)
        plan: str = mapfold.join(results, [{"a": 1}], on="a", kind="left", explain=True)
        mapfold.aggregate(["a", "b"], pipeline=[{"$count": "n"}], memory="1G").write("a.csv")
        line: str = mapfold.Error().place
        mapfold.find("a", limit="3")
        mapfold.find("a", qeury="a")
        mapfold.run("a", map="emit(a)")
        mapfold.join("a", "b", on="a", kind="outer")
        mapfold.find(5)
        results.upper()""")
    done = subprocess.run([sys.executable, "-m", "mypy", "--strict", "use.py"], capture_output=True, text=True)
    assert set(re.findall(r"(?m)^(.*): error", done.stdout)) == {f"use.py:{line}" for line in range(7, 13)}, done.stdout


def test_examples_in_the_docs() -> None:
    for page in ROOT / "README.md", ROOT / "docs/python.md":
        text = "\n".join(re.findall(r"(?ms)^```pycon\n(.*?)^```$", page.read_text()))
        examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
        outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
        assert outcome.attempted and not outcome.failed
