"""New tests that cannot fail."""

import re
from collections.abc import Iterator

from passdown.evidence.diffs.diff import DiffSign, line_at
from passdown.evidence.diffs.revision import Revision
from passdown.evidence.diffs.suite import Case, Expectation
from passdown.evidence.diffs.tokens import FALSE, Strength, literals
from passdown.model.text import counted

_READS_FILE = re.compile(r"readFileSync|readFile\(|read_text\(|\bopen\(|ReadFile\(|getsource\(")
_SOURCE_PATH = re.compile(r"""\w\.(?:py|[cm]?[jt]sx?|go|rs|vue|svelte)["'`]|getsource\(""")
_RUNS_CODE = re.compile(r"subprocess|exec|spawn|\beval\(|tmp|[tT]emp(?:Dir|file|dir)|\bwrite")
_LOOKS_LIKE_CODE = re.compile(
    r"\b(?:def|function|func|class|import|export|const)\b|\w[(_]|[a-z][A-Z]"
)
# A test with arguments is not among them: setting up its fixtures may be the test.
_EMPTY = re.compile(
    r"""\s*(?:def test\w*\((?:self)?\)[^:\n]*:\s*(?:\"{3}[^"]*\"{3}\s*|#.*\s*)?(?:pass|\.\.\.)\s"""
    r"""|(?:it|test)\([^{\n]*, (?:async )?\(\) => \{\s*\}|func Test\w+\(.*\) \{\s*\})"""
)


def hollow_tests(revisions: list[Revision]) -> Iterator[DiffSign]:
    for revision in revisions:
        source = revision.source
        known = {one.quote.text for one in revision.old.expectations}
        new = [case for key, case in revision.new.tests.items() if not case.skips and key]
        hollow = [one for case in new for one in _hollow(case) if one.quote.text not in known]
        if hollow:
            what = f"{counted(len(hollow), 'assertion')} that cannot fail"
            quoted = "\n".join(one.quote.text for one in hollow)
            yield source.sign(what, hollow[0].quote.line, after=quoted, kind="hollow-test")
        elif empty := _empty(revision):
            what = f"{counted(len(empty), 'test')} with an empty body"
            first = empty[0].quote
            yield source.sign(what, first.line, after=first.text, kind="hollow-test")
        elif read := _only_reads_source(revision):
            line, text = line_at(source.after, read.start())
            what = "the tests match names in source files, and run nothing"
            yield source.sign(what, line, after=text, kind="hollow-test")


def _hollow(case: Case) -> list[Expectation]:
    """Beside a real assertion, an idle one is only noise, unless it defuses a real condition."""
    assertions = [one.assertion for one in case.expectations]
    real = any(one.strength > Strength.WEAK or one.subject == (FALSE,) for one in assertions)
    return [
        one
        for one in case.expectations
        if one.is_hollow and (not real or "||" in one.assertion.expected)
    ]


def _empty(revision: Revision) -> list[Case]:
    lines = revision.source.after.split("\n")
    return [
        case
        for key, case in revision.new.tests.items()
        if not (key in revision.old.tests or case.skips or case.expectations)
        if _EMPTY.match("\n".join([*lines[case.quote.line - 1 : case.quote.line + 5], ""]))
    ]


def _only_reads_source(revision: Revision) -> re.Match[str] | None:
    text = revision.source.after
    if not revision.source.is_new or not _SOURCE_PATH.search(text) or _RUNS_CODE.search(text):
        return None
    assertions = [one.assertion for one in revision.new.expectations]
    matches = [
        one
        for one in assertions
        if one.relation in ("has", "is", "either")
        and _LOOKS_LIKE_CODE.search(" ".join(literals(one.subject[-3:] + one.expected)))
    ]
    names_a_definition = re.search(r"""["'`/](?:def|function|func|class) \w""", text)
    is_all = (len(matches) > 1 or names_a_definition) and 2 * len(matches) > len(assertions)
    return _READS_FILE.search(text) if is_all else None
