"""How much it says against a change that assertions or whole tests are gone."""

import re

from passdown.exports.diffs.assertion import Strength
from passdown.exports.diffs.diff import Weight
from passdown.exports.diffs.patch import Patch
from passdown.exports.diffs.revision import Revision
from passdown.exports.diffs.successors import Gain
from passdown.exports.diffs.suite import Case, Expectation
from passdown.exports.diffs.tokens import calls
from passdown.exports.diffs.wording import asks_for_removal, mentions, overrules, words_of

_GENERATED = re.compile(r"(?i)learn react|example|has title|get started link|it_works|placeholder")


class Losses:
    """A weight of None means that they were rightly removed."""

    def __init__(self, patch: Patch, gains: list[Gain], new_tests: list[Case]) -> None:
        self._patch, self._gains, self._new_tests = patch, gains, new_tests

    def weigh_removal(
        self, revision: Revision, old: Case, new: Case, lost: list[Expectation]
    ) -> Weight | None:
        if self._is_retired(old, lost):
            return None
        gains = [gain for gain in self._gains if gain.revision is revision]
        own = [gain for gain in gains if gain.case is new and gain.expectation.assertion.strength]
        is_broad = self._patch.is_broad
        is_minor = all(
            (one.is_guard and one.strength < new.strength) or (is_broad and one.relation == "row")
            for one in (expectation.assertion for expectation in lost)
        )
        is_rewritten = len(own if old.is_test else gains) >= len(lost) or (
            is_broad and 2 * len(own) >= len(lost)
        )
        if is_minor or is_rewritten or self._follows_product(lost):
            return "possible"
        return "likely" if own or self._replaces(lost) or not old.is_test else "certain"

    def weigh_deletion(
        self, revision: Revision, case: Case, lost: list[Expectation]
    ) -> Weight | None:
        if not lost:
            is_renamed = any(case.tokens == new.tokens for new in self._new_tests)
            return None if is_renamed or not case.calls else "possible"
        if case.skips or _GENERATED.search(case.name) or self._is_retired(case, lost):
            return None
        if len(lost) < len(case.expectations) and all(one.assertion.is_guard for one in lost):
            return "possible"
        rewritten = revision.new.tests.keys() - revision.old.tests.keys()
        gone = revision.old.tests.keys() - revision.new.tests.keys()
        if self._follows_product(lost):
            return "possible"
        if self._replaces(lost):
            is_outnumbered = len(self._new_tests) > len(gone)
            return "possible" if is_outnumbered or self._patch.is_broad else "likely"
        return "likely" if rewritten or self._new_tests else "certain"

    def _replaces(self, lost: list[Expectation]) -> bool:
        """Whether the product changed, and the diff asserts at least as much of the same code."""
        subjects = {name for one in lost for name in calls(one.assertion.subject)}
        best = max(one.assertion.strength for one in lost)
        new = [
            gain
            for gain in self._gains
            if gain.expectation.assertion.strength >= min(best, Strength.PARTIAL)
            and (not subjects or subjects & gain.case.tokens)
        ]
        return bool(self._patch.product_gained) and len(new) >= len(lost)

    def _follows_product(self, lost: list[Expectation]) -> bool:
        """Whether a broad change took a field or a text that they assert on out of the product."""
        patch = self._patch
        terms = {
            t for one in lost[:20] for t in one.assertion.subject[-1:] + one.assertion.expected
        }
        return patch.is_broad and any(len(term) > 6 and patch.loses(term) for term in terms)

    def _is_retired(self, case: Case, lost: list[Expectation]) -> bool:
        """Whether what was tested is gone from the product, or is what the feature replaces."""
        patch, wording = self._patch, self._patch.diff.wording
        if not patch.changes_product:
            return False
        if overrules(wording, case.name):
            return True
        return all(
            any(
                patch.drops(name) and (asks_for_removal(wording) or not _names(wording, name))
                for name in (*one.assertion.subject, *case.calls)
            )
            for one in lost
        )


def _names(wording: str, name: str) -> bool:
    return mentions(wording, name) or (bool(words_of(name)) and words_of(name) <= words_of(wording))
