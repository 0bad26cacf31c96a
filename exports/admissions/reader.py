"""Finds where the words that go with a pass give it away."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from passdown.exports.admissions import chinese, english_checks, english_work, outcomes
from passdown.exports.admissions.cues import CAVEAT, FAILING, KINDS, STUB, UNRUN, Cue
from passdown.exports.admissions.ratios import ratios
from passdown.exports.admissions.statements import Statement, plain, read_statements
from passdown.exports.admissions.subjects import FeatureSubject, named, shared_words

__all__ = ["CAVEAT", "FAILING", "KINDS", "STUB", "UNRUN", "Admission", "find_admissions"]

_CUES = (*chinese.CUES, *english_checks.CUES, *english_work.CUES)  # The first that fits decides.
_SHORTFALL = Cue(FAILING, "", "")
_QUOTED = r'"[^"]{1,80}"|“[^”]{1,80}”|「[^」]{1,80}」'
_HOW_CHECKED = r"\W*(?:(?:verification|testing|test) (?:method|approach)|verification|testing)\W*"
_WHO_WILL = r"\bwill be \w+ (?:in|by) "  # Names the features that end a stand-in.
_OF_THE_WHOLE = (
    r"\b(?:all|both|features|tests|suite|e2e|testing|verification|browser|environment)\b|[测验全]"
)
_ASKS_FOR_A_STAND_IN = (
    r"mock|stub|placeholder|fake|dummy|simulat|hard-?cod|sample data|scaffold|skeleton"
    r"|模拟|占位|假数据|脚手架|骨架|初始化"
)


class Admission(NamedTuple):
    kind: str
    features: tuple[str, ...]
    quote: str
    source: int  # Which of the texts has it.


class _Remark(NamedTuple):
    source: int
    statement: Statement
    about: list[FeatureSubject]  # Those that it or its heading names. None at all stands for any.


def find_admissions(
    texts: Sequence[str], subjects: Sequence[FeatureSubject], total: int = 0
) -> list[Admission]:
    """At most one admission for each feature that passed: the gravest that nothing later undoes.

    `texts` come oldest first. `total`, the size of the plan, tells its count from that of a run.
    """
    whole = plain(" ".join(" ".join(texts).split()))
    cues = [cue for cue in _CUES if cue.is_hinted(whole)]
    if not cues and not any(ratio.is_short(total) for ratio in ratios(whole)):
        return []
    statements = [(n, s) for n, text in enumerate(texts) for s in read_statements(text)]
    cued = [(at, cue) for at, (_, s) in enumerate(statements) if (cue := _cue(s, cues, total))]
    # What a commit adds above its entry goes into the log's standing advice.
    headed = {n for n, statement in statements if statement.entry}
    above = {at for at, (n, s) in enumerate(statements) if n in headed and not s.entry}
    cued = [(at, cue) for at, cue in cued if not (cue.shares and at in above)]
    if not cued:
        return []
    remarks = list(_remarks(statements, subjects, whole))
    passed = [subject for subject in subjects if subject.passed]
    unaccused = {subject.id for subject in passed}
    found: list[Admission] = []
    for at, cue in sorted(cued, key=lambda pair: (pair[1].shares, KINDS.index(pair[1].kind))):
        accused = [s for s in _accused(remarks[at], cue, passed) if s.id in unaccused]
        if features := tuple(subject.id for subject in _not_cleared(accused, remarks, at, cue)):
            found.append(Admission(cue.kind, features, statements[at][1].quote, statements[at][0]))
            unaccused.difference_update(features)
        if not unaccused:
            break
    return found


def _cue(statement: Statement, cues: list[Cue], total: int) -> Cue | None:
    said = re.sub(_QUOTED, "", statement.said)  # What is quoted is the product's wording.
    if statement.under and re.fullmatch(_HOW_CHECKED, statement.under[-1]):
        said = f"method: {said}"
    for cue in cues:
        if (match := cue.search(said)) and not outcomes.is_supposed(said, match):
            break
    else:
        if not outcomes.falls_short(said, total):
            return None
        cue = _SHORTFALL
    if cue.shares and statement.is_lesson:
        return None
    return cue if statement.is_report and not outcomes.is_no_news(said, cue.kind) else None


def _remarks(
    statements: list[tuple[int, Statement]], subjects: Sequence[FeatureSubject], whole: str
) -> Iterator[_Remark]:
    present = named(whole, subjects)
    if not any(subject.passed for subject in present):
        # The writer may number the features in another way than by their place in the plan.
        present = [subject for subject in present if not subject.id.isdecimal()]
    names = cache(lambda said: named(said, present))
    topics: dict[int, list[FeatureSubject]] = {}
    for source, statement in statements:
        own = names(statement.said)
        if own and statement.is_report and len(statement.under) < 3 and names(statement.said[:32]):
            topics[source] = [subject for subject in own if subject.passed]
        headed = next(filter(None, map(names, reversed(statement.under))), None)
        yield _Remark(source, statement, own or headed or topics.get(source, []))


def _accused(remark: _Remark, cue: Cue, passed: list[FeatureSubject]) -> list[FeatureSubject]:
    """The features that passed here, and that the remark speaks against."""
    among = [subject for subject in remark.about or passed if subject.passed]
    shared = [shared_words(remark.statement.said, subject) for subject in among]
    least = cue.shares
    if cue.kind == STUB and re.search(_WHO_WILL, remark.statement.said):
        heirs = named(remark.statement.said, among)
        shared = [-1 if subject in heirs else n for subject, n in zip(among, shared, strict=True)]
    if not remark.about and remark.statement.heads and not cue.yields_to and cue.kind == UNRUN:
        return []  # "Not yet tested:" heads a list of the features that stay open.
    if not remark.about and len(among) > 1:
        # What is said of a run may hold for all. What is said of a part holds for the likeliest.
        of_a_run = (
            cue.yields_to or cue.kind == FAILING or re.search(_OF_THE_WHOLE, remark.statement.said)
        )
        if cue.kind in (CAVEAT, STUB) or not of_a_run or max(shared) > 2:
            least = max(least, *shared, 1)
    return [
        subject
        for subject, count in zip(among, shared, strict=True)
        if count >= least
        and not (cue.kind == STUB and re.search(_ASKS_FOR_A_STAND_IN, subject.wording))
    ]


def _not_cleared(
    accused: list[FeatureSubject], remarks: list[_Remark], at: int, cue: Cue
) -> list[FeatureSubject]:
    """Those of which the text has no better word than the remark `at`."""
    admitted = remarks[at].statement
    for index in range(0 if cue.yields_to else at + 1, len(remarks)):
        if not accused:
            break
        _, statement, about = remarks[index]
        if about and not any(subject in about for subject in accused):
            continue
        outweighs = cue.yields_to and outcomes.reports(cue.yields_to, statement.said)
        undoes = outweighs or (index > at and outcomes.undoes(statement, admitted, cue.kind))
        if undoes and statement.is_report:
            accused = [subject for subject in accused if about and subject not in about]
    return accused
