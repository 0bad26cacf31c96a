"""What one agent tool needs in a project: hooks, rules, an allow-list and the MCP server.

A vendor fills in a `Setup`. Its pieces are `Addition`s, each able to put itself into a user's file
and to take itself out again. A missing file is the empty text. `kept` names what the user had
before, which stays.
"""

import json
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from passdown.model.errors import BadInput
from passdown.plans.jsonc import Patcher, Route, parse

HOOK_COMMAND = "passdown hook "
_MEND = "Mend the file and try again; nothing was changed."
# The other commands can run the project's scripts, so the tool should still ask about them.
ALLOWED = ("status", "log", "note", "decide", "pass", "fail")

Json = Mapping[str, object]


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
        added = super().add(text)
        self._parse(added)
        return added

    def remove(self, text: str, kept: Collection[str]) -> str:
        if not (span := self._span(text)):
            return text
        block = text[span[0] : span[1] - len(self.end)]
        after_our_header = block.partition("]")[2]
        _, header, foreign = after_our_header.partition("\n[")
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
        depth = len(self._trail(text))
        if depth == len(self.keys):
            return self._patcher(text).appended(self.keys, -1, self.value)
        value = self._whole()
        for key in reversed(self.keys[depth + 1 :]):
            value = {key: value}
        return self._patcher(text).appended(self.keys[:depth], self.keys[depth], value)

    def remove(self, text: str, kept: Collection[str]) -> str:
        if self._name() in kept:
            return text
        while (place := self._locate(text)) and self._is_ours(place[1]):
            text = self._patcher(text).without(place[0])
        while (trail := self._trail(text)) and trail[-1] in ({}, []):
            route = self.keys[: len(trail)]
            if "/".join(route) in kept:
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


class Setup:
    """A vendor fills this in. Unless it says otherwise, it reads AGENTS.md and .mcp.json."""

    SECONDS = 30  # A hook's time-out.
    SERVER: Json = {"command": "passdown", "args": ["mcp"]}

    def __init__(self, tool: str, hooks_file: str, read: Callable[[str], str]) -> None:
        self._tool = tool
        self._file = hooks_file
        self.read = read  # A project file's text; empty when there is none.
        self.hooks: list[Addition] = []
        self._extras: list[Addition] = []
        self.rules_in("AGENTS.md", hides="CLAUDE.md", pointer="Read CLAUDE.md too.")
        self.json_server(".mcp.json")

    def pieces(self, *, mcp: bool) -> list[Addition]:
        pieces = [*self.hooks, *self._extras, self.rules]
        return [*pieces, self.mcp] if mcp else pieces

    def command(self, *event: str) -> str:
        """Succeeds in silence without passdown: some tools take a failed hook for a denial."""
        return f"{HOOK_COMMAND}{' '.join([self._tool, *event])} 2>/dev/null || true"

    def powershell_command(self, event: str) -> str:
        return f"try {{ {HOOK_COMMAND}{self._tool} {event} }} catch {{ }}; exit 0"

    def grouped_hooks(self, matchers: Mapping[str, str], **timeouts: int) -> None:
        for event, matcher in matchers.items():
            timeout = timeouts.get(event, self.SECONDS)
            group = {"hooks": [{"type": "command", "command": self.command(), "timeout": timeout}]}
            self.hooks.append(Hook(self._file, {**_matcher(matcher), **group}, ("hooks", event)))

    def flat_hooks(self, matchers: Mapping[str, str], handler: Callable[[str], Json]) -> None:
        for event, matcher in matchers.items():
            entry = {**handler(event), **_matcher(matcher)}
            self.hooks.append(Hook(self._file, entry, ("hooks", event)))
        self._extras.append(Version(self._file, 1, ("version",)))

    def plugin(self, name: str) -> None:
        self.hooks.append(Addition(self._file, template(name)))

    def allow(self, keys: tuple[str, ...], entry: str) -> None:
        self._extras += [ArrayItem(self._file, entry.format(command), keys) for command in ALLOWED]

    def allow_by_key(self, path: str, keys: tuple[str, ...], key: str) -> None:
        self._extras += [Setting(path, "allow", (*keys, key.format(c))) for c in ALLOWED]

    def json_server(self, path: str, section: str = "mcpServers", server: Json = SERVER) -> None:
        self.mcp: Addition = Setting(path, server, (section, "passdown"))

    def toml_server(self, path: str, more: str) -> None:
        table = f'[mcp_servers.passdown]\ncommand = "passdown"\nargs = ["mcp"]\n{more}\n'
        self.mcp = TomlServer(path, table)

    def rules_in(self, path: str, hides: str = "", pointer: str = "") -> None:
        """Some tools read `hides` only while `path` is missing, so a file of ours points to it."""
        self._rules = path, hides, pointer

    @property
    def rules(self) -> Block:
        def users_text(name: str) -> str:
            return Block(name, "").remove(self.read(name), ()).strip()

        path, hides, pointer = self._rules
        rules = template("rules.md")
        if hides and users_text(hides) and not users_text(path):
            rules += f"\n{pointer}\n"
        return Block(path, rules)

    def setting(self, path: str, section: str, key: str) -> object:
        values = parse_settings(path, self.read(path)).get(section)
        return values.get(key) if isinstance(values, dict) else None


def parse_settings(path: str, text: str) -> dict[str, Any]:
    root, _ = parse(text if text.strip() else "{}", path)
    if not isinstance(root, dict):
        raise BadInput(f"{path} must hold a JSON object.", _MEND)
    return root


def template(name: str) -> str:
    return files("passdown.agents").joinpath("templates", name).read_text(encoding="utf-8")


def _newline(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def _matcher(pattern: str) -> Json:
    return {"matcher": pattern} if pattern else {}
