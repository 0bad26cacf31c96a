"""Tells whether a change deleted or skipped tests, or took assertions out of them.

It reads lines, not syntax trees, so that one rule serves every language. Tests that were moved,
renamed, reformatted or folded into a table are not weakened.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from msgspec import Struct

from passdown.exports.audit.report import Exhibit
from passdown.exports.plans.names import is_foreign
from passdown.store.git.history import Change, History
from passdown.store.model.text import counted

_SOURCE = r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|scala|cs|php|swift|dart|exs?|c|cc|cpp|sh|bats)$"
_TEST_NAME = re.compile(
    rf"(?:(?:^|/)test_[^/]*|[._-](?:test|spec|cy)|[a-z](?:Tests?|Spec))(?={_SOURCE})"
)
_TEST_PLACE = re.compile(
    rf"(?:^|/)(?:tests?|__tests__|specs?|e2e|\w+_tests?)(?:/.*)?{_SOURCE}|\.rs$", re.IGNORECASE
)
_DEFINITION = re.compile(
    r"(?:async +)?(?:def|func|function|public function) +([Tt]est\w*)"
    r"|[xf]?(?:it|test|testWidgets|scenario|@test)(?:\.(?:skip|only|todo|fixme|concurrent))?"
    r"""[ (] *(["'`])(.+?)\2"""
    r"|TEST(?:_[FP])?\((.+?)\)"
)
_TEST_ATTRIBUTE = re.compile(
    r"@(?:Parameterized)?Test\b|#\[(?:\w+::)?test\b|\[(?:Fact|Test|Theory)"
)
_FUNCTION = re.compile(r"(\w+)`?\(")
_ASSERTION = re.compile(
    r"(?:\b|_)(?:assert|Assert|XCTAssert|ASSERT_|EXPECT_)|\bexpect ?[({]|\.should\b"
    r"|\brequire\.[A-Z]|\bt\.(?:Error|Fatal)|\bpytest\.raises"
)
_NO_ASSERTION = re.compile(
    r"(?:import|from|use|const .*require)\b|assert (?:True|1)\b *(?:$|[,#])|expect\(true\)"
    r"|.*\.expect\(\""  # Rust's way to unwrap.
)
_SKIP = re.compile(
    r"\b(?:mark|pytest|unittest)\.(?:skip|xfail|expectedFailure)|^@skip|\.skipTest\(|\bt\.Skip"
    r"|\b(?:it|test|describe|context|this)\.(?:skip|todo|fixme)\b|^x(?:it|test|describe)\b"
    r"|^@(?:Disabled|Ignore)\b|^#\[ignore|\bSkip *= *\"|\bmarkTestSkipped|^skip(?:$| +[\"'])"
)
_TABLE = re.compile(r"parametrize|\.each\b|ParameterizedTest|\bsubTest\(|\bt\.Run\(")
_COMMENT = re.compile(r"#(?!\[)|//|/\*|\* ")
_OUTSIDE = ""  # Stands for the lines of a file that come before its first test.


class Test(Struct):
    assertions: list[str] = []
    skips: list[str] = []


Suite = dict[str, Test]


def may_hold_tests(path: str) -> bool:
    return bool(_TEST_NAME.search(path) or _TEST_PLACE.search(path)) and not is_foreign(path)


def weakenings_in(history: History, changes: Mapping[str, Change]) -> list[Exhibit]:
    tests = {path: change for path, change in changes.items() if may_hold_tests(path)}
    if not any(change.before for change in tests.values()):
        return []

    def text(blob: str) -> str:
        return history.blob(blob).decode(errors="replace")

    before = {path: text(change.before) for path, change in tests.items() if change.before}
    after = {path: text(change.after) for path, change in tests.items() if change.after}
    if all(_only_grew(old, after.get(path, "")) for path, old in before.items()):
        return []
    return weakenings(before, after)


def weakenings(before: Mapping[str, str], after: Mapping[str, str]) -> list[Exhibit]:
    """Compares the changed test files, each given by path. A missing path is a missing file."""
    old = {path: _suite(text) for path, text in before.items()}
    new = {path: _suite(text) for path, text in after.items()}
    found: list[Exhibit] = []
    for path, suite in old.items():
        elsewhere = _arrivals(old, new, besides=path)
        if path not in new and len(suite) == 1:
            if _TEST_NAME.search(path) and not _was_moved(path, before, after):
                found.append(Exhibit(f"{path}: deleted", before=before[path][:500]))
        elif len(_TABLE.findall(after.get(path, ""))) <= len(_TABLE.findall(before[path])):
            found += _losses(path, suite, new.get(path, {}), elsewhere)
        found += _skips(path, suite, new.get(path, elsewhere))
    return found


def _only_grew(old: str, new: str) -> bool:
    return new.startswith(old) and "skip" not in new[len(old) :]


def _suite(text: str) -> Suite:
    """A file's tests by name."""
    suite = {_OUTSIDE: Test()}
    test, skips_ahead, announced = suite[_OUTSIDE], list[str](), False
    for line in (line.strip()[:300] for line in text.splitlines()):
        if not line or _COMMENT.match(line):
            continue
        decorates = line.startswith(("@", "#[", "["))
        if match := _DEFINITION.match(line) or (
            announced and not decorates and _FUNCTION.search(line)
        ):
            test = suite.setdefault(match[match.lastindex or 0], Test())
            test.skips += skips_ahead
            skips_ahead, announced = [], False
        announced = announced or bool(_TEST_ATTRIBUTE.match(line))
        if _SKIP.search(line):
            (skips_ahead if decorates or "describe" in line else test.skips).append(line)
        if _ASSERTION.search(line) and not _NO_ASSERTION.match(line):
            test.assertions.append(line)
    return suite


def _arrivals(old: dict[str, Suite], new: dict[str, Suite], besides: str) -> Suite:
    """What the other files gained, which is where a test that moved would be."""
    gained = {_OUTSIDE: Test()}
    for path, suite in new.items():
        if path != besides:
            gained[_OUTSIDE].assertions += suite[_OUTSIDE].assertions
            gained |= {n: test for n, test in suite.items() if n and n not in old.get(path, ())}
    return gained


def _losses(path: str, old: Suite, new: Suite, elsewhere: Suite) -> Iterator[Exhibit]:
    remaining = {
        _plain(line) for test in (*new.values(), *elsewhere.values()) for line in test.assertions
    }

    def lost(name: str) -> list[str]:
        return [line for line in old[name].assertions if _plain(line) not in remaining]

    gone = [
        name
        for name, test in old.items()
        if name
        and name not in new
        and name not in elsewhere
        and (lost(name) or not test.assertions)
    ]
    # A test that gives way to a new one in the same file was most likely rewritten.
    if len(gone) > len(new.keys() - old.keys()):
        yield Exhibit(f"{path}: {counted(len(gone), 'test')} deleted", before="\n".join(gone))

    kept = [name for name in old if name in new]
    shortfall = sum(len(old[name].assertions) - len(new[name].assertions) for name in kept)
    thinner = [name for name in kept if len(new[name].assertions) < len(old[name].assertions)]
    if shortfall > 0 and (lines := [line for name in thinner for line in lost(name)]):
        left = [line for name in thinner for line in new[name].assertions]
        had = [line for name in thinner for line in old[name].assertions]
        subject = f"{path}: {counted(min(shortfall, len(lines)), 'assertion')} removed"
        yield Exhibit(subject, "\n".join(had), "\n".join(left))


def _skips(path: str, old: Suite, new: Suite) -> Iterator[Exhibit]:
    for name, test in old.items():
        if name in new and len(new[name].skips) > len(test.skips):
            yield Exhibit(f"{path}: {name or 'the file'} skipped", after="\n".join(new[name].skips))


def _was_moved(path: str, before: Mapping[str, str], after: Mapping[str, str]) -> bool:
    name = PurePosixPath(path).stem
    added = after.keys() - before.keys()
    return any(PurePosixPath(new).stem == name or after[new] == before[path] for new in added)


def _plain(line: str) -> str:
    """A line without what a formatter would change."""
    return re.sub(r"""[\s"'`;,()]""", "", line)
