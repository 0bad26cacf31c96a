"""Tells whether one line opens an entry of a log, and what it says of it."""

import re
from typing import NamedTuple

from passdown.exports.logs.dates import Date, find_date
from passdown.exports.logs.lines import BOLD, Line

_SESSION = (
    "session|iteration|sesión|sessão|sessione|sitzung|сессия|сеанс|итерация"
    "|会话|會話|迭代|セッション|세션"
)
_NUMBERED = re.compile(
    rf"(?i)(?P<before>(?!next |end |last |previous )\w+ )?(?:{_SESSION})\s*[:：#№-]?\s*#?"
    r"(?P<number>\d{1,6})(?![\d/]|[-.]\d\d?[-.]\d|[年년])[a-z]?(?P<rest>.*)"
    r"|第\s*(?P<ordinal>\d{1,6})\s*[次轮个]?\s*(?:会话|會話|迭代)"
)
_UNNUMBERED = re.compile(rf"(?i:{_SESSION})\s*(?:[:：—–-]|#?[A-Z](?:[A-Z]*-?\d+)?(?![\w']))")
_DATE_LABEL = re.compile(r"(?i)(date|datum|fecha|дата|日期|日付|날짜)\s*[:：]")

# These are kept as text, and compiled only for a log that needs them.
_IN_A_TITLE = (
    rf"(?i)(?!.*\b(?:next|for|from|since|until|previous|priorit\w+)\b.*(?:{_SESSION}))"
    rf".*(?:[(（]|[-—–:] )(?:{_SESSION})"
)
_AFTER_A_DATE = rf"(?i)[\W\d]+(?:{_SESSION})\b(?! (?:end|summary|complete|time))"
_NO_ENTRY = (
    r"(?i)(?:(?:last|current|next|total) sessions?|created|initiali[sz]ed)\s*[:：]"
    r"|(?:[\W\d_]|[tz]\b|t\d|utc|[ap]m\b)*(?:(?:auto\w*|session)[ -]?)?"
    r"(?:checkpoint|heartbeat|auto-?save|pre-?compact|检查点|自动保存)(?! [a-z]{3}(?<! aut))"
)
_MARKER = (
    r"(?i)\W*(start|begin|summary|end|complete|accomplishments|wrap-?up|开始|总结|结束)(?:ed|d)?\b"
)
_STORY = (
    r"(?:(?i:\$?\(?date.{0,12}?|yyyy-mm-dd.{0,8}?)\W+)?"
    r"(?:(?!UTF|SHA|ISO|RFC)[A-Z]{1,8}-\d|[A-Z]\d{2,4}\b|(?i:feature|story|task|功能|任务) ?#?\d)"
)


class Heading(NamedTuple):
    line: int
    level: int
    number: int | None
    date: Date | None
    session: bool  # Whether it says "session", as against only giving a date or a story.
    part: str = ""  # Which part of its session it heads, such as "start" or "summary".


def read_heading(index: int, line: Line, day_first: bool, ruled: bool) -> Heading | None:
    """`ruled` says that the line stands between two rows of dashes or the like."""
    title, marked = line.title, line.level < BOLD
    date = find_date(title, day_first)
    dated = date is not None and (marked or date.start == 0 or ruled)
    if numbered := _NUMBERED.search(title):
        # "Session 3 left the tests red" is a sentence, not a heading.
        sentence = numbered["before"] or re.match(r",? +[^\W\d]", numbered["rest"] or "")
        opens = not numbered.start() and (marked or ruled or not sentence or title.isupper())
        closes = (marked or ruled or date) and re.match(_IN_A_TITLE, title)
        if (dated or opens or closes) and not re.match(_NO_ENTRY, title):
            marker = re.match(_MARKER, numbered["rest"] or "")
            number = int(numbered["number"] or numbered["ordinal"])
            # "Lessons - session 7" may open that session, or be a part of it.
            part = marker[1] if marker else title[: numbered.start()] * (not date)
            return Heading(index, line.level, number, date, True, part.lower())
    stands_out = marked or ruled or date or title.startswith("SESSION")
    session = bool(
        (stands_out and _UNNUMBERED.match(title)) or (dated and re.match(_AFTER_A_DATE, title))
    )
    if (session or dated) and not re.match(_NO_ENTRY, title):
        return Heading(index, line.level, None, date, session)
    return None


def names_a_story(line: Line) -> bool:
    """Whether it is a heading such as `## US-004 - Search`, with no date or an unfilled one."""
    return line.level < BOLD and re.match(_STORY, line.title) is not None


def row_date(line: Line, day_first: bool) -> Date | None:
    """The date that a table's row or a list's item starts with."""
    if line.code or line.indent or not (line.bullet or line.text.startswith("|")):
        return None
    date = find_date(line.title[:48], day_first)
    return date if date and date.start == 0 and not re.match(_NO_ENTRY, line.title) else None


def labelled_date(line: Line, day_first: bool) -> Date | None:
    """The date of a line such as `Date: 2026-03-09`."""
    return find_date(line.title, day_first) if _DATE_LABEL.match(line.title) else None
