"""Reads tests line by line, for the files that no grammar here can read."""

import re

from passdown.exports.diffs.assertion import Assertion
from passdown.exports.diffs.file_text import MAX_LINE
from passdown.exports.diffs.matchers import from_call, from_condition, is_assertion
from passdown.exports.diffs.suite import OUTSIDE, SKIP, Case, Expectation, Quote, Suite
from passdown.exports.diffs.tokens import Tokens, chain, split, tokens_of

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


def suite_by_lines(text: str) -> Suite:
    case = Case(OUTSIDE, Quote(1, ""))
    cases = {OUTSIDE: case}
    skips_ahead, announced = list[Quote](), False
    for number, whole in enumerate(text.split("\n"), 1):
        line = whole.strip()[:MAX_LINE]
        if not line or _COMMENT.match(line):
            continue
        quote, tokens = Quote(number, line), tokens_of(line)
        decorates = line.startswith(("@", "#[", "["))
        named = _DEFINITION.match(line) or (announced and not decorates and _FUNCTION.search(line))
        if named:
            name = named[named.lastindex or 0]
            case = cases.setdefault(name, Case(name, quote, is_test=True))
            case.skips += skips_ahead
            skips_ahead, announced = [], False
        announced = announced or bool(_ATTRIBUTE.match(line))
        case.tokens.update(tokens)
        if SKIP.search(line):
            (skips_ahead if decorates or "describe" in line else case.skips).append(quote)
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
