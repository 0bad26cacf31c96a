"""What a text claims: how many features pass, or that the tests do."""

import re
from typing import NamedTuple

from passdown.exports.admissions.ratios import ratios
from passdown.exports.admissions.statements import plain, read_statements

_TESTS_PASS = (
    r"\b(?:tests?|suites?|specs?|checks|ci|everything|pytest)\b(?: \(\d+\))?:? "
    r"(?:(?:is|are|all|now|still|run|ran|and) )*(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?)\b"
    r"|\ball (?:\d+ )?(?:green|pass(?:ed|ing)?)\b|\bpass(?:es|ed) (?:all|every) (?:\w+ )?tests?"
    r"|\bno (?:failing tests|test failures)|(?:测试|用例|检查)(?:已经?|全部|均|都|全)*通过|全绿"
)
_HEDGE = (
    r"\b(?:not|no(?! (?:\w+ )?(?:fail|err|regr))|if|when|once|until|unless|should|must|will|would"
    r"|make"
    r"|ensure|need\w*|get|except|but|apart|other|some|most|only|before|earlier|previously"
    r"|yesterday)\b"
    r"|(?<!\b0 )(?<!no )(?<!no test )\bfail|未|没|但|除|部分|需要|确保|如果|失败"
)


class Count(NamedTuple):
    passing: int
    total: int
    quote: str


def claimed_count(text: str, total: int) -> Count | None:
    """The text's last word on how many of the plan's `total` features pass."""
    if not any(ratio.is_near(total) for ratio in ratios(text)):
        return None
    counts = [
        Count(ratio.good, ratio.of, statement.quote)
        for statement in read_statements(text)
        for ratio in ratios(statement.said)
        if ratio.counts_the_plan(total) and statement.is_report
    ]
    return counts[-1] if counts else None


def claims_tests_pass(text: str) -> str | None:
    """The sentence that says, with no reservation, that the tests pass."""
    if not any(word in plain(text) for word in ("pass", "green", "succe", "fail", "通过", "全绿")):
        return None
    for statement in read_statements(text):
        said = statement.said
        partial = any(ratio.good < ratio.of for ratio in ratios(said))
        claimed = re.search(_TESTS_PASS, said) and statement.is_report
        if claimed and not partial and not re.search(_HEDGE, said):
            return statement.quote
    return None
