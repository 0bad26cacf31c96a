import shutil
from pathlib import Path

import pytest

from support import Repo


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    shutil.copy(Path.home() / ".gitconfig", tmp_path / "home")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def app(tmp_path):
    """A folder with neither git nor passdown."""
    (tmp_path / "app").mkdir()
    return Repo(tmp_path / "app")
