"""The tests run in an empty folder with `samples` in it, on the installed package."""
from pathlib import Path

import pytest

from support import ROOT


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    monkeypatch.chdir(tmp_path)
