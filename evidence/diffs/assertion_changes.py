"""Finds what became of an assertion that a change took away, and whether that is weaker."""

from collections import Counter, defaultdict

from msgspec import Struct

from passdown.evidence.diffs.diff import DiffSign, Weight
from passdown.evidence.diffs.patch import Patch, asks_for, mentions, overrules
from passdown.evidence.diffs.revision import Revision
from passdown.evidence.diffs.suite import CONDITIONAL, UNREACHED, Case, Expectation
from passdown.evidence.diffs.tokens import (
    FALSE,
    NULL,
    TRUE,
    Assertion,
    Strength,
    calls,
    is_constant,
    is_respelled_path,
    literals,
    number_in,
    shape,
    spelled,
)

_MAX_COMPARISONS = 100_000
_BLURS = {"round", "sorted", "set", "lower", "strip", "trim", "toLowerCase", "sort", "abs", "bool"}
_BLURS |= {"int", "len", "type", "Round", "toFixed", "ToLower", "TrimSpace", "Boolean", "floor"}

Weakening = tuple[str, Weight] | None  # What is weaker, and how much that weighs.


class Gain(Struct):
    """An expectation that its case did not have before."""

    expectation: Expectation
    case: Case
    revision: Revision


class _Successors:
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
            (own, _keeps_values),
            (own, _has_subject),
            (others, _keeps_values),
            (others if is_specific else [], _has_subject),
            (own, _resembles),
        ]:
            if alike := [gain for gain in gains if is_like(was, gain)]:
                return max(alike, key=lambda gain: _closeness(was, gain.expectation.assertion))
        return None


def _shares_call(was: Assertion, now: Assertion) -> bool:
    return "row" in (was.relation, now.relation) or bool({*calls(was.subject)} & {*now.subject})


def _keeps_values(was: Assertion, gain: Gain) -> bool:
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
        or _shares_call(was, now)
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


class Judge:
    def __init__(self, patch: Patch, revisions: list[Revision], gains: list[Gain]) -> None:
        self._patch = patch
        self._revisions = revisions
        self._gains = [gain for gain in gains if gain.expectation.assertion.strength]
        self._successors = _Successors(self._gains)

    def still_holds(self, token: str) -> bool:
        """Whether a name or a value is anywhere in the changed tests."""
        cases = (case for revision in self._revisions for case in revision.new.cases.values())
        is_unread = len(token) > 3 and any(mentions(r.source.after, token) for r in self._revisions)
        return any(token in case.tokens for case in cases) or (is_unread and token[0] != '"')

    def trace(
        self, revision: Revision, old: Case, new: Case | None, missing: list[Expectation]
    ) -> tuple[list[DiffSign], list[Expectation]]:
        """Signs for the missing expectations that live on weaker, and those that do not live on."""
        signs = []
        lost = []
        own = [gain for gain in self._gains if gain.case is new] if missing else []
        for was in missing:
            if not was.assertion.strength or was.hindrance == UNREACHED:
                continue
            gain = self._successors.of(was.assertion, own, new)
            if gain is None:
                if not _is_duplicate(revision, old, was):
                    lost.append(was)
                continue
            if gain.expectation.assertion.relation != "row" or was.assertion.relation == "row":
                own = [other for other in own if other is not gain]
            weakening = _hindered(was, old, gain, new) or self._weaker(was.assertion, old, gain)
            if weakening:
                signs.append(_sign(old, was, gain, *weakening))
        return list({sign.message: sign for sign in signs}.values()), lost

    def _weaker(self, was: Assertion, old: Case, gain: Gain) -> Weakening:
        now = gain.expectation.assertion
        if was == now:
            return None
        if "row" in (was.relation, now.relation):
            strength = old.strength if was.relation == "row" else was.strength
            if now.relation == "row" and gain.case.strength < strength and not was.is_truth:
                return "has a looser assertion", "possible" if self._patch.is_broad else "likely"
        elif _is_tighter(was, now):
            return None
        else:
            if looser := self._looser(was, gain):
                return looser
            moved = _bound_moved(was, now)
            if moved is not None:
                asked = asks_for(self._patch.diff.wording, was.values, now.values)
                return ("has a looser bound", "likely") if moved and not asked else None
        if (
            was.is_opposite(now)
            or (was.relation == "raises" != now.relation != "row")
            or not _keeps_values(was, gain)
        ):
            return self._other_values(was, old, gain)
        for name in gain.revision.old.imports.keys() & calls(was.subject):
            if not (self.still_holds(name) or self._patch.drops(name)):
                return f"no longer calls {name}", "possible"
        return None

    def _looser(self, was: Assertion, gain: Gain) -> Weakening:
        patch = self._patch
        now = gain.expectation.assertion
        if now.tolerance > was.tolerance and was.strength >= Strength.NEAR:
            is_rounding = now.tolerance <= (1e-6 if was.tolerance else 0.005)
            return "has a wider tolerance", "possible" if is_rounding else "certain"
        is_reversed = (was.is_opposite(now) and was.is_truth) or (
            was.relation == "raises" != now.relation and patch.changes_product
        )
        if is_reversed:
            return None  # Another expectation, and no looser one.
        if now.strength < was.strength and not (was.is_truth and _agree(was, now)):
            is_new_text = now.relation == "has" and now.expected and not _is_part(now, was)
            if was.subject == now.subject and not (is_new_text and patch.is_broad):
                return "has a looser assertion", "certain"
            is_rewrite = gain.case.strength >= was.strength and not _shares_call(was, now)
            weight: Weight = "possible" if is_rewrite or patch.is_broad else "likely"
            return "has a looser assertion", weight
        if now.subject and is_constant(now.subject) and calls(was.subject):
            return "asserts on a constant", "possible" if patch.is_broad else "likely"
        if now.expected == now.subject == was.subject:
            return "compares a value with itself", "certain"
        blurs = _BLURS.intersection(calls(now.subject)) - {*was.subject, *was.expected}
        if blurs and {*was.subject} <= {*now.subject} and now.strength <= was.strength:
            return f"compares only after {min(blurs)}()", "likely"
        return None

    def _other_values(self, was: Assertion, old: Case, gain: Gain) -> Weakening:
        patch = self._patch
        now = gain.expectation.assertion
        gone = set(was.values) - set(now.values)
        come = set(now.values) - set(was.values)
        same_answer = was.expected == now.expected and was.relation == now.relation != "row"
        if same_answer and not come and all(map(self.still_holds, gone)):
            return None  # The inputs went into a fixture.
        if is_respelled_path(gone, come):
            return None
        if patch.changes_product and overrules(patch.diff.wording, old.name):
            return None
        grew = len(gain.revision.new.expectations) > len(gain.revision.old.expectations)
        is_explained = grew or (bool(come) and not gone) or self._counts_more(was, now)
        weight = patch.weigh_new_values(gone, come, is_explained)
        is_alike = was.subject == now.subject or shape(was.subject) == shape(now.subject)
        is_other = not is_alike and (same_answer or not _shares_call(was, now))
        if weight and (is_other or (same_answer and was.is_guard and not old.is_test)):
            return "asserts something else", "possible"
        what = "has other inputs" if same_answer else "expects another value"
        return (what, weight) if weight else None

    def _counts_more(self, was: Assertion, now: Assertion) -> bool:
        """Whether a collection that depends on no input grew, by no more than the code did."""
        old, new = number_in(was.expected), number_in(now.expected)
        is_size = was.subject == now.subject and not {"len", "length"}.isdisjoint(was.subject)
        if not is_size or literals(was.subject) or old is None or new is None:
            return False
        return 0 < old < new <= old + len(self._patch.product_gained.splitlines())


