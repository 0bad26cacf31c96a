"""Tells a usage limit or an outage from an agent's last output, and when a limit resets."""

import re
from datetime import UTC, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from msgspec import Struct

from passdown.agents.vendors import VENDORS, vendor_named

# A message opens its line, after the tool's own marks.
_OPENING = r'^(?:\[[\dT:.Z -]+\])?[^\w\n"*-]*'
# Or it is a value in the tool's own JSON for an error. An app's answer has no such marks.
_JSON_ERROR = r'"is_error": ?true|"type": ?"(?:\w*[eE]rror|turn\.failed)"'
_JSON_VALUE = r'"(?:message|result|text|error)": ?"'
_LABELS = r"(?:(?i:(?:api |stream )?error): *)*"
_ENDS = r"(?= *(?:$|[^\w\s]|for |on ))"  # Not so in an agent's own sentence about such an error.
# What the providers' APIs say, whichever tool passes it on.
_ANY_LIMIT = (
    r"(?i:(?:usage|rate|session|weekly|\d+-hour) limit (?:reached|exceeded)"
    r"|(?:429 )?too many requests|quota exceeded|you exceeded your current quota)"
    + _ENDS
    + r"|(?:(?<=(?i:error): )|(?i:(?:api )?error(?: code:)?|http|status:?) )429"
    + rf"(?:{_ENDS}| (?i:too many|rate|you exceeded|resource))"
)
_ANY_OVERLOAD = (
    rf"(?<=Error: )(?:5[02][39](?:{_ENDS}| (?i:overloaded|service|bad gateway))|Overloaded)"
    r"|Overloaded\.?$"
    # An outage. An app fails to connect too, so the line must say that it is the model's API.
    r"|(?<=API Error: )(?:5\d\d\b|Connection (?:error|refused|closed|lost)|Request timed out"
    r"|Unable to connect|Internal server error|.*fetch failed)"
    r"|(?:Unable to|Cannot) connect to API"
)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_DAYS = "mon tue wed thu fri sat sun"
_CUE = r"(?i)(?:resets?|try again|retry(?:ing)?)"
_SPAN = r"(\d{1,6}(?:\.\d+)?) ?(ms|d|h|m|s)[a-z]*"
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_TIME = (
    rf"{_CUE}(?: at| on)? (?:(?P<weekday>{_DAYS.replace(' ', '|')})[a-z]*,? ?)?"
    rf"(?:(?P<month>{_MONTHS.replace(' ', '|')})[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?\b,? ?"
    r"(?:(?P<year>\d{4}),? ?)?)?(?:at )?"
    r"(?:(?P<hour>\d\d?)(?=:\d\d|\s?[ap]m)(?::(?P<minute>\d\d))?\s?(?P<half>[ap]m)?)?"
    r"(?: ?\((?P<zone>[\w/+-]+)\))?"
)
_JUST_PAST = timedelta(minutes=5)  # Messages round to the minute, so this is not tomorrow's time.


class Setback(Struct, frozen=True):
    kind: Literal["limit", "overload"]  # An outage of the network or the server is the latter.
    message: str
    resets_at: datetime | None


def setback(output: str, now: datetime) -> Setback | None:
    """The last such message in the output. A time in it with no zone is in the zone of `now`."""
    output = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\r", "", output).replace("’", "'")
    vendors = list(map(vendor_named, VENDORS))
    limit = "|".join(filter(None, [_ANY_LIMIT, *(v.limit_messages for v in vendors)]))
    overload = "|".join(filter(None, [_ANY_OVERLOAD, *(v.overload_messages for v in vendors)]))
    opening = f"(?:{_OPENING}|{_JSON_VALUE})" if re.search(_JSON_ERROR, output) else _OPENING
    message = f"(?m){opening}{_LABELS}(?:(?P<overload>{overload})|(?P<limit>{limit}))"
    found = list(re.finditer(message, output))
    if not found:
        return None
    kind: Literal["limit", "overload"] = "limit" if found[-1]["limit"] else "overload"
    rest = output[found[-1].start(kind) :]
    return Setback(kind, rest.partition("\n")[0], reset_time(rest, now))


def reset_time(message: str, now: datetime) -> datetime | None:
    if epoch := re.search(r'(?:\||resets_?[aA]t": ?)(\d{10})\b', message):
        return datetime.fromtimestamp(int(epoch[1]), UTC)
    if wait := re.search(rf"{_CUE} (?:in|after) ((?:{_SPAN},? ?(?:and )?)+)", message):
        spans = re.findall(_SPAN, wait[1].lower())
        return now + timedelta(seconds=sum(float(n) * _SECONDS[unit] for n, unit in spans))
    for time in re.finditer(_TIME, message):
        if time["hour"] or time["month"]:
            try:
                return _next(time, now.astimezone(ZoneInfo(time["zone"])) if time["zone"] else now)
            except (ValueError, KeyError, OSError):
                return None  # There is no such hour, date or zone.
    return None


def _next(time: re.Match[str], now: datetime) -> datetime:
    hour = int(time["hour"] or 0)
    if time["half"]:
        hour = hour % 12 + (12 if time["half"].lower() == "pm" else 0)
    at = now.replace(hour=hour, minute=int(time["minute"] or 0), second=0, microsecond=0)
    if time["month"]:
        month = _MONTHS.split().index(time["month"].lower()) + 1
        is_next_year = month < now.month - 1
        year = int(time["year"] or (now.year + 1 if is_next_year else now.year))
        return at.replace(year=year, month=month, day=int(time["day"]))
    if time["weekday"]:
        at += timedelta(days=(_DAYS.split().index(time["weekday"].lower()) - now.weekday()) % 7)
    if at < now - _JUST_PAST:
        at += timedelta(days=7 if time["weekday"] else 1)
    return at
