"""Cuts a text into sentences, each under its headings, and tells which features one speaks of."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from passdown.plans.logs.headings import find_headings
from passdown.plans.logs.lines import BOLD, PLAIN, Line, read_lines

_WRAPPED = 50  # A line this long may have been broken by the margin.
_LONGEST = 600  # No sentence is longer. Cutting there keeps every pattern quick on any input.
_ITEM = PLAIN + 1
_SENTENCE = (
    rf"\S.{{0,{_LONGEST}}}?(?:[。！？]|(?<!e\.g)(?<!i\.e)[.!?](?= +[^a-z ])|$)|.{{{_LONGEST}}}"
)
_LABEL = r"([^:：.。]{1,48})(?:：|: )"
_UNFINISHED = r"(?:,|\([^)]*|\b(?:an?|the|of|to|in|on|by|via|for|with|and|or|no|so|as|is|was))$"

_AHEAD = (
    r"\W*(?:\d+\W+)?(?:(?:what.s|what is|recommended|suggested|immediate|up|for|notes? for|the) )*"
    r"(?:next(?!\.js)|to-? ?do\b|remaining(?! (?:risk|limit|gap|caveat))|upcoming|future"
    r"|plan(?:ned|s)?\b|goals?\b"
    r"|recommendations?|priorit|roadmap|backlog|not yet implemented\W*$|codebase patterns"
    r"|下一?步|下一?次|下个|后续|待办|计划|目标|待完成|剩余(?!限制|风险|问题)|建议)"
)
_BEHIND = (
    r"\W*(?:\d+\W+)?(?:(?:the )?(?:problem|bug|symptom|root cause|cause|before|baseline|red)\W*$"
    r"|previous|(?:\w+ ){0,3}(?:fixed|resolved|fixes)\W*$|问题描述|根因|原因|修复前|已修复|已解决)"
)

_NUMBERS = (
    r"(?:(?:\b(?:features?|tests?|tasks?|stor(?:y|ies)|items?)|功能|任务)[ :：]*#?"
    r"|(?<!session )(?<!step )(?<!会话 )(?<!\w)#)"
    r"(\d+(?:(?: ?[-–,&、] ?|,? and | to | through )#?\d+)*)(?![\d/%]| (?:pass|fail))"
)
_RANGE = r"(?<![a-z\d_-])([a-z_-]*+)(\d{1,6}) ?(?:[-–~至]|\.\.|to|through) ?#?(?:\1)?(\d{1,6})"
_SHORTEST_TITLE = 16  # A shorter description turns up in sentences by chance.
_COMMON = (
    "about added after also appear before button check click complete confirm correct create "
    "display does each ensure feature file from have implement into navigate need only open page "
    "passes should show status step test that their then there they this typecheck update user "
    "using verify want were when where which will with work "
    "功能 测试 验证 通过 实现 用户 页面 完成 显示 支持 使用 当前"
)


class Statement(NamedTuple):
    quote: str  # As written.
    said: str  # As `plain` gives it.
    under: tuple[str, ...]  # Its headings and labels, outermost first, as `plain` gives them.
    entry: int  # Which of the text's log entries has it.
    heads: bool  # Whether it is itself a heading or a label.

    @property
    def is_report(self) -> bool:
        """Whether it tells how things stand, as against what is planned or was put right."""
        return not any(re.match(_AHEAD, label) or re.match(_BEHIND, label) for label in self.under)

    @property
    def is_lesson(self) -> bool:
        """Whether it is advice to later sessions, which is mostly about the code at large."""
        return any(re.search(r"learning|gotcha|patterns|经验|教训", label) for label in self.under)


class FeatureSubject(NamedTuple):
    id: str
    description: str
    steps: Sequence[str] = ()
    passed: bool = True  # Whether it passed here, as against earlier or not at all.

    @property
    def wording(self) -> str:
        return " ".join([self.description, *self.steps]).lower()


def plain(text: str) -> str:
    """In lower case, with no emphasis and one spelling of each negation."""
    said = text.lower().replace("’", "'").replace("**", "").replace("`", "")
    said = said.replace("can't", "cannot").replace("won't", "will not")
    return said.replace("cannot", "can not").replace("n't", " not")


def read_statements(text: str) -> Iterator[Statement]:
    above: list[tuple[int, str]] = []
    lines = read_lines(text)
    entries = [lines[heading.line].start for heading in find_headings(lines, day_first=False)]
    for line, apart in _paragraphs(lines):
        entry = bisect(entries, line.start)
        rank = _rank(line)
        # A label holds the list under it, but not the next paragraph.
        closes = PLAIN if apart and rank == _ITEM else rank
        above = [(outer, label) for outer, label in above if outer < closes]
        under = tuple(label for _, label in above)
        said = plain(line.text[:_LONGEST])
        for quote in re.findall(_SENTENCE, line.text):
            sentence = plain(quote)
            if label := re.match(_LABEL, sentence):
                under = (*under[: len(above)], label[1])
            yield Statement(
                re.sub(r"\*\*|^#+ ", "", quote).strip(), sentence, under, entry, rank < _ITEM
            )
        above.append((rank, said))


def named(said: str, subjects: Sequence[FeatureSubject]) -> list[FeatureSubject]:
    """The subjects that this lower-case text names: by id, in a range of ids, or by title."""
    numbers = re.sub(r"\b0+\B", "", " ".join(re.findall(_NUMBERS, said)))
    in_text = _ranges(said)
    in_numbers = _ranges(numbers)

    def is_named(subject: FeatureSubject) -> bool:
        if len(subject.description) >= _SHORTEST_TITLE and subject.description.lower() in said:
            return True
        if subject.id.isdecimal():
            return _has_id(subject.id.lstrip("0") or "0", numbers, in_numbers)
        return _has_id(subject.id.lower(), said, in_text)

    return list(filter(is_named, subjects))


def shared_words(said: str, subject: FeatureSubject) -> int:
    """How many telling words the text has in common with the feature."""
    return len((_stems(said) & _stems(subject.wording)) - _stems(_COMMON))


def _rank(line: Line) -> int:
    """A line stands under the last one of a lower rank."""
    if line.bullet or line.indent:
        return _ITEM + 1 + line.indent
    if line.level < BOLD:
        return line.level
    if line.text.isupper() and not re.search(r"[\u4e00-\u9fff]", line.text):
        return BOLD
    return PLAIN if line.text.endswith((":", "：", "**")) else _ITEM


def _paragraphs(lines: list[Line]) -> list[tuple[Line, bool]]:
    """Lines with their wrapped ends joined on, and whether a gap parts each from a finished one."""
    found: list[tuple[Line, bool]] = []
    last = ""
    gap = False
    for line in lines:
        if not line.text:
            gap = True
            continue
        if not gap and _continues(line, last) and len(found[-1][0].text) < 4 * _LONGEST:
            whole, apart = found[-1]
            found[-1] = whole._replace(text=f"{whole.text} {line.text}"), apart
        else:
            found.append((line, gap and not last.endswith((":", "：", "**"))))
        last = line.text
        gap = False
    return found


def _continues(line: Line, last: str) -> bool:
    if line.bullet or line.code or line.level < PLAIN or len(last) < _WRAPPED or last[0] in "#|":
        return False
    if re.match(rf"[|✅✓❌⚠]|(?=[^a-z]){_LABEL}", line.text) or last[-1] in ":：":
        return False
    return bool(line.indent or not line.text[0].isupper() or re.search(_UNFINISHED, last))


def _ranges(said: str) -> list[tuple[str, range]]:
    """Each span such as "f3 to f9", as its prefix and its numbers."""
    found = re.findall(_RANGE, said)
    return [(prefix, range(int(first), int(last) + 1)) for prefix, first, last in found]


def _has_id(name: str, said: str, ranges: list[tuple[str, range]]) -> bool:
    if name in said and re.search(rf"(?<![a-z\d]){re.escape(name)}(?![a-z\d]|\.\d)", said):
        return True
    for prefix, span in ranges:
        number = name[len(prefix) :]
        if name.startswith(prefix) and number.isdecimal() and int(number) in span:
            return True
    return False


@lru_cache(maxsize=256)
def _stems(text: str) -> set[str]:
    """The start of each word. Chinese has no spaces, so there each pair of characters counts."""
    words = {
        re.sub(r"(?:ing|e[sd]|(?<!s)s|e)$", "", word)[:5] for word in re.findall(r"[a-z]{4,}", text)
    }
    return words.union(re.findall(r"(?=([^\W\x00-\u2e7f]{2}))", text))
