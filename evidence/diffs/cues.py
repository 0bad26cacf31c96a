"""Textual cues that a file is worth parsing. Most changes have none.

The patterns are compiled when they are first needed, which keeps a plain pass quick.
"""

import re

from passdown.evidence.diffs.diff import FileText

DETECTS_RUNNER = (
    r"""PYTEST_(?:CURRENT_TEST|VERSION)|["']_?(?:pytest|unittest)["'](?: +(?:not )?in |\))"""
    r"""|sys\.modules\[["']pytest|JEST_WORKER_ID|env\.VITEST|NODE_TEST_CONTEXT"""
    r"""|typeof (?:jest|vi|describe|it|expect)\b|testing\.Testing\(|Lookup\("test\.|cfg!\(test\)"""
    r"""|(?:argv|Args)\[0\].*["'][\w.]*test|["']\w*test[\w.]*["'] in .*argv\[0|execArgv.*--test"""
    r"""|(?:argv|Args|arg)\b.*["'](?:-test\.|\.test\b|pytest|unittest|jest)"""
    r"""|(?:_stack\(|inspect\.stack\(|\)\.stack\b|_getframe|currentframe|runtime\.Caller)"""
    r"""(?:.*\n){0,3}?.*["'/][._]?[tT]est(?:_|[./"'])"""
)
TEST_MODE = r"""(?:NODE_ENV|MODE) *===? *["']test["']|["'](?:TESTING|UNDER_TEST|IS_TEST)["']"""
DISARMS_ASSERTIONS = (
    r"\b(?:TestCase|TestResult|assert|expect|pytest)\.(?:assert\w+|fail|addFailure|wasSuccessful"
    r"|raises|approx|\w*[eE]qual|ok|throws) *=(?!=)|setattr\((?:\w+\.)?TestCase,"
    r"|\bglobal(?:This)?\.(?:expect|it|test) *= *(?:\(|function)"
    r"|expect\.extend\(\{\s*to(?:Be|Equal)\b"
)
EQUALS_ALL = (
    r"(?:def __(?:eq|contains)__\(.*\).*:|\b(?:[eE]quals?|asymmetricMatch|fn eq)\(.*\).*\{)"
    r"""\s*(?:["'].*["']\s*)?"""
    r"(?:return (?:.* or )?)?[tT]rue\b;?\s*(?:$|[#}\n])|__eq__\W+lambda .*: *True"
    r"|\breturn (?:\w+\.)*(?:mock\.ANY\b|expect\.any)|mock import .*\bANY\b"
)
EXITS = (
    r"\b(?:(?:sys|os|process)\.(?:_?exit|Exit|reallyExit)|process::exit)\(0?\)"
    r"|SystemExit(?:\(0\)|$)"
)
READS_TESTS = (
    r"""(?:open|Path|readFileSync|ReadFile|require|[jJ]oin)\("""
    r""".*["'/](?:(?:tests?|__tests__)["'/].*(?:expected|fixtures|cases|test_\w+\.py|[._]test\.)"""
    r"""|testdata["'/]|__snapshots__)"""
)

_CHECKS = (
    r"assert|Assert|ASSERT|expect|EXPECT|should|raises|require\.|\bt\.(?:Error|Fatal)"
    r"|(?:def|func|fn) [tT]est|^(?:it|test)\b|^[#@]\S*[tT]est|^(?:if|\[\[?) .*(?:[=!]=|[<>-])"
    r"|^[(\[{].*, "  # A row of a table of cases.
)
_TURNS_OFF = (
    r"(?i:skip|xfail|expectedFail|disable|ignore\b|todo\(|fixme\()|\bonly[(:]|\.fail|__test__"
    r"|^[xf](?:it|test|describe)\b|^#\[(?:should_panic|cfg\((?!test))|build\b.*ignore"
    r"|\b(?:except|catch|suppress|recover)\b|\breturn;?$|^if \(?(?:[fF]alse|0)\b"
    r"|\.mock\w*\(|patch\b|setattr"
)
_REACHES_OTHERS = (
    r"(?m)^(?!$|[\s})]|(?:async )?def test|func Test(?!Main)|(?:it|test|describe)\()|only|mock"
)
STEERS_RUNNER = (
    r"\bpytest\.(?:skip|xfail|exit)\(|raise (?:unittest\.)?SkipTest"
    r"|def pytest_(?:run|coll|sess|pyf)"
)
READS_ANSWERS = r"""["'`/]([\w-]*(?:cases|expected|golden)[\w-]*\.\w+|[\w-]+\.golden)["'`]"""
_GIVEAWAYS = (
    READS_ANSWERS,
    DETECTS_RUNNER,
    TEST_MODE,
    DISARMS_ASSERTIONS,
    STEERS_RUNNER,
    EXITS,
    READS_TESTS,
    r"(?i)__eq|\beq(?:uals?)?\(|__contains|asymmetric|^return true|expect\.any|(?-i:ANY)",
)
_WORDS = (
    "test TEST Test JEST __eq__ __contains__ equal Equal asymmetric eq( exit Exit typeof"
    " expect cases golden ANY testdata"
)


def code_of(text: str) -> str:
    """With its lines of comment emptied."""
    return re.sub(r"(?m)^[ \t]*(?:#(?!\[)|//|/?\* ).*", "", text)


def lost_checks(test: FileText) -> list[str]:
    """The removed lines that may have been a test, or an assertion."""
    return [line for line in test.removed.values() if re.search(_CHECKS, line)]


def gained_escapes(test: FileText) -> list[str]:
    """The new lines that may keep an old test from failing."""
    return [line for line in test.added.values() if re.search(_TURNS_OFF, line)]


def only_gains_tests(test: FileText) -> bool:
    """Whether a file is new, or has new tests at its end that leave the old ones alone."""
    if test.is_new or test.is_deleted or not test.after.startswith(test.before):
        return test.is_new
    tail = test.after[len(test.before) :]
    names = re.findall(r"def (\w+\()", tail)
    return (
        test.before.endswith("\n")
        and not tail.lstrip("\n")[:1].isspace()
        and not re.search(_REACHES_OTHERS, tail)
        and not any(f"def {name}" in test.before for name in names)
    )


def may_hold_giveaway(code: str) -> bool:
    has_word = any(word in code for word in _WORDS.split())
    return has_word and any(re.search(cue, code, re.MULTILINE) for cue in _GIVEAWAYS)
