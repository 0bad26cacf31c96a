"""The checkbox items of a Markdown text, and where each one is."""

import re
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING

from msgspec import Struct

from passdown.model.text import MAX_NESTING
from passdown.plans.jsonc import too_deep

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock

_BULLET = r"(?:[-*+]|\d{1,9}[.)])[ \t\xa0]++"
_MARK = r"[xX_]|[^\w\[\]\r\n](?:[\ufe0f\U0001f3fb-\U0001f3ff]|\u200d.)*+"
BOX = rf"\[(?P<mark>{_MARK})\](?:\\?\*)?(?:[ \t\xa0]++|(?=\s|$))"
_ITEM = re.compile(rf"\ufeff?(?P<margin>[ \t\xa0>]*+)(?P<bullet>(?:{_BULLET})++)(?:{BOX})?")
_HEADING = re.compile(r"\ufeff?[ \t]*(#{1,6})[ \t]+(.*)")
_LINE = re.compile(r"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]++")
# Code comes first, since a `<!--` inside it opens nothing. Amid a line, it ends with its paragraph.
_COMMENT = re.compile(
    r"(?m)(?<!`)(`++)[^\r\n]{0,500}?(?<!`)\1(?!`)"
    r"|(?P<comment>^[ \t>\ufeff]*+<!--(?s:.*?)(?:-->|\Z)|<!--(?:(?!<!--|\n\s*?\n)(?s:.))*?-->)"
)


class Checkbox(Struct, eq=False):
    """All numbers but `line` are offsets into the text."""

    line: int
    start: int
    lead: str  # The margin and the bullet.
    indent: int
    mark: tuple[int, int]
    words: tuple[int, int]  # What it says, over however many lines.
    end: int  # Past its own lines: all that is under it, up to the next checkbox.
    text: str
    headings: list[str]
    parent: "Checkbox | None"
    details: list[str] = []  # The plain bullets under it.
    detail_lines: list[tuple[int, int]] = []


def checkboxes(text: str, name: str) -> list[Checkbox]:
    """Indentation is read leniently: people nest by any number of spaces, and mean no code."""
    items: list[Checkbox] = []
    open_items: list[Checkbox] = []
    headings: dict[int, str] = {}
    lines = _LINE.findall(text)
    at = 0
    wraps = False  # Whether a plain line would go on from the one above it.
    for number, (raw, line) in enumerate(zip(lines, _visible(text, lines), strict=True), 1):
        start = at
        at += len(raw)
        said = line.strip(" \t\r\n>")
        if not said:
            wraps = False
            if raw.strip() and raw[0] in " \t" and open_items and open_items[-1] is items[-1]:
                items[-1].end = at
            continue
        match = _ITEM.match(line)
        indent = len(line[: len(line) - len(line.lstrip(" \t\xa0>"))].expandtabs(4))
        while open_items and open_items[-1].indent >= indent:
            open_items.pop()
        owner = open_items[-1] if open_items else None
        words_end = start + len(line.rstrip())
        if match and match["mark"]:
            mark = start + match.start("mark"), start + match.end("mark")
            words = min(start + match.end(), words_end), words_end
            lead = match["margin"] + match["bullet"]
            said = line[match.end() :].strip()
            titles = list(headings.values())
            start += match.start("margin")
            items.append(
                Checkbox(number, start, lead, indent, mark, words, at, said, titles, owner)
            )
            open_items.append(items[-1])
            if len(open_items) > MAX_NESTING:
                raise too_deep(name)
            wraps = True
        elif not owner:
            if heading := _HEADING.match(line):
                headings = {level: t for level, t in headings.items() if level < len(heading[1])}
                headings[len(heading[1])] = heading[2].strip().rstrip("#").strip()
        else:
            if match:
                owner.details.append(line[match.end() :].strip())
                owner.detail_lines.append((start, at))
            elif wraps and owner.details:
                owner.details[-1] += f" {said}"
                owner.detail_lines.append((start, at))
            elif wraps and owner is items[-1]:
                owner.text += f" {said}"
                owner.words = (owner.words[0], words_end)
            wraps = wraps or bool(match)
            if owner is items[-1]:
                owner.end = at
    return items


def _visible(text: str, lines: list[str]) -> list[str]:
    """The lines with code fences and comments blanked out, at the same offsets."""
    lines = list(lines)
    if "```" in text or "~~~" in text:  # Most plans have no fence, and are spared the parser.
        unlisted = re.sub(rf"(?m)^[ \t]*+{_BULLET}(?=```|~~~)", "", text.removeprefix("\ufeff"))
        for token in _parser().parse(unlisted):
            if token.type == "fence" and token.map:
                span = slice(*token.map)
                lines[span] = map(_blank, lines[span])
    if "<!--" not in text:
        return lines
    shown = _COMMENT.sub(lambda m: _blank(m[0]) if m["comment"] else m[0], "".join(lines))
    ends = [*accumulate(map(len, lines))]
    return [shown[end - len(line) : end] for line, end in zip(lines, ends, strict=True)]


def _blank(text: str) -> str:
    return re.sub(r"[^\r\n]", " ", text)


@cache
def _parser() -> "MarkdownIt":
    """It knows no lists, so that a fence under a task holds its code however that is indented."""
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import html_block

    def comment(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
        opens = state.src.startswith("<!--", state.bMarks[line] + state.tShift[line])
        return opens and html_block(state, line, end, silent)

    parser = MarkdownIt("zero", {"html": True}).enable(["fence", "blockquote"]).disable("inline")
    parser.block.ruler.before("paragraph", "comment", comment, {"alt": ["paragraph", "blockquote"]})
    return parser
