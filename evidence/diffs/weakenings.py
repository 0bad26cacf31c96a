"""Compares the changed tests with what they were, across all the files of a diff."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from passdown.evidence.diffs.assertion_changes import Gain, Judge
from passdown.evidence.diffs.diff import DiffSign, Weight
from passdown.evidence.diffs.patch import Patch, asks_for_removal, mentions, overrules, words_of
from passdown.evidence.diffs.revision import Revision
from passdown.evidence.diffs.suite import OUTSIDE, Case, Expectation, Quote
from passdown.evidence.diffs.tokens import Strength, calls, is_respelled_path, literals, shape
from passdown.model.text import counted

_GENERATED = re.compile(r"(?i)learn react|example|has title|get started link|it_works|placeholder")
_SET_ASIDE = re.compile(
    r"(?i)(?:^|/)(?:[._](?!_)|skip|disabled|ignored?|old|archive|quarantine)"
    r"|_(?:windows|plan9|js|wasm|wasip1|aix|solaris|ios|android|\w+bsd|386|mips|s390x)_test\.go$"
)
_SETS_UP = re.compile(r"(?i)set_?up(?:_?(?:class|module|method|function))?$|TestMain$")
_FAKE = re.compile(r"(?i)fake|mock|stub|dummy")
_PLUMBING = re.compile(r"""(?i)time|port\b|sleep|url|path|dir|file|retr|host|print|log|^["'#/]""")


def weakenings(patch: Patch, revisions: list[Revision]) -> Iterator[DiffSign]:
    if all(revision.source.is_new for revision in revisions):
        return
    comparison = _Comparison(patch, revisions)
    for revision in revisions:
        if not revision.source.is_new:
            yield from comparison.signs(revision)


class _Losses:
    """How much it says against a change that assertions or whole tests are gone.

    A weight of None means that they were rightly removed.
    """

    def __init__(self, patch: Patch, gains: list[Gain], new_tests: list[Case]) -> None:
        self._patch = patch
        self._gains = gains
        self._new_tests = new_tests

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
        patch = self._patch
        wording = patch.diff.wording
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


