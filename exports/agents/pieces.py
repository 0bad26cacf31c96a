"""The things that `install` puts into a user's files, each able to take itself out again.

A missing file is the empty text. `kept` names what the user had before, which stays.
"""

import json
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from passdown.exports.jsonc.patches import Patcher
from passdown.exports.jsonc.syntax import Route, parse
from passdown.store.model.errors import BadInput

HOOK_COMMAND = "passdown hook "
_MEND = "Mend the file and try again; nothing was changed."


@dataclass(frozen=True)
class Addition:
    """A whole file of ours, and the base of the pieces that share a file with the user."""

    path: str
    value: Any

    def is_in(self, text: str) -> bool:
        return HOOK_COMMAND in text

    def add(self, text: str) -> str:
        if text and not self.is_in(text):
            raise BadInput(f"{self.path} exists and is not passdown's.", "Move it away first.")
        return str(self.value)

    def remove(self, text: str, kept: Collection[str]) -> str:
        return "" if self.is_in(text) else text

    def found(self, text: str) -> list[str]:
        """Names for what the user already has, of all that `remove` would otherwise take."""
        return []


@dataclass(frozen=True)
class Block(Addition):
    """Lines between two marks, at the end of a Markdown file."""

    begin = "<!-- passdown:begin -->"
    end = "<!-- passdown:end -->"

    def is_in(self, text: str) -> bool:
        return self._span(text) is not None

    def add(self, text: str) -> str:
        newline = _newline(text)
        block = f"{self.begin}\n{self.value}{self.end}".replace("\n", newline)
        if span := self._span(text):
            return text[: span[0]] + block + text[span[1] :]
        if not text:
            return block + newline
        body = text.removesuffix(newline)
        return body + newline * 2 + block + text[len(body) :]

    def remove(self, text: str, kept: Collection[str]) -> str:
        if not (span := self._span(text)):
            return text
        before, after, newline = text[: span[0]], text[span[1] :], _newline(text)
        if before.endswith(newline * 2):
            return before.removesuffix(newline * 2) + after
        return before + after.removeprefix(newline)

    def _span(self, text: str) -> tuple[int, int] | None:
        start, end = text.find(self.begin), text.find(self.end)
        if start == end == -1:
            return None
        if not 0 <= start < end or text.count(self.begin) > 1:
            raise BadInput(f"{self.path} needs one `{self.begin}`, then one `{self.end}`.", _MEND)
        return start, end + len(self.end)


@dataclass(frozen=True)
class TomlServer(Block):
    """Our table in a TOML file's `mcp_servers`."""

    begin = "# passdown:begin"
    end = "# passdown:end"

    def add(self, text: str) -> str:
        # Codex appends its own tables, also between our marks, so a block is never replaced.
        servers = self._parse(text).get("mcp_servers")
        if isinstance(servers, dict) and "passdown" in servers:
            return text
        self._parse(added := super().add(text))
        return added

    def remove(self, text: str, kept: Collection[str]) -> str:
        if not (span := self._span(text)):
            return text
        _, header, foreign = (
            text[span[0] : span[1] - len(self.end)].partition("]")[2].partition("\n[")
        )
        if header and not foreign.startswith("mcp_servers.passdown"):
            return f"{text[: span[0]]}[{foreign.rstrip()}{text[span[1] :]}"
        return super().remove(text, kept)

    def _parse(self, text: str) -> dict[str, Any]:
        try:
            return tomllib.loads(text.removeprefix("\ufeff"))
        except tomllib.TOMLDecodeError as error:
            raise BadInput(f"{self.path} cannot take our server: {error}.", _MEND) from None


