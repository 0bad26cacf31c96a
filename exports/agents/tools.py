"""What each agent tool needs in a project: hooks, rules, an allow-list and the MCP server.

Codex ties a user's approval to a hash of each hook, so these entries must not change lightly.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files

from passdown.exports.agents.pieces import (
    HOOK_COMMAND,
    Block,
    Hook,
    Item,
    Piece,
    Setting,
    TomlServer,
    Version,
    parse_settings,
)

Read = Callable[[str], str]  # A project file's text; empty when there is none.

# The other commands can run the project's scripts, so the tool should still ask about them.
ALLOWED = ("status", "log", "note", "decide", "pass", "fail")
_SERVER = {"command": "passdown", "args": ["mcp"]}
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Setup:
    hooks: Sequence[Piece]
    rules: Piece
    mcp: Piece
    trust: str  # What the user must still do before the hooks run.
    extras: Sequence[Piece] = ()

    def pieces(self, *, mcp: bool) -> list[Piece]:
        return [*self.hooks, *self.extras, self.rules, *([self.mcp] if mcp else [])]


def claude(read: Read) -> Setup:
    path, tools = ".claude/settings.json", "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit"
    events = dict.fromkeys(["SessionStart", "UserPromptSubmit"], "")
    events |= dict.fromkeys(["PreToolUse", "PostToolUse", "PostToolUseFailure"], tools)
    events |= dict.fromkeys(["Stop", "StopFailure", "SessionEnd"], "")
    return Setup(
        hooks=[_grouped(path, "claude", *event, _TIMEOUT_SECONDS) for event in events.items()],
        extras=[Item(path, f"Bash(passdown {c}:*)", ("permissions", "allow")) for c in ALLOWED],
        rules=_rules(read, "CLAUDE.md", hides="AGENTS.md", pointer="@AGENTS.md"),
        mcp=Setting(".mcp.json", _SERVER, ("mcpServers", "passdown")),
        trust="Open Claude Code here and accept its folder-trust dialog.",
    )


def codex(read: Read) -> Setup:
    path, tools = ".codex/hooks.json", "^(Bash|apply_patch)$"
    events = {"SessionStart": "", "UserPromptSubmit": "", "PreToolUse": tools}
    events |= {"PostToolUse": tools, "Stop": ""}
    hooks = [_grouped(path, "codex", *event, _TIMEOUT_SECONDS) for event in events.items()]
    server = (
        '[mcp_servers.passdown]\ncommand = "passdown"\nargs = ["mcp"]\n'
        'default_tools_approval_mode = "approve"\n'
    )
    # No allow-list: Codex's lifts the sandbox, and inside it these commands need no approval.
    return Setup(
        hooks=[*hooks, _grouped(path, "codex", "SessionEnd", "", 3)],
        rules=_agents_rules(read),
        mcp=TomlServer(".codex/config.toml", server),
        trust="Trust this project in Codex, then approve the hooks with /hooks. "
        "Until then Codex skips them without a word.",
    )


def gemini(read: Read) -> Setup:
    path, tools = ".gemini/settings.json", "^(run_shell_command|write_file|replace)$"
    events = {"SessionStart": "", "BeforeAgent": "", "BeforeTool": tools, "AfterTool": tools}
    events |= {"PreCompress": "manual", "AfterAgent": "", "SessionEnd": ""}
    names = _setting(read, path, "context", "fileName") or "GEMINI.md"
    names = names if isinstance(names, list) else [names]
    rules = "GEMINI.md" if "GEMINI.md" in names else str(names[0])
    # One shell entry in this list makes Gemini deny all other commands, so we never begin one.
    listed = (
        ALLOWED if "run_shell_command(" in str(_setting(read, path, "tools", "allowed")) else ()
    )
    return Setup(
        hooks=[_grouped(path, "gemini", *e, _TIMEOUT_SECONDS * 1000) for e in events.items()],
        extras=[
            Item(path, f"run_shell_command(passdown {c})", ("tools", "allowed")) for c in listed
        ],
        rules=_agents_rules(read) if rules == "AGENTS.md" else Block(rules, template("rules.md")),
        mcp=Setting(path, _SERVER, ("mcpServers", "passdown")),
        trust="Trust this folder in Gemini CLI; headless, set GEMINI_CLI_TRUST_WORKSPACE=true. "
        "With --skip-trust the hooks do not run.",
    )


def cursor(read: Read) -> Setup:
    path = ".cursor/hooks.json"
    events = {"sessionStart": "", "beforeSubmitPrompt": "", "preToolUse": "Shell|Write|Delete"}
    events |= {"postToolUse": "Shell|Delete", "postToolUseFailure": "Shell"}
    events |= dict.fromkeys(["afterFileEdit", "preCompact", "stop", "sessionEnd"], "")
    handler = {"command": _command("cursor"), "timeout": _TIMEOUT_SECONDS}
    # No allow-list: Cursor's goes by a command's first word, which would allow all of passdown.
    return Setup(
        hooks=[Hook(path, handler | _matcher(m), ("hooks", e)) for e, m in events.items()],
        extras=[Version(path, 1, ("version",))],
        rules=_agents_rules(read),
        mcp=Setting(".cursor/mcp.json", {"type": "stdio", **_SERVER}, ("mcpServers", "passdown")),
        trust="Trust this workspace in Cursor.",
    )


def copilot(read: Read) -> Setup:
    path = ".github/hooks/passdown.json"
    tools = "bash|powershell|create|edit|apply_patch|str_replace_editor"
    events = dict.fromkeys(["sessionStart", "userPromptSubmitted"], "")
    events |= dict.fromkeys(["preToolUse", "postToolUse", "postToolUseFailure"], tools)
    events |= dict.fromkeys(["preCompact", "agentStop", "errorOccurred", "sessionEnd"], "")

    def handler(event: str) -> dict[str, object]:
        return {
            "type": "command",
            "bash": _command(f"copilot {event}"),
            "powershell": f"try {{ {HOOK_COMMAND}copilot {event} }} catch {{ }}; exit 0",
            "timeoutSec": _TIMEOUT_SECONDS,
        }

    return Setup(
        hooks=[Hook(path, handler(e) | _matcher(m), ("hooks", e)) for e, m in events.items()],
        extras=[Version(path, 1, ("version",))],
        rules=_agents_rules(read),
        mcp=Setting(".mcp.json", _SERVER, ("mcpServers", "passdown")),
        trust="Trust this folder in Copilot CLI; "
        "for -p, set GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true.",
    )


def opencode(read: Read) -> Setup:
    path = "opencode.jsonc" if read("opencode.jsonc") else "opencode.json"
    # OpenCode allows every command, unless the user keeps a list.
    listed = ALLOWED if isinstance(_setting(read, path, "permission", "bash"), dict) else ()
    return Setup(
        hooks=[Piece(".opencode/plugins/passdown.js", template("opencode.js"))],
        extras=[Setting(path, "allow", ("permission", "bash", f"passdown {c} *")) for c in listed],
        rules=_agents_rules(read),
        mcp=Setting(path, {"type": "local", "command": ["passdown", "mcp"]}, ("mcp", "passdown")),
        trust="Restart OpenCode. It needs no trust step.",
    )


TOOLS = {tool.__name__: tool for tool in (claude, codex, gemini, cursor, copilot, opencode)}


def template(name: str) -> str:
    return files("passdown.exports.agents").joinpath(name).read_text(encoding="utf-8")


def _command(arguments: str) -> str:
    """Succeeds in silence without passdown: some tools take a failed hook for a denial."""
    return f"{HOOK_COMMAND}{arguments} 2>/dev/null || true"


def _matcher(pattern: str) -> dict[str, object]:
    return {"matcher": pattern} if pattern else {}


def _grouped(path: str, tool: str, event: str, matcher: str, timeout: int) -> Hook:
    handler = {"type": "command", "command": _command(tool), "timeout": timeout}
    return Hook(path, _matcher(matcher) | {"hooks": [handler]}, ("hooks", event))


def _agents_rules(read: Read) -> Block:
    return _rules(read, "AGENTS.md", hides="CLAUDE.md", pointer="Read CLAUDE.md too.")


def _rules(read: Read, path: str, hides: str, pointer: str) -> Block:
    """Some tools read `hides` only while `path` is missing, so a file of ours points to it."""

    def users_text(name: str) -> str:
        return Block(name, "").remove(read(name), ()).strip()

    points = users_text(hides) and not users_text(path)
    return Block(path, template("rules.md") + (f"\n{pointer}\n" if points else ""))


def _setting(read: Read, path: str, section: str, key: str) -> object:
    values = parse_settings(path, read(path)).value.get(section)
    return values.get(key) if isinstance(values, dict) else None