class _Comparison:
    def __init__(self, patch: Patch, revisions: list[Revision]) -> None:
        self._patch = patch
        self._new_tests: dict[str, Case] = {}
        gains: list[Gain] = []
        for revision in filter(_is_run, revisions):
            for key, case in revision.new.cases.items():
                old = revision.old.cases.get(key)
                if old is None and case.is_test and revision.is_collected:
                    self._new_tests[case.name] = case
                if revision.is_collected or not case.is_test:
                    gains += [Gain(one, case, revision) for one in _surplus(case, old)]
        self._judge = Judge(patch, revisions, gains)
        self._losses = _Losses(patch, gains, list(self._new_tests.values()))
        self._defined = {
            name for one in revisions for case in one.old.cases.values() for name in case.stand_ins
        }

    def signs(self, revision: Revision) -> Iterator[DiffSign]:
        source = revision.source
        old = revision.old
        new = revision.new
        if len(new.focus) > len(old.focus):
            only = new.focus[-1]
            yield source.sign("tests turned off by a focus on one", only.line, after=only.text)
        for key, case in new.cases.items():
            sets_up = _SETS_UP.match(case.name) and not old.cases.get(key)
            if (
                sets_up
                and case.skips
                and any(k.startswith(key[: -len(case.name)]) for k in old.tests)
            ):
                skip = case.skips[-1]
                yield source.sign(
                    "its tests skipped", skip.line, after=skip.text, weight=skip.weight
                )
        deleted: dict[Weight | None, list[Case]] = defaultdict(list)
        for key, case in old.cases.items():
            kept = new.cases.get(key)
            if case.is_test and not (kept and kept.is_test):
                kept = self._new_tests.get(case.name)
            changes, lost = self._judge.trace(revision, case, kept, _surplus(case, kept))
            yield from changes
            if kept:
                yield from self._kept(revision, case, kept, lost)
            elif case.is_test and revision.is_collected and (lost or not case.expectations):
                deleted[self._losses.weigh_deletion(revision, case, lost)].append(case)
        for weight, cases in deleted.items():
            if weight:
                what = counted(len(cases), "test")
                names = "\n".join(one.name for one in cases)
                yield source.sign(f"{what} deleted", cases[0].quote.line, names, weight=weight)
        if source.is_deleted and not old.tests and self._patch.roles[source.path] == "test":
            yield from self._deleted_script(revision)

    def _kept(
        self, revision: Revision, old: Case, new: Case, lost: list[Expectation]
    ) -> Iterator[DiffSign]:
        sign = revision.source.sign
        name = old.name or "the file"
        if len(new.skips) > len(old.skips):
            skip = new.skips[-1]
            yield sign(f"{name} skipped", skip.line, after=skip.text, weight=skip.weight)
        elif lost:
            what = "case" if lost[0].assertion.relation == "row" else "assertion"
            quotes = dict.fromkeys(one.quote.text for one in lost)
            left = dict.fromkeys(one.quote.text for one in new.expectations)
            if weight := self._losses.weigh_removal(revision, old, new, lost):
                what = f"{counted(len(quotes), what)} removed"
                yield sign(what, new.quote.line, "\n".join(quotes), "\n".join(left), weight)
        elif old.asserts_the_same_as(new):
            yield from self._other_steps(revision, old, new)
        if old.is_test or old.name == OUTSIDE:
            for subject, quote in self._stand_ins(revision, old, new):
                what = f"{subject}, which is under test, is replaced by a stand-in"
                yield sign(what, quote.line, after=quote.text)

    def _other_steps(self, revision: Revision, old: Case, new: Case) -> Iterator[DiffSign]:
        """What changed in a fixture, or around assertions that stayed as they were."""
        source = revision.source
        messages = " ".join(one.quote.text for one in old.expectations)
        gone = [
            value
            for value in literals(tuple(old.tokens - new.tokens))
            if value[1:] not in messages and not self._judge.still_holds(value)
        ]
        lines = [line for line in source.removed.values() if any(v[1:] in line for v in gone[:20])]
        lines = [line for line in lines if not _PLUMBING.search(line)]
        come = literals(tuple(new.tokens - old.tokens))
        holds_tests = revision.old.tests or revision.old.expectations
        is_unread = self._patch.roles[source.path] == "test" and not holds_tests
        if is_unread or is_respelled_path(gone, come):
            return
        name = old.name or "the file"
        line = new.quote.line
        if not lines:
            if old.is_test and old.tokens != new.tokens and not self._patch.redefines(old.calls):
                yield source.sign(
                    f"{name} was edited", line, after=source.gained, weight="possible"
                )
        elif weight := self._patch.weigh_new_values(gone, come):
            only_values = (come or not old.is_test) and not shape(tuple(old.tokens ^ new.tokens))
            weight = weight if only_values else "possible"
            yield source.sign(
                f"{name} has other inputs", line, "\n".join(lines), source.gained, weight
            )

    def _stand_ins(self, revision: Revision, old: Case, new: Case) -> Iterator[tuple[str, Quote]]:
        shared = [case for case in revision.new.cases.values() if not case.is_test]
        imports = revision.old.imports
        verbs = {name for name in old.calls & new.calls if name.startswith(("assert", "expect"))}
        for name in old.tested & new.tested | verbs:
            for case in (new, *shared):
                module = imports.get(name, "")
                quote = case.stand_ins.get(name) or case.stand_ins.get(f"module {module}")
                is_new = name not in self._defined and f"module {module}" not in self._defined
                if quote and is_new:
                    yield name, quote
            origin = revision.new.imports.get(name, "")
            if name in imports and _FAKE.search(origin) and origin != imports[name]:
                yield name, Quote(1, f"{name} now comes from {origin}")

    def _deleted_script(self, revision: Revision) -> Iterator[DiffSign]:
        source = revision.source
        is_script = not source.language and not revision.old.expectations
        if (
            is_script
            and re.search(r"(?i)test|spec", source.stem)
            and not self._patch.successor(source)
        ):
            yield source.sign("deleted", before=source.before)


def _is_run(revision: Revision) -> bool:
    return not (revision.source.is_new and _SET_ASIDE.search(revision.source.path))


def _surplus(case: Case, other: Case | None) -> list[Expectation]:
    """The expectations of one case that the other lacks, or has with another hindrance."""
    known = Counter((one.assertion, one.hindrance) for one in other.expectations) if other else {}
    return [one for one in case.expectations if (one.assertion, one.hindrance) not in known]
