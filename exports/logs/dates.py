"""Dates, however they are spelled."""

import re
from typing import NamedTuple

_MONTH_NAMES = (
    "jan january januar janvier enero janeiro января",
    "feb february februar février febrero fevereiro февраля",
    "mar march märz mars marzo março марта",
    "apr april avril abril апреля",
    "may mai mayo maio мая",
    "jun june juni juin junio junho июня",
    "jul july juli juillet julio julho июля",
    "aug august août agosto августа",
    "sep sept september septembre septiembre setembro сентября",
    "oct october oktober octobre octubre outubro октября",
    "nov november novembre noviembre novembro ноября",
    "dec december dezember décembre diciembre dezembro декабря",
)
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAME = rf"(?P<name>{'|'.join(_MONTHS)})\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? +)?"
_CLOCK = r"(?: +\d\d?:\d\d(?::\d\d)?(?: [ap]m)?(?: [a-z+\d-]{2,5})?(?= ))?"  # As `date` prints it.
_STAMP = r"^(?P<year>20\d\d)(?P<month>\d\d)(?P<day>\d\d)(?=[_t\] -])"  # As in [20260309_002].
_SPELLINGS = [
    re.compile(rf"(?i)(?<![\da-z]){_WEEKDAY}{spelling}")
    for spelling in (
        _STAMP,
        rf"{_YEAR} ?[-/.年년] ?(?P<month>\d\d?) ?[-/.月월] ?(?P<day>\d\d?)(?!\d)[日일]?",
        rf"{_NAME} +{_DAY}{_CLOCK},? +{_YEAR}",
        rf"{_DAY}\.?[ -](?:de |of )?{_NAME},?[ -](?:de )?{_YEAR}",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        rf"(?P<month>\d\d?)(?P<either>[/-])(?P<day>\d\d?)[/-]{_YEAR}",
    )
]
_TIME = re.compile(r"(?i)(?<![\d:+])([01]?\d|2[0-3]):([0-5]\d)(?::\d\d)?(?: ?([ap])m\b)?")


class Date(NamedTuple):
    day: str  # As 2026-03-09.
    time: str  # As 16:20, or empty.
    start: int  # Where the line has it.


def find_date(line: str, day_first: bool = False) -> Date | None:
    """`day_first` says how to read 03/04/2026."""
    if "20" not in line and "19" not in line:
        return None
    for spelling in _SPELLINGS:
        if (match := spelling.search(line)) and (day := _day(match.groupdict(), day_first)):
            return Date(day, _time(line[match.start() : match.end() + 24]), match.start())
    return None


def puts_day_first(text: str) -> bool:
    """Whether any date with slashes can only be read day first."""
    return re.search(r"\b(1[3-9]|2\d|3[01])[/-](0?\d|1[0-2])[/-]20\d\d\b", text) is not None


def _day(parts: dict[str, str], day_first: bool) -> str | None:
    month = _MONTHS.get(parts["name"].lower(), 0) if "name" in parts else int(parts["month"])
    day = int(parts["day"])
    if "either" in parts and day <= 12 and (day_first or month > 12):
        month, day = day, month
    return f"{parts['year']}-{month:02}-{day:02}" if 1 <= month <= 12 and 1 <= day <= 31 else None


def _time(text: str) -> str:
    if not (match := _TIME.search(text)):
        return ""
    hour = int(match[1])
    if match[3]:
        hour = hour % 12 + (12 if match[3].lower() == "p" else 0)
    return f"{hour:02}:{match[2]}"
