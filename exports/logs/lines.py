"""The part that each line of a log plays, whatever its language."""

import re
from collections.abc import Iterator
from typing import NamedTuple

FRAMED = 2  # `=== Title ===` and `[Title]` count as headings of this level.
BOLD = 7
PLAIN = 8

_RULE = re.compile(r"[-=_*#─━═~ ]{3,}")
_BULLET = re.compile(r"(?:[-*+•✅✓✔☐]|\d{1,3}[.)])\s+(?:\[[ xX]\] )?")
_FRAME = re.compile(r"[-=─━═]{2,}[^-=─━═]|\[[^\]]+\]$|【")


class Line(NamedTuple):
    start: int
    indent: int
    text: str  # Without its indent and bullet.
    bullet: bool = False
    level: int = PLAIN
    rule: bool = False
    code: bool = False

    @property
    def title(self) -> str:
        """The words alone, without what frames them."""
        return re.sub(r"^\W+", "", self.text[:300].replace("**", "")).rstrip("#=-─━═]】 ")


def read_lines(text: str) -> list[Line]:
    lines = list(_lines(text))
    fences = [i for i, line in enumerate(lines) if line.text.startswith("```") and line.indent < 2]
    # A fence that is never closed hides nothing.
    for opening, closing in zip(fences[::2], fences[1::2], strict=False):
        for i in range(opening, closing + 1):
            lines[i] = lines[i]._replace(level=PLAIN, rule=False, code=True)
    return lines


def _lines(text: str) -> Iterator[Line]:
    start = 0
    for whole in re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text):
        yield _line(start, whole.lstrip("\ufeff").rstrip())
        start += len(whole)


def _line(start: int, line: str) -> Line:
    text = line.lstrip()
    indent = len(line) - len(text)
    if not indent and _RULE.fullmatch(text):
        return Line(start, indent, "", rule=True)
    if bullet := _BULLET.match(text):
        return Line(start, indent, text[bullet.end() :], bullet=True)
    return Line(start, indent, text, level=PLAIN if indent else _level(text))


def _level(text: str) -> int:
    if text.startswith("#"):
        return min(len(text) - len(text.lstrip("#")), 6)
    if _FRAME.match(text):
        return FRAMED
    return BOLD if text.startswith("**") else PLAIN
