"""Which files define tests, told by name alone."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Literal

from passdown.exports.runners.registry import RUNNERS

Role = Literal["test", "settings", "expected"]


def role_of(path: str) -> Role | None:
    """What some runner takes the file for: a test, its own settings, or an expected result."""
    return next((role for role, names in _names().items() if names.search(path)), None)


def settings_among(paths: Iterable[str]) -> list[str]:
    """Quicker than asking for each role, where there are thousands of files."""
    return [p for p in filter(_names()["settings"].search, paths) if role_of(p) == "settings"]


@cache
def _names() -> dict[Role, re.Pattern[str]]:
    """The narrower roles come first, since their files lie among the tests."""
    names: dict[Role, list[str]] = {
        "expected": [name for runner in RUNNERS for name in runner.expected],
        "settings": [name for runner in RUNNERS for name in runner.settings],
        "test": [name for runner in RUNNERS for name in runner.tests],
    }
    return {role: re.compile(rf"(?:^|/)(?:{'|'.join(each)})\Z") for role, each in names.items()}