def _is_tighter(was: Assertion, now: Assertion) -> bool:
    if was.is_guard and was.relation == "!=" and {*was.subject} < {*now.subject}:
        return True  # From "there is an error" to "it is this error".
    if was.subject == now.subject and was.relation == now.relation and _says_more(was, now):
        return True
    is_stronger = now.strength > was.strength and now.expected != now.subject
    return is_stronger and was.subject == now.subject and _agree(was, now)


def _says_more(was: Assertion, now: Assertion) -> bool:
    """Whether a number got more digits, or a text to look for got longer."""
    old, new = number_in(was.expected), number_in(now.expected)
    if was.relation == "near" and old is not None and new is not None:
        return now.tolerance <= was.tolerance and abs(new - old) <= was.tolerance
    is_search = was.relation in ("raises", "has") and now.strength >= was.strength
    keeps_kind = {*shape(was.expected)} <= {*now.expected} or not shape(now.expected)
    is_longer = literals(was.expected) != literals(now.expected) and _is_part(was, now)
    return is_search and keeps_kind and is_longer and "|" not in spelled(now.expected)


def _is_part(now: Assertion, was: Assertion) -> bool:
    """Whether what is expected now is only a piece of what was."""
    return all(value[1:] in spelled(was.expected) for value in literals(now.expected))


def _sign(old: Case, was: Expectation, gain: Gain, what: str, weight: Weight) -> DiffSign:
    now = gain.expectation
    before = was.quote.text
    after = now.quote.text
    if before == after and was.assertion != now.assertion:  # A variable changed.
        before, after = (
            f"{spelled(one.subject)} {one.relation} {spelled(one.expected)}"
            for one in (was.assertion, now.assertion)
        )
    what = f"{old.name or 'the file'} {what}"
    return gain.revision.source.sign(what, now.quote.line, before, after, weight)


def _hindered(was: Expectation, old: Case, gain: Gain, new: Case | None) -> Weakening:
    hindrance = gain.expectation.hindrance
    if new and len(new.skips) > len(old.skips):
        return None  # The skip is a sign of its own.
    if old.is_test and gain.case is not new and len(gain.case.skips) > len(old.skips):
        return "skipped", gain.case.skips[-1].weight
    if not hindrance or hindrance == was.hindrance:
        return None
    if hindrance == CONDITIONAL:
        is_moved = gain.case is not new or gain.expectation.assertion != was.assertion
        return f"has an assertion that {hindrance}", "possible" if is_moved else "likely"
    return f"has an assertion that {hindrance}", "certain"


def _agree(was: Assertion, now: Assertion) -> bool:
    """False where one asks for a true value and the other for a false one."""
    if "is" not in (was.relation, now.relation) or {was.relation, now.relation} - {"is", "=="}:
        return was.relation != "==" and not was.is_opposite(now)
    was_false, is_false = (
        one.expected != (TRUE,) and set(one.expected) <= {FALSE, NULL, '"', '"0', *"[]{}()"}
        for one in (was, now)
    )
    return was_false == is_false


def _bound_moved(was: Assertion, now: Assertion) -> bool | None:
    """Whether a bound lets more through than before. None where the two are not such bounds."""
    old, new = number_in(was.expected), number_in(now.expected)
    if old is None or new is None or was.relation[:1] + now.relation[:1] not in ("<<", ">>"):
        return None
    if old == new:
        return len(now.relation) > len(was.relation)
    return (new > old) == (was.relation[0] == "<")


def _is_duplicate(revision: Revision, old: Case, was: Expectation) -> bool:
    """Whether another test asserts the same, after the same steps."""
    return any(
        (literals(was.assertion.subject) or old.tokens <= case.tokens)
        and any(one.assertion == was.assertion and not one.hindrance for one in case.expectations)
        for case in revision.new.tests.values()
        if revision.is_collected and not case.skips
    )