@dataclass(frozen=True)
class Setting(Addition):
    """A key in a JSON file. One that the user has set otherwise is left alone."""

    keys: tuple[str, ...]

    def is_in(self, text: str) -> bool:
        return self._locate(text) is not None

    def add(self, text: str) -> str:
        if self.is_in(text):
            return text
        text = text if text.strip() else "{}\n"
        depth, value = len(self._trail(text)), self._whole()
        if depth == len(self.keys):
            return self._patcher(text).appended(self.keys, -1, self.value)
        for key in reversed(self.keys[depth + 1 :]):
            value = {key: value}
        return self._patcher(text).appended(self.keys[:depth], self.keys[depth], value)

    def remove(self, text: str, kept: Collection[str]) -> str:
        if self._name() in kept:
            return text
        while (place := self._locate(text)) and self._is_ours(place[1]):
            text = self._patcher(text).without(place[0])
        while (trail := self._trail(text)) and trail[-1] in ({}, []):
            if "/".join(route := self.keys[: len(trail)]) in kept:
                break
            text = self._patcher(text).without(route)
        return text

    def found(self, text: str) -> list[str]:
        containers = ["/".join(self.keys[: depth + 1]) for depth in range(len(self._trail(text)))]
        return [*containers, self._name()] if self.is_in(text) else containers

    def _name(self) -> str:
        return json.dumps([self.keys, self.value])

    def _whole(self) -> Any:
        """What the last key holds when we are the first to use it."""
        return self.value

    def _is_ours(self, value: object) -> bool:
        return bool(value == self.value)

    def _locate(self, text: str) -> tuple[Route, Any] | None:
        """The way to our value, and that value."""
        trail = self._trail(text)
        return (self.keys, trail[-1]) if len(trail) == len(self.keys) else None

    def _trail(self, text: str) -> list[Any]:
        """The value of each key, as far as they exist."""
        trail = [parse_settings(self.path, text)]
        for depth, key in enumerate(self.keys):
            if not isinstance(trail[-1], dict):
                raise BadInput(
                    f"In {self.path}, `{self.keys[depth - 1]}` must be an object.", _MEND
                )
            if key not in trail[-1]:
                break
            trail.append(trail[-1][key])
        return trail[1:]

    def _patcher(self, text: str) -> Patcher:
        return Patcher(text, parse(text, self.path)[1])


@dataclass(frozen=True)
class Version(Setting):
    """A format's version, which stays for as long as the file holds anything else."""

    def remove(self, text: str, kept: Collection[str]) -> str:
        alone = len(parse_settings(self.path, text)) == 1
        return super().remove(text, kept) if alone else text


@dataclass(frozen=True)
class ArrayItem(Setting):
    """An item of an array in a JSON file."""

    def _whole(self) -> Any:
        return [self.value]

    def _locate(self, text: str) -> tuple[Route, Any] | None:
        if (place := super()._locate(text)) is None:
            return None
        if not isinstance(place[1], list):
            raise BadInput(f"In {self.path}, `{self.keys[-1]}` must be an array.", _MEND)
        return next((found for found in self._items(*place) if self._is_ours(found[1])), None)

    def _items(self, route: Route, array: list[Any]) -> Iterator[tuple[Route, Any]]:
        """The items, and those of their groups: a user may have put a handler into ours."""
        for index, item in enumerate(array):
            yield (*route, index), item
            if isinstance(item, dict) and isinstance(item.get("hooks"), list):
                yield from self._items((*route, index, "hooks"), item["hooks"])


@dataclass(frozen=True)
class Hook(ArrayItem):
    """A handler, or a group that holds one. It is known by its command, so users can tune it."""

    def _is_ours(self, value: object) -> bool:
        if not isinstance(value, dict):
            return False
        if isinstance(group := value.get("hooks"), list):
            return bool(group) and all(map(self._is_ours, group))
        return HOOK_COMMAND in str(value.get("command", value.get("bash")))


def parse_settings(path: str, text: str) -> dict[str, Any]:
    root, _ = parse(text if text.strip() else "{}", path)
    if not isinstance(root, dict):
        raise BadInput(f"{path} must hold a JSON object.", _MEND)
    return root


def _newline(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
