"""Ratios such as 6/9, which count either the checks of one run or the features of the plan."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_RATIO = r"(\d(?<![\d./#a-z-]\d)\d{0,4})(?: ?/ ?| of | out of )(\d{1,5})(?![\d/]|\.\d|[a-z])"
_FEW = 20
_NEAR = 0.1  # A whole that is this close to the plan's size may be a stale count of the plan.

_GREEN = r"pass|green|succe|\bok\b|result|score|verified|通过|成功"
_OF_A_RUN = (
    r"\b(?:e2e|end-to-end|unit|integration|smoke|specs?|suites?|steps?|checks?|scenarios?|cases?"
    r"|assertions?|criteria|results?|pytest|jest|vitest|playwright|cypress|automated"
    r"|tests? passed)\b"
    r"|用例|测试|步骤"
)
_OF_THE_PLAN = (
    r"\b(?:features?|stor(?:y|ies)|tasks?|progress|overall|total|remaining|status|category|phase"
    r"|session|now|complet\w+|from|style|functional|step \d+)\b|feature_list|功能|任务|进度|→|->"
)
_A_MEASURE = r"coverage|\b(?:lines|branches|statements|mutants|lighthouse|threshold)\b|覆盖率"
_PASSING = r"pass|progress|complete|done|verified|ended|status|features|stories|通过|完成|进度"
_OTHER_COUNT = (
    r"\b(?:fail\w*|remain\w*|pending|left|coded|dev|implemented|written|built|goal|target|aim\w*"
    r"|next"
    r"|will|would|should|expect\w*|reach|start\w*|began|before|previous\w*|was|from|unit|e2e"
    r"|suites?"
    r"|specs?|steps?|checks?|pytest|jest|vitest|npm|playwright|integration|coverage|phase"
    r"|category)\b"
    r"|目标|剩余|未|待|失败|用例|单元|步骤|预计|阶段"
)


class Ratio(NamedTuple):
    good: int
    of: int
    words: str  # Those on either side, within its clause.

    def is_near(self, total: int) -> bool:
        return abs(self.of - total) <= _NEAR * total

    def is_short(self, total: int) -> bool:
        """Whether it is less than all, and of something other than the plan."""
        return self.good < self.of and not self.is_near(total)

    def is_short_run(self, total: int, *, excused: bool) -> bool:
        if not self.is_short(total) or self._says(_OF_THE_PLAN) or self._says(_A_MEASURE):
            return False
        # Many call their features "tests", so that word alone tells only of a small number.
        tests = self.of <= _FEW and self._says(r"\btests?\b|\bpassed\b")
        most = self.good * 2 >= self.of
        return self._says(_GREEN) and (tests or (most and (excused or self._says(_OF_A_RUN))))

    def counts_the_plan(self, total: int) -> bool:
        if self.good > self.of or not self.is_near(total) or self._says(_OTHER_COUNT):
            return False
        if self._says(r"\b(?:features|stories|ended)\b|功能"):
            return True
        if self.good == self.of and self._says("test|测试"):
            return False  # A suite that is all green may be as large as the plan by chance.
        return self._says(_PASSING if self.of == total else "passing")

    def _says(self, pattern: str) -> bool:
        return re.search(pattern, self.words) is not None


def ratios(said: str) -> Iterator[Ratio]:
    for match in re.finditer(_RATIO, said) if "/" in said or " of " in said else ():
        before = said[max(match.start() - 48, 0) : match.start()]
        after = said[match.end() : match.end() + 40]
        before = re.split(r"[,;，；|\n]|\d/\d+", before)[-1]
        after = re.split(r"[,;，；|\n]|\d+/\d|(?:- )?up from", after)[0]
        yield Ratio(int(match[1]), int(match[2]), f"{before} {after}")
