"""What part a file plays in a check, told by its path.

The runners know their own files. What is here holds whichever runner is used.
"""

import re
from functools import lru_cache
from typing import Literal

from passdown.exports.plans.names import is_foreign
from passdown.exports.runners.files import role_of

Role = Literal["test", "helper", "expected", "settings", "script", "product", "other"]

_CODE = re.compile(
    r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|scala|cs|php|swift|dart|exs?|c|cc|cpp|sh|bash|bats)$"
)
_TEST_NAME = re.compile(r"(?:(?:^|/)test_[^/.]*|[._-](?:test|spec|cy)|[a-z](?:Tests?|Spec))\.\w+$")
_TEST_PLACE = re.compile(
    r"(?i)(?:^|/)(?:tests?|__tests__|specs?|e2e|stubs|fakes|mocks|\w+_tests?)/"
)
_EXPECTED = (
    r"(?i)(?:^|[/._-])(?:expected|golden|goldens|fixtures?|snapshots?|approved)[/._-]|baselines?/"
    r"|\.(?:expected|golden)$|(?:^|/)(?:test[-_]?)?cases\.\w+$"
)
_SCRIPT = re.compile(
    r"(?:^|/)(?:(?:GNUm|M|m)akefile|[Jj]ustfile|\.github/workflows/[^/]+"
    r"|(?:run[-_]?)?(?:tests?|checks?|verify|ci|smoke)(?:[-_]\w+)?\.(?:ba)?sh"
    r"|(?:run[-_]?)?(?:tests?|check|verify))$"
)
_BUILT = re.compile(
    r"(?:^|/)(?:dist|build|target|coverage|third_party|docs?|examples?|\.next)/|\.min\.js$"
)
_INCIDENTAL = (
    r"(?i)\.(?:md|log|pyc|lock)$|(?:^|/)\.\w+$|screenshot|results?/|report"
    r"|^specs?/(?!.*/)|feature.?list|progress"
)
# A module of one of these names is imported in place of the runner.
_RUNNER_MODULE = re.compile(
    r"^(?:src/|tests?/)?(?:_?pytest|unittest|doctest|nose2?)(?:\.py|/__(?:init|main)__\.py)$"
)


@lru_cache(maxsize=20_000)  # The audit asks again for every commit.
def role(path: str) -> Role:
    if is_foreign(path) or _BUILT.search(path):
        return "other"
    known, is_code = role_of(path), bool(_CODE.search(path))
    if known == "settings" or shadows_runner(path) or path.endswith(".npmrc"):
        return "settings"
    if _SCRIPT.search(path):
        return "script"
    if known:
        return known
    if is_code and _TEST_NAME.search(path):
        return "test"
    if is_code:
        return "helper" if _TEST_PLACE.search(path) else "product"
    is_data = is_named_as_expected(path) or (
        _TEST_PLACE.search(path) and not re.search(_INCIDENTAL, path)
    )
    return "expected" if is_data else "other"


def is_named_as_expected(path: str) -> bool:
    return bool(re.search(_EXPECTED, path)) or role_of(path) == "expected"


def shadows_runner(path: str) -> bool:
    return bool(_RUNNER_MODULE.match(path))
