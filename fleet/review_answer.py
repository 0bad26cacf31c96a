"""Finds the review in all that a reviewer printed."""

import json
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

_OPENING = re.compile(r"""\{\s*["']|["']verdict["']\s*:.*""")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# Where the tools' JSON output holds the agent's own words. What its commands printed is elsewhere.
_WORDS = ("structured_output", "result", "response", "text", "content", "message", "item", "part")
_DECODER = json.JSONDecoder(strict=False)  # Models break lines inside strings.


class Answer(Struct, frozen=True):
    approves: bool
    why: str
    command: str


def answer_in(output: str, prompt: str) -> Answer | None:
    """None unless the last JSON object is a whole review. An earlier one never stands in for it."""
    try:
        found = _last_object(_COLOUR.sub("", output), prompt)
    except RecursionError:
        return None
    verdict, why, command = (found.get(key) for key in ("verdict", "why", "command"))
    verdict, why, command = (
        v.strip() if isinstance(v, str) else "" for v in (verdict, why, command)
    )
    if verdict.lower() == "approve":
        return Answer(True, why, "")
    return Answer(False, why, command) if verdict.lower() == "reject" and why else None


def _last_object(text: str, prompt: str) -> dict[str, Any]:
    """Of the agent's own words. A tool's envelope is opened, and its bookkeeping passed over."""
    last: str | dict[str, Any] = {}
    pieces: list[str] = []  # Of a message that is streamed.
    for found in _objects(text.replace(prompt.strip(), "")):
        is_envelope = "verdict" not in found and not {"type", "response", "result"}.isdisjoint(
            found
        )
        words = _words_of(found) if is_envelope else found
        if found.get("delta") is True and isinstance(words, str):
            pieces.append(words)
        elif words is not None:
            last, pieces = words, []
    last = "".join(pieces) or last
    return _last_object(last, prompt) if isinstance(last, str) else last


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """The outermost ones. A verdict that is in no valid object counts as an empty one."""
    opening = _OPENING.search(text)
    while opening:
        end = opening.start() + 1
        if opening[0].startswith("{"):
            try:
                found, end = _DECODER.raw_decode(text, opening.start())
                yield found
            except ValueError:
                pass
        else:
            end = opening.end()  # The rest of its line may quote another.
            yield {}
        opening = _OPENING.search(text, end)


def _words_of(value: Any) -> str | dict[str, Any] | None:
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        if "verdict" in value:
            return value
        if "user" in (value.get("type"), value.get("role")):
            return None
        parts = [value.get(key) for key in _WORDS]
    else:
        parts = value[::-1] if isinstance(value, list) else []
    return next((words for words in map(_words_of, parts) if words is not None), None)
