"""Changes values inside JSON text, and leaves every other character as it was."""

import json
import re
from functools import cached_property
from typing import Any, NamedTuple

from passdown.exports.jsonc.syntax import Member, Route, comma_after, locate, members


class Piece(NamedTuple):
    """The text of a member, and which of its container's members it was, if any."""

    text: str
    was: int | None = None


class Patcher:
    """Writes new text in the style of the old: its indent, escapes and line ends."""

    def __init__(self, text: str, strict: str) -> None:
        self.text = text
        self.strict = strict
        self.newline = "\r\n" if "\r\n" in text else "\n"

    @cached_property
    def unit(self) -> str:
        indent = re.search(r"\n([ \t]+)[\"{\[]", self.text)
        return indent[1] if indent else "  "

    @cached_property
    def colon(self) -> str:
        colon = re.search(r'"( ?: *)["\[{tfn\d]', self.strict)
        return colon[1] if colon else ": "

    @cached_property
    def comma(self) -> str:
        return ", " if self.colon.endswith(" ") else ","

    @cached_property
    def escapes(self) -> bool:
        escaped = re.search(r"\\u(?!00[0-7])", self.text)
        return bool(escaped) and self.text.lstrip("\ufeff").isascii()

    def patched(self, member: Member, value: Any) -> str:
        """The member's text, with as little changed as makes its value `value`."""
        label = self.text[member.start : member.value_start]
        if same(member.value, value):
            return label + self.text[member.value_start : member.end]
        if type(value) is type(member.value) and type(value) in (dict, list) and member.value:
            return label + self._patched_container(member.value_start, value)
        spread = self.is_spread(member) or (not member.value and self._starts_line(member.start))
        return label + self.dumped(value, self.margin(member.start), spread)

    def _patched_container(self, start: int, value: Any) -> str:
        old, end = members(self.strict, start)
        wanted = value if type(value) is dict else dict(enumerate(value))
        pieces = [
            Piece(self.patched(member, wanted[member.key]), index)
            for index, member in enumerate(old)
            if member.key in wanted
        ]
        margin, spread = self.margin(old[-1].start), self._starts_line(old[-1].start)
        had = {member.key for member in old}
        pieces += [
            Piece(self.label(key) + self.dumped(item, margin, spread))
            for key, item in wanted.items()
            if key not in had
        ]
        return self.joined(start, old, end, pieces)

    def joined(self, start: int, old: list[Member], end: int, pieces: list[Piece]) -> str:
        """The container from `start` to `end`, with these pieces for its members."""
        text = self.text
        if not pieces:
            return text[start] + text[end - 1] if old else text[start:end]
        if old:
            opening, closing = text[start : old[0].start], text[old[-1].end : end]
            last = self.newline + self.margin(old[-1].start)
            usual = "," + last if self._starts_line(old[-1].start) else self.comma
        else:
            outer = self.newline + self.margin(start)
            opening, closing = (
                text[start : end - 1].rstrip() + outer + self.unit,
                outer + text[end - 1],
            )
            usual = "," + outer + self.unit
        parts = [opening, pieces[0].text]
        for piece in pieces[1:]:
            gap = text[old[piece.was - 1].end : old[piece.was].start] if piece.was else usual
            parts += [gap, piece.text]
        return "".join([*parts, closing])

    def appended(self, route: Route, key: str | int, value: Any) -> str:
        """The whole text, with one more member in a container. Comments stay where they are."""
        text, [start] = self.text, locate(self.strict, [route])
        old, end = members(self.strict, start)
        at, outer = len(text[: end - 1].rstrip()), self.margin(start)
        spread = not old or "\n" in text[start:end]
        new = self.newline + outer + self.unit if spread else " "
        new += self.label(key) + self.dumped(value, outer + self.unit, spread)
        if not old:
            return text[:at] + new + (self.newline + outer) * ("\n" not in text[at:end]) + text[at:]
        if comma_after(text, old[-1]):
            return f"{text[:at]}{new},{text[at:]}"
        return f"{text[: old[-1].end]},{text[old[-1].end : at]}{new}{text[at:]}"

    def without(self, route: Route) -> str:
        """The whole text without one member: the inverse of `appended`."""
        text = self.text
        old, _ = members(self.strict, *locate(self.strict, [route[:-1]]))
        member = next(member for member in reversed(old) if member.key == route[-1])
        before, after = text[: member.start].rstrip(), text[member.end :]
        gap = text[len(before) : member.start]
        if comma := comma_after(text, member):
            after = text[member.end : comma] + text[comma + 1 :]
        elif len(old) > 1 and (comma := comma_after(text, old[-2])):
            before = before[:comma] + before[comma + 1 :]
        if len(old) == 1 and before[-1] + after.lstrip()[0] in ("{}", "[]"):
            return before + after.lstrip()
        ends_comment = "//" in before.rpartition("\n")[2] and not after.startswith(("\n", "\r"))
        return before + gap * ends_comment + after

    def label(self, key: str | int) -> str:
        return self.dumped(key, "", False) + self.colon if isinstance(key, str) else ""

    def dumped(self, value: Any, margin: str, spread: bool) -> str:
        """A new value, on one line or spread over several."""
        text = json.dumps(
            value,
            ensure_ascii=self.escapes,
            indent=self.unit if spread else None,
            separators=("," if spread else self.comma, self.colon),
        )
        return text.replace("\n", self.newline + margin)

    def margin(self, at: int) -> str:
        """The indent of the line that holds this offset."""
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def is_spread(self, member: Member) -> bool:
        return self.text.find("\n", member.value_start, member.end) >= 0

    def _starts_line(self, at: int) -> bool:
        return self.text[at - len(self.margin(at)) - 1] == "\n"


def same(one: Any, other: Any) -> bool:
    """Equality as JSON has it, where `true` is not `1`."""
    return one is other or (one == other and (type(one) is bool) == (type(other) is bool))
