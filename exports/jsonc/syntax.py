"""JSON as people write it, and where in the text each value is.

Comments and trailing commas are blanked out with spaces. That leaves strict JSON with the same
offsets, so the standard parser does all the parsing.
"""

import json
import re
from collections.abc import Container
from typing import Any, NamedTuple

import msgspec

from passdown.exports.charsets import position
from passdown.store.model.errors import BadInput
from passdown.store.model.text import MAX_NESTING

Route = tuple[str | int, ...]  # The keys and indexes that lead from the top to a value.

# An unclosed string or comment runs to its end, or a failed match would be tried at every quote.
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_HALF_A_PAIR = (
    r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})"  # Group 1.
)
_GAP = re.compile(r"[\s,:]*")
_decoder = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


class Member(NamedTuple):
    """An item of an array, or a key and its value."""

    key: str | int
    value: Any
    start: int
    value_start: int
    end: int


def parse(text: str, name: str) -> tuple[Any, str]:
    """The value, and the strict JSON that it was read from."""
    try:
        return msgspec.json.decode(text), text
    except (msgspec.DecodeError, RecursionError):
        strict = _strict(text)
    try:
        return _decoder.decode(strict), strict
    except json.JSONDecodeError as error:
        raise _unreadable(text, name, error) from None
    except RecursionError:
        raise too_deep(name) from None
    except ValueError:
        raise BadInput(f"{name} holds a number that is too long.", "Put it in quotes.") from None


def members(strict: str, start: int) -> tuple[list[Member], int]:
    """The members of the array or object that opens at `start`, and the offset past its end."""
    found: list[Member] = []
    at = skip_gap(strict, start + 1)
    while strict[at] not in "]}":
        key: str | int = len(found)
        value_start = at
        if strict[start] == "{":
            key, end = _decoder.raw_decode(strict, at)
            value_start = skip_gap(strict, end)
        value, end = _decoder.raw_decode(strict, value_start)
        found.append(Member(key, value, at, value_start, end))
        at = skip_gap(strict, end)
    return found, at + 1


def locate(strict: str, routes: list[Route]) -> list[int]:
    """Where the value at the end of each route starts."""
    starts: dict[Route, int] = {(): skip_gap(strict, 0)}
    for route in routes:
        for depth in range(len(route)):
            if route[: depth + 1] not in starts:
                parent = route[:depth]
                for member in members(strict, starts[parent])[0]:
                    starts[(*parent, member.key)] = member.value_start
    return [starts[route] for route in routes]


def skip_gap(strict: str, at: int) -> int:
    gap = _GAP.match(strict, at)
    return gap.end() if gap else at


def comma_after(text: str, member: Member) -> int | None:
    """Where the comma after a member is, be it a trailing one."""
    comma = re.compile(rf"(?s)(?:\s|{_COMMENT})*+,").match(text, member.end)
    return comma.end() - 1 if comma else None


def check_nesting(value: Any, name: str, depth: int = 0, skip: Container[int] = ()) -> None:
    """Refuses a value, found inside `depth` containers, that nests beyond the limit."""
    values = [value]
    while values := [v for v in values if type(v) in (dict, list) and id(v) not in skip]:
        depth += 1
        if depth > MAX_NESTING:
            raise too_deep(name)
        values = [item for v in values for item in (v.values() if type(v) is dict else v)]


def too_deep(name: str) -> BadInput:
    return BadInput(f"{name} nests deeper than the limit of {MAX_NESTING} levels.", "Flatten it.")


def _strict(text: str) -> str:
    if text.startswith("\ufeff"):
        text = " " + text[1:]
    text = re.sub(f"(?s){_STRING}|({_COMMENT})", _blank, text)
    text = re.sub(rf"(?s){_STRING}|[\[{{]\s*+,|(,(?=\s*+[\]}}]))", _blank, text)
    # Half of a surrogate pair is what remains of a cut emoji. It cannot be stored as text.
    return re.sub(_HALF_A_PAIR, lambda match: r"\ufffd" if match[1] else match[0], text)


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0]) if match[1] else match[0]


def _unreadable(text: str, name: str, error: json.JSONDecodeError) -> BadInput:
    at, cause = error.pos, error.msg.removesuffix(" at").removesuffix(" starting").lower()
    if conflict := re.search(r"(?m)^<{7} ", text):
        at, cause = conflict.start(), "a merge conflict is not resolved"
    elif text.startswith("```", at):
        cause = "a Markdown code fence surrounds it"
    elif not text.strip("\ufeff \t\r\n\0"):
        cause = "the file is empty"
    elif at >= len(text.rstrip()) or cause == "unterminated string":
        cause = "the file ends too soon"
    elif cause == "expecting ',' delimiter":
        cause = "a comma is missing before this"
    return BadInput(f"{name}, {position(text, at)}: not valid JSON ({cause}).", "Mend it there.")
