"""What one agent tool needs in a project: hooks, rules, an allow-list and the MCP server."""

from collections.abc import Callable, Mapping
from importlib.resources import files

from passdown.exports.agents.pieces import (
    HOOK_COMMAND,
    Addition,
    ArrayItem,
    Block,
    Hook,
    Setting,
    TomlServer,
    Version,
    parse_settings,
)

Json = Mapping[str, object]

# The other commands can run the project's scripts, so the tool should still ask about them.
ALLOWED = ("status", "log", "note", "decide", "pass", "fail")


class Setup:
    """A vendor fills this in. Unless it says otherwise, it reads AGENTS.md and .mcp.json."""

    SECONDS = 30  # A hook's time-out.
    SERVER: Json = {"command": "passdown", "args": ["mcp"]}

    def __init__(self, tool: str, hooks_file: str, read: Callable[[str], str]) -> None:
        self._tool, self._file = tool, hooks_file
        self.read = read  # A project file's text; empty when there is none.
        self.hooks: list[Addition] = []
        self._extras: list[Addition] = []
        self.rules_in("AGENTS.md", hides="CLAUDE.md", pointer="Read CLAUDE.md too.")
        self.json_server(".mcp.json")

    def pieces(self, *, mcp: bool) -> list[Addition]:
        return [*self.hooks, *self._extras, self.rules, *([self.mcp] if mcp else [])]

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
        points = hides and users_text(hides) and not users_text(path)
        return Block(path, template("rules.md") + (f"\n{pointer}\n" if points else ""))

    def setting(self, path: str, section: str, key: str) -> object:
        values = parse_settings(path, self.read(path)).get(section)
        return values.get(key) if isinstance(values, dict) else None


def template(name: str) -> str:
    return files("passdown.exports.agents").joinpath(name).read_text(encoding="utf-8")


def _matcher(pattern: str) -> Json:
    return {"matcher": pattern} if pattern else {}
