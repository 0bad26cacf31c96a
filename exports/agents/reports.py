"""What `install` and `uninstall` report, and its text."""

from msgspec import Struct

from passdown.store.model.text import one_line

_OFF_PATH = "`passdown` is not on PATH, so the hooks do nothing. Install it where agents find it."
_MOMENTS = {
    "start": "session start",
    "prompt": "prompt",
    "before": "before a tool call",
    "after": "after a tool call",
    "compact": "compaction",
    "stop": "stop",
    "cut": "end or limit",
}


class Installed(Struct):
    changed: list[str]
    trust: dict[str, str]  # For each tool, the step that is left to the user.
    on_path: bool


class Uninstalled(Struct):
    changed: list[str]


class ToolCheck(Struct):
    tool: str
    installed: bool  # Whether all of its hooks are in place.
    missing: list[str]
    rules: bool
    mcp: bool
    on_path: bool
    fired: dict[str, str]  # When each kind of hook last fired in this work tree.
    failure: str | None  # The latest error inside a hook, with its time.
    trust: str

    @property
    def ready(self) -> bool:
        return self.installed and self.on_path


def installed_text(result: Installed) -> str:
    changed = f"Wrote {', '.join(result.changed)}. Commit them before the next session."
    lines = [changed if result.changed else "Already installed."]
    lines += [f"{tool}: {step}" for tool, step in result.trust.items()]
    return "\n".join(lines if result.on_path else [*lines, _OFF_PATH])


def uninstalled_text(result: Uninstalled) -> str:
    files = ", ".join(result.changed)
    return f"Took passdown out of {files}." if files else "Nothing was installed."


def checks_text(checks: list[ToolCheck]) -> str:
    lines = [line for check in checks for line in _check_lines(check)]
    if not all(check.on_path for check in checks):
        lines.append(_OFF_PATH)
    return "\n".join(lines) or "No hooks are installed. Run `passdown install TOOL`."


def _check_lines(check: ToolCheck) -> list[str]:
    if check.installed:
        extras = ("" if check.rules else ", rules missing") + (", MCP" if check.mcp else "")
        lines = [f"{check.tool}: hooks in place{extras}"]
    else:
        missing = ", ".join(check.missing)
        lines = [f"{check.tool}: hooks missing ({missing}). Run `passdown install {check.tool}`."]
    lines += [f"  {_MOMENTS[moment]}: last fired {at}" for moment, at in check.fired.items()]
    if check.installed and not check.fired:
        lines.append(f"  never fired. {check.trust}")
    if check.failure:
        lines.append(f"  last error: {one_line(check.failure)}")
    return lines
