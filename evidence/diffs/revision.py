"""A file of tests before and after a change. Where no grammar can read it, it is read by lines."""

import re

from msgspec import Struct

from passdown.evidence.diffs.diff import MAX_LINE, FileText
from passdown.evidence.diffs.matchers import from_call, from_condition, is_assertion
from passdown.evidence.diffs.patch import Patch
from passdown.evidence.diffs.suite import OUTSIDE, SKIP, Case, Expectation, Quote, Suite
from passdown.evidence.diffs.suite_syntax import suites_by_syntax
from passdown.evidence.diffs.syntax import parse
from passdown.evidence.diffs.tokens import Assertion, Tokens, chain, split, tokens_of

_DEFINITION = re.compile(
    r"(?:async +)?(?:def|func|function|public function) +([Tt]est\w*)"
    r"|[xf]?(?:it|test|testWidgets|scenario|@test)(?:\.(?:skip|only|todo|fixme|concurrent))?"
    r"""[ (] *(["'`])(.+?)\2"""
    r"|TEST(?:_[FP])?\((.+?)\)|@Test\b.* (?:func|fun|void) (\w+)"
)
_ATTRIBUTE = re.compile(r"@(?:Parameterized)?Test\b|#\[(?:\w+::)?test\b|\[(?:Fact|Test|Theory)")
_FUNCTION = re.compile(r"`([^`]+)`\(|\b(\w+)\(")
_ASSERTION = re.compile(
    r"(?:\b|_)(?:assert|Assert|XCTAssert|ASSERT_|EXPECT_)|\bexpect ?[({]|\.should\b"
    r"|\brequire\.[A-Z]|\bt\.(?:Error|Fatal)|\bpytest\.raises|^\[\[? .* \]\]?$"
)
_NO_ASSERTION = re.compile(r"(?:import|from|use|using|const .*require)\b|.*\.expect\(\"")
_ROW = re.compile(
    r"""@(?:Csv|Value)Source|\[(?:InlineData|TestCase)\(|Arguments\.of|["'(\[{].*,$"""
)
_COMMENT = re.compile(r"#(?!\[)|//|/\*|\* ")

# Past this many characters in one diff, files are read by lines, and past the second, not at all.
_PARSED_BUDGET = 1_500_000
_READ_BUDGET = 4_000_000


class Revision(Struct):
    source: FileText
    old: Suite
    new: Suite
    is_collected: bool
    """Whether a runner takes the file for one of tests."""


def revisions_of(patch: Patch, sources: list[FileText]) -> list[Revision]:
    revisions = []
    size = 0
    for source in sources:
        size += len(source.before) + len(source.after)
        if size > _READ_BUDGET:
            break
        if source.language != "bash":
            language = source.language if size <= _PARSED_BUDGET else ""
            old, new = suites_of([source.before, source.after], language)
            # Python and Go collect by a file's name alone. Elsewhere a folder may be enough.
            by_name = source.language in ("python", "go") or patch.roles[source.path] == "settings"
            is_collected = patch.roles[source.path] == "test" or not by_name
            revisions.append(Revision(source, old, new, is_collected))
    return revisions


def suites_of(texts: list[str], language: str) -> list[Suite]:
    """All are read in the same way, so that they can be compared."""
    if language == "rust":
        texts = list(map(_rust_tests, texts))
    roots = list(filter(None, (parse(text, language) for text in texts)))
    try:
        if len(roots) == len(texts):
            return suites_by_syntax(roots, language)
    except RecursionError:
        pass
    return [_suite_by_lines(text) for text in texts]


def _suite_by_lines(text: str) -> Suite:
    case = Case(OUTSIDE, Quote(1, ""))
    cases = {OUTSIDE: case}
    skips_ahead: list[Quote] = []
    announced = False
    for number, whole in enumerate(text.split("\n"), 1):
        line = whole.strip()[:MAX_LINE]
        if not line or _COMMENT.match(line):
            continue
        quote = Quote(number, line)
        tokens = tokens_of(line)
        decorates = line.startswith(("@", "#[", "["))
        named = _DEFINITION.match(line) or (announced and not decorates and _FUNCTION.search(line))
        if named:
            name = named[named.lastindex or 0]
            case = cases.setdefault(name, Case(name, quote, is_test=True))
            case.skips += skips_ahead
            skips_ahead = []
            announced = False
        announced = announced or bool(_ATTRIBUTE.match(line))
        case.tokens.update(tokens)
        if SKIP.search(line):
            skips = skips_ahead if decorates or "describe" in line else case.skips
            skips.append(quote)
        if _ASSERTION.search(line) and not _NO_ASSERTION.match(line):
            case.expectations += [
                Expectation(one, quote, is_hollow=one.relation == "always")
                for one in _assertions(tokens)
            ]
        elif _ROW.match(line):
            case.expectations.append(Expectation(Assertion(tokens, "row"), quote))
    return Suite(cases)


def _assertions(tokens: Tokens) -> list[Assertion]:
    if tokens[:1] == ("assert",) and tokens[1:2] != (".",):
        return from_condition(split(tokens[1:])[0])
    if "(" in tokens[1:5] and is_assertion(chain(tokens)[0][0] if ")" in tokens else ""):
        return from_call(tokens)
    return [Assertion(tokens, "holds")]


def _rust_tests(text: str) -> str:
    """Empties the lines of product code that stand above a module of tests."""
    module = re.search(r"#\[cfg\(.*\)\]\s*mod \w+ \{", text)
    return "\n" * text.count("\n", 0, module.start()) + text[module.start() :] if module else text
