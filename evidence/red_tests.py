"""Whose the red tests of a shared suite are, where no proof has named them yet."""

import re

from passdown.model.checks import CheckRan
from passdown.model.state import Feature, State

_FILLERS = {"test", "tests", "pytest", "spec", "python", "with", "that", "from", "when", "into"}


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


def _unfinished(state: State, feature: Feature) -> list[Feature]:
    return [other for other in state.plan if not other.passes and other.key != feature.key]


def _is_named_for(features: list[Feature], test: str, state: State) -> bool:
    """Whether one of them shares more words with the test's name than any other feature does."""
    words, keys = _words(test), {feature.key for feature in features}
    shared = {
        each.key: len(words & _words(f"{each.id} {each.description} {each.verify or ''}"))
        for each in state.plan
    }
    rest = max((count for key, count in shared.items() if key not in keys), default=0)
    return any(shared.get(key, 0) > rest for key in keys)


def _words(text: str) -> set[str]:
    """Those that can tell features apart: ids such as `f02`, and words of four letters or more."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    found = set(re.findall(r"[a-z]+\d+|[^\W\d_]{4,}", spaced)) - _FILLERS
    return {word.removesuffix("s") for word in found}
