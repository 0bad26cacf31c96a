"""Finds where each entry of a log begins."""

import re
from typing import NamedTuple

from passdown.exports.logs.dates import Date, find_date
from passdown.exports.logs.lines import BOLD, PLAIN, Line

_SESSION = (
    "session|iteration|sesión|sessão|sessione|sitzung|сессия|сеанс|итерация"
    "|会话|會話|迭代|セッション|세션"
)
_NUMBERED = re.compile(
    rf"(?i)(?P<before>(?!next |end |last |previous )\w+ )?(?:{_SESSION})\s*[:：#№-]?\s*#?"
    r"(?P<number>\d{1,6})(?![\d/]|[-.]\d\d?[-.]\d|[年년])[a-z]?(?P<rest>.*)"
    r"|第\s*(?P<ordinal>\d{1,6})\s*[次轮个]?\s*(?:会话|會話|迭代)"
)
_UNNUMBERED = re.compile(rf"(?i)(?:{_SESSION})\s*[:：—–-]")
_DATE_LABEL = re.compile(r"(?i)(date|datum|fecha|дата|日期|日付|날짜)\s*[:：]")


class Heading(NamedTuple):
    line: int
    level: int
    number: int | None
    date: Date | None
    session: bool  # Whether it says "session", as against only giving a date.


def find_headings(lines: list[Line], day_first: bool) -> list[Heading]:
    headings: list[Heading] = []
    starts = [(i, line) for i, line in enumerate(lines) if _may_be_heading(line)]
    for index, line in starts:
        if not (heading := _heading(index, line, day_first)):
            continue
        last = headings[-1] if headings else None
        if last and last.session != heading.session and _is_empty(lines, last, heading):
            # A date above or below a session's line: together they are one heading.
            number = heading.number if heading.session else last.number
            headings[-1] = last._replace(number=number, date=last.date or heading.date)
        elif not (last and _is_inside(heading, last)):
            headings.append(heading)
    return headings or [
        Heading(index, PLAIN, None, date, False)
        for index, line in starts
        if (date := labelled_date(line, day_first))
    ]


def labelled_date(line: Line, day_first: bool) -> Date | None:
    """The date of a line such as `Date: 2026-03-09`."""
    return find_date(line.title, day_first) if _DATE_LABEL.match(line.title) else None


def _may_be_heading(line: Line) -> bool:
    return bool(line.text) and not (line.indent or line.bullet or line.code or line.text[0] in "|>")


def _heading(index: int, line: Line, day_first: bool) -> Heading | None:
    title, marked = line.title, line.level < BOLD
    date = find_date(title, day_first)
    dated = date is not None and (marked or date.start == 0)
    if numbered := _NUMBERED.search(title) if dated else _NUMBERED.match(title):
        # "Session 3 left the tests red" is a sentence, not a heading.
        sentence = numbered["before"] or re.match(r",? +[^\W\d]", numbered["rest"] or "")
        if marked or dated or not sentence or title.isupper():
            number = int(numbered["number"] or numbered["ordinal"])
            return Heading(index, line.level, number, date, True)
    if _UNNUMBERED.match(title) and (marked or date):
        return Heading(index, line.level, None, date, True)
    return Heading(index, line.level, None, date, False) if dated else None


def _is_empty(lines: list[Line], heading: Heading, following: Heading) -> bool:
    between = range(heading.line + 1, following.line)
    return not any(lines[index].text for index in between) and not (heading.date and following.date)


def _is_inside(heading: Heading, last: Heading) -> bool:
    """Whether this only heads a part of the entry that `last` opened."""
    if heading.session:
        return heading.level > last.level and last.session and heading.number == last.number
    if last.session and heading.level == PLAIN:
        return True
    return heading.level > last.level > 1
