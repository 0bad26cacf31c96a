"""Finds where each entry of a log begins."""

from collections.abc import Iterator

from passdown.exports.logs.headings import (
    Heading,
    labelled_date,
    names_a_story,
    read_heading,
    row_date,
)
from passdown.exports.logs.lines import PLAIN, Line

_TELLING_ROW = 120  # Among headings, a shorter row with a date is data, not a session's story.


def find_headings(lines: list[Line], day_first: bool) -> list[Heading]:
    starts = [(i, line) for i, line in enumerate(lines) if _may_be_heading(line)]
    found = [
        h for i, line in starts if (h := read_heading(i, line, day_first, _is_ruled(lines, i)))
    ]
    if not any(heading.session for heading in found):
        found = sorted([*found, *_stories(starts, found)], key=lambda heading: heading.line)
    headings = _outermost(found, lines) or [
        Heading(index, PLAIN, None, date, False)
        for index, line in starts
        if (date := labelled_date(line, day_first))
    ]
    rows = [
        Heading(index, PLAIN, None, date, False)
        for index, line in enumerate(lines)
        if not headings or (line.text.startswith("|") and len(line.text) >= _TELLING_ROW)
        if (date := row_date(line, day_first))
    ]
    return sorted([*headings, *rows], key=lambda heading: heading.line)


def _may_be_heading(line: Line) -> bool:
    return bool(line.text) and not (line.indent or line.bullet or line.code or line.text[0] in "|>")


def _is_ruled(lines: list[Line], index: int) -> bool:
    return 0 < index < len(lines) - 1 and lines[index - 1].rule and lines[index + 1].rule


def _stories(starts: list[tuple[int, Line]], dated: list[Heading]) -> Iterator[Heading]:
    """Headings that name only a story. Beside dated ones, they count on the same level alone."""
    taken, levels = {heading.line for heading in dated}, {heading.level for heading in dated}
    for index, line in starts:
        if index not in taken and (not dated or line.level in levels) and names_a_story(line):
            yield Heading(index, line.level, None, None, False)


def _outermost(found: list[Heading], lines: list[Line]) -> list[Heading]:
    headings = found[:1]
    for heading in found[1:]:
        last = headings[-1]
        if last.session != heading.session and _is_empty(lines, last, heading):
            # A date above or below a session's line: together they are one heading.
            number = heading.number if heading.session else last.number
            headings[-1] = last._replace(number=number, date=last.date or heading.date)
        elif not _is_inside(heading, last, apart=not lines[heading.line - 1].text):
            headings.append(heading)
    return headings


def _is_empty(lines: list[Line], heading: Heading, following: Heading) -> bool:
    between = range(heading.line + 1, following.line)
    return not any(lines[index].text for index in between) and not (heading.date and following.date)


def _is_inside(heading: Heading, last: Heading, apart: bool) -> bool:
    """Whether this only heads a part of the entry that `last` opened."""
    if heading.session:
        another_part = heading.part not in (last.part, "start", "begin", "开始")
        same = last.session and heading.number == last.number
        return same and (heading.level > last.level or another_part)
    if last.session and heading.level == PLAIN:
        # A line with a time is the session's own, unless it stands apart and tells of a later day.
        return not (apart and last.date and heading.date and heading.date.day > last.date.day)
    return heading.level > last.level > 1
