import ast
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pytest

import mapfold

ROOT = Path(__file__).resolve().parents[2]
MARKS = "samples/marks.json"


def totals(results: Iterable[Any]) -> dict[Any, Any]:
    return {each["_id"]: each["value"] for each in results}


def failure(work: Callable[[], object]) -> mapfold.Error:
    with pytest.raises(mapfold.Error) as caught:
        work()
    error: mapfold.Error = caught.value
    return error


def remedy(error: Exception, keyword: str) -> Any:
    """The value that the message gives for a keyword."""
    found = re.search(keyword + r"""=("(\\.|[^"])*"|'(\\.|[^'])*')""", str(error))
    assert found, str(error)
    return ast.literal_eval(found[1])


def command(*words: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([os.environ["MAPFOLD"], *words], capture_output=True, text=True)


def python(script: str) -> str:
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
