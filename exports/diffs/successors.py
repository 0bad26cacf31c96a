"""Finds what became of an assertion that a change took away."""

from collections import Counter, defaultdict

from msgspec import Struct

from passdown.exports.diffs.assertion import Assertion
from passdown.exports.diffs.revision import Revision
from passdown.exports.diffs.suite import Case, Expectation
from passdown.exports.diffs.tokens import (
    calls,
    literals,
)

_MAX_COMPARISONS = 100_000


class Gain(Struct):
    """An expectation that its case did not have before."""

    expectation: Expectation
    case: Case
    revision: Revision


class Successors:
    def __init__(self, gains: list[Gain]) -> None:
        self._gains = gains
        self._same: dict[Assertion, list[Gain]] = defaultdict(list)
        for gain in self._gains:
            self._same[gain.expectation.assertion].append(gain)
        self._comparisons = 0

    def of(self, was: Assertion, own: list[Gain], case: Case | None) -> Gain | None:
        """The closest likeness wins, and of two alike, the one in the same case."""
        if same := self._same.get(was):
            return min(same, key=lambda g: (g.case is not case, bool(g.expectation.hindrance)))
        self._comparisons += len(self._gains)
        others = self._gains if self._comparisons < _MAX_COMPARISONS else []
        # Elsewhere, a subject such as `result` or `cart.total()` may be anything.
        is_specific = case is None or len(literals(was.subject)) > 0
        for gains, is_like in [
            (own, keeps_values),
            (own, _has_subject),
            (others, keeps_values),
            (others if is_specific else [], _has_subject),
            (own, _resembles),
        ]:
            if alike := [gain for gain in gains if is_like(was, gain)]:
                return max(alike, key=lambda gain: _closeness(was, gain.expectation.assertion))
        return None


def shares_call(was: Assertion, now: Assertion) -> bool:
    return "row" in (was.relation, now.relation) or bool({*calls(was.subject)} & {*now.subject})


def keeps_values(was: Assertion, gain: Gain) -> bool:
    """Whether every value of the old assertion is in the new one, in the same part."""
    now = gain.expectation.assertion
    if "row" in (was.relation, now.relation):
        if not was.values:
            return bool(set(calls(was.subject)) & gain.case.tested)
        shared = () if was.relation == now.relation else gain.case.shared_values
        rest = Counter(was.values) - Counter(now.values + shared)
        return not rest or (was.relation == "row" != now.relation and _is_label(was, rest))
    is_related = (
        literals(was.subject)
        or shares_call(was, now)
        or (was.subject[-1:] == now.subject[-1:] != (")",))
        or (was.values and was.expected == now.expected and not was.is_truth)
    )
    if not is_related:
        return False
    return literals(was.expected) == literals(now.expected) and not (
        Counter(literals(was.subject)) - Counter(literals(now.subject))
    )


def _is_label(row: Assertion, rest: Counter[str]) -> bool:
    """A row that is written out as a test leaves its first cell behind as the test's name."""
    return len(row.values) > 2 and list(rest.elements()) == [row.values[0]]


def _has_subject(was: Assertion, gain: Gain) -> bool:
    now = gain.expectation.assertion
    if was.relation == "row" == now.relation:
        return len(was.values) > 1 and was.values[:-1] == now.values[:-1]
    return was.subject == now.subject


def _resembles(was: Assertion, gain: Gain) -> bool:
    now = gain.expectation.assertion
    if was.relation == "row" == now.relation:
        return 2 * len(set(was.values) & set(now.values)) >= len(set(was.values))
    return bool(set(calls(was.subject)) & set(calls(now.subject))) or was.relation == now.relation


def _closeness(was: Assertion, now: Assertion) -> tuple[bool, bool, int, int]:
    shared = len({*was.subject, *was.expected} & {*now.subject, *now.expected})
    return was.subject == now.subject, was.expected == now.expected, shared, now.strength
