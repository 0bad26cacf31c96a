"""The entry of `passdown hook TOOL [EVENT]`. Whatever happens, it lets the agent's work go on."""

import json
import sys

from passdown.cli.hooks import core
from passdown.cli.hooks.moment import text
from passdown.cli.hooks.site import Site
from passdown.store.local import hook_marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from passdown.cli.hooks.moment import Payload

TOOLS = ("claude", "codex", "gemini", "cursor", "copilot", "opencode")
USAGE = f"Usage: passdown hook {'|'.join(TOOLS)} [EVENT] < payload.json"


def main(argv: list[str]) -> None:
    if not argv or argv[0] not in TOOLS or sys.stdin is None or sys.stdin.isatty():
        print(f"{USAGE}\nAgent tools call this. See `passdown install --help`.", file=sys.stderr)
        return
    try:
        if reply := respond(argv[0], "".join(argv[1:2]), sys.stdin.buffer.read()):
            print(json.dumps(reply), flush=True)
    except (Exception, KeyboardInterrupt) as error:
        _keep_failure(argv[0], error)


def respond(tool: str, event: str, raw: bytes) -> "Payload | None":
    """Takes in one event, and returns what its tool should be told."""
    payload = json.loads(raw.decode(errors="replace").removeprefix("\ufeff"))
    if not isinstance(payload, dict):
        raise ValueError("the payload is not a JSON object")
    sender = _sender(tool, payload)
    moment = _adapter(sender).read(text(payload.get("hook_event_name")) or event, payload)
    if moment is None or (site := Site.find(moment.cwd)) is None:
        return None
    if sender != tool and site.has_hooks(_adapter(sender).SETTINGS):
        return None  # The same event also comes through the sender's own settings.
    answer = core.react(site, moment)
    return _adapter(tool).write(moment, answer) if answer else None


def _sender(tool: str, payload: "Payload") -> str:
    """Cursor and Copilot also run the hooks in Claude's settings."""
    if tool == "claude" and "cursor_version" in payload:
        return "cursor"
    if tool == "claude" and ("timestamp" in payload or "tool_result" in payload):
        return "copilot"
    return tool


def _adapter(tool: str) -> "ModuleType":
    return __import__(f"passdown.cli.hooks.{tool}", fromlist=["read"])  # Cheaper than importlib.


def _keep_failure(tool: str, error: BaseException) -> None:
    """Leaves the error where `install --check` finds it."""
    from contextlib import suppress

    from passdown.store.model.masking import mask

    with suppress(Exception):
        if site := Site.find(""):
            hook_marks.failure(site.local, tool).set(mask(f"{type(error).__name__}: {error}")[:300])
