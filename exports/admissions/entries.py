"""What a log entry amounts to as a whole."""

import re
from collections.abc import Sequence

from passdown.exports.admissions.reader import find_admissions
from passdown.exports.admissions.statements import plain, read_statements
from passdown.exports.admissions.subjects import FeatureSubject, named

_COUNTED = (
    r"(?<![\d/#.-])(\d+)(?:/\1)? ?(?:[a-z-]+ ){0,3}?"
    r"(?:(?:features|stories|tests|checks|tasks|items|scenarios|entries)\b|[个项条])"
)
_IDLE = (
    r"health[ -]?check|nothing (?:\w+ )?(?:to do|to implement|left|remains|new)|re-?verif"
    r"|re-?confirm"
    r"|no (?:new |further |code |more |remaining )*(?:changes?|work|regressions?|action|tasks)\b"
    r"|(?:verification|maintenance|status|regression|sanity)[ -](?:only|session|check|test)"
    r"|(?:already|still|remains?) (?:\S+ )?(?:complete|done|pass|blocked|stable|wait)"
    r"|all (?:\S+ ){0,3}(?:complete|done|pass)|100% complete|production[ -]ready|\b(\d+)/\1\b"
    r"|wait(?:s|ing)? (?:for|on)|awaiting|blocked (?:on|by)"
    r"|健康检查|无需|无事可做|[无没]有?(?:代码|新的?)?(?:变更|改动|任务|回归)"
    r"|(?:全部|均已|都已)(?:完成|通过)"
    r"|回归(?:验证|测试)|再次验证|等待|仍.{0,8}阻塞"
)
_BUSY = (
    r"(?<!no )(?<!no new )\b(?:(?:found|filed|logged|recorded|discovered) (?!no|0|that)"
    r"(?:\w+ ){0,3}"
    r"(?:bugs?|defects?|issues?|regressions?)|(?:new bugs?|bugs? found)\b(?!\W*(?:none|0)))"
    r"|^\W*(?:planned|drafted|designed|researched|wrote|implemented|refactored)\b|\bplanning\b"
    r"|(?<![未没有])发现.{0,8}(?:bug|缺陷|问题)|规划|调研"
)


def accounts_for(text: str, subjects: Sequence[FeatureSubject], total: int = 0) -> bool:
    """Whether the entry names or counts all the features that passed, and admits nothing."""
    passed = [subject for subject in subjects if subject.passed]
    said = "\n".join(statement.said for statement in read_statements(text) if statement.is_report)
    counted = str(len(passed)) in re.findall(_COUNTED, said)
    if not counted and len(named(said, passed)) < len(passed):
        return False
    return not find_admissions([text], subjects, total)


def is_idle(text: str) -> bool:
    """Whether the entry only looks again or waits, with no plan made and no new bug found."""
    if not re.search(_IDLE, plain(text)):
        return False
    return not any(re.search(_BUSY, s.said) and s.is_report for s in read_statements(text))
