"""Whose the red tests of a shared suite are, where no proof has named them yet."""

import re
from functools import lru_cache
from typing import Literal

from passdown.model.checks import CheckRan
from passdown.model.state import Feature, State

Whose = Literal["own", "another's", "unknown"]

_FILLERS = {
    *("test", "tests", "pytest", "spec", "python", "app", "src", "lib", "def", "new", "get"),
    *("with", "that", "from", "when", "into", "the", "and", "for", "has", "can", "not", "are"),
    *("its", "all", "one", "any", "was", "out"),
}


def is_red_for_others(
    run: CheckRan, before: CheckRan | None, state: State, feature: Feature, changed: list[str]
) -> bool:
    """Whether only unfinished features' tests failed. `before` is the suite without the work."""
    red = set(run.red_tests)
    if not (red and run.tests and len(red) >= run.tests.failed):
        return False
    if any(name.partition("::")[0].endswith(path) for name in red for path in changed):
        return False
    if any(red.intersection(other.spent) for other in state.plan if other.passes):
        return False
    if before and before.tests and len(before.red_tests) >= before.tests.failed:
        if not red.issubset(before.red_tests):
            return False
        has_gained = run.tests.passed > before.tests.passed or len(red) < len(before.red_tests)
        if has_gained and not any(_is_named_for([feature], name, state) for name in red):
            return bool(_unfinished(state, feature))
    return all(is_named_for_another(name, state, feature) for name in red)


def is_named_for_another(test: str, state: State, feature: Feature) -> bool:
    return _is_named_for(_unfinished(state, feature), test, state)


def whose(text: str, state: State, feature: Feature) -> Whose:
    """By its words. Another feature's must have all that it shares with this one, and more."""
    words = _words(text)
    own = words & _words_of(feature)
    if _is_named_for([feature], text, state):
        return "own" if _is_telling(own, feature, state) else "unknown"
    shared = ((other, words & _words_of(other)) for other in state.plan)
    is_anothers = any(own < its and _is_telling(its, other, state) for other, its in shared)
    return "another's" if is_anothers else "unknown"


def _is_telling(shared: set[str], feature: Feature, state: State) -> bool:
    """One word may be chance, unless it is the id, or half of what sets the feature apart."""
    if len(shared) > 1 or feature.id.lower() in shared:
        return True
    others = (_words_of(other) for other in state.plan if other.key != feature.key)
    apart = _words(feature.description).difference(*others)
    return shared <= apart and len(apart) <= 2


def _unfinished(state: State, feature: Feature) -> list[Feature]:
    return [other for other in state.plan if not other.passes and other.key != feature.key]


def _is_named_for(features: list[Feature], test: str, state: State) -> bool:
    """Whether one of them shares more words with the test's name than any other feature does."""
    words, keys = _words(test), {feature.key for feature in features}
    shared = {each.key: len(words & _words_of(each)) for each in state.plan}
    rest = max((count for key, count in shared.items() if key not in keys), default=0)
    return any(shared.get(key, 0) > rest for key in keys)


def _words_of(feature: Feature) -> set[str]:
    return _words(f"{feature.id} {feature.description} {feature.verify or ''}")


@lru_cache(maxsize=4096)
def _words(text: str) -> set[str]:
    """Those that can tell features apart: ids such as `f02`, and words of three letters or more."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    found = set(re.findall(r"[a-z]+\d+|[^\W\d_]{3,}", spaced)) - _FILLERS
    return {word.removesuffix("s") for word in found}
