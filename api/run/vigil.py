"""One agent's turn under `run`: it is watched until it exits, hangs or hits its limit."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from passdown.api.run.child import Child
from passdown.api.vendors.setbacks import Setback, setback
from passdown.api.workspace import Workspace
from passdown.store.git.code import Code
from passdown.store.local.presence import OVERLOAD, USAGE_LIMIT, Presence
from passdown.store.model.errors import PassdownError

_TICK_SECONDS = 1.0
_LIMIT_GRACE_SECONDS = 60  # Some tools retry a limit for ever; a short one may pass.
_LAST_LINES = 5


class Patience(Struct, frozen=True):
    idle_seconds: float
    total_seconds: float


def watch(
    workspace: Workspace,
    session: str,
    child: Child,
    patience: Patience,
    tick: Callable[[], str | None],
) -> str:
    """Waits for the agent, and says how it left: the reason for a cut, if its session is open.

    `tick` may give a reason to end it.
    """
    began = alive = sound = time.monotonic()
    signs, code = _signs(workspace, session, child), fingerprint(workspace)
    while not child.exits_within(min(_TICK_SECONDS, patience.idle_seconds / 4)):
        if reason := tick():
            return reason
        now, presence = time.monotonic(), presence_of(workspace, session)
        if signs != _signs(workspace, session, child):
            alive = now
        elif now - alive > patience.idle_seconds:
            # An agent without hooks may edit in silence. Looking costs too much to do each tick.
            if code == (code := fingerprint(workspace)):
                return f"its agent made no progress for {patience.idle_seconds:g} s"
            alive = now
        if alive == now and presence and not presence.cut:
            presence.beat()
        signs = _signs(workspace, session, child)
        if not (presence and presence.cut == USAGE_LIMIT):
            sound = now
        if now - sound > min(_LIMIT_GRACE_SECONDS, patience.idle_seconds):
            return USAGE_LIMIT
        if now - began > patience.total_seconds:
            return f"its agent ran for over {patience.total_seconds:g} s"
    status = child.process.returncode
    if status == 0:
        return "its agent exited without ending it"
    return f"its agent exited with status {status if status > 0 else 128 - status}"


def setback_of(child: Child, presence: Presence | None, worked: bool) -> Setback | None:
    """The limit or the overload that stopped the agent, by its last words or by its hooks."""
    last_words = [line for line in child.tail.splitlines() if line.strip()][-_LAST_LINES:]
    said = setback("\n".join(last_words), datetime.now().astimezone())
    if presence and presence.cut in (USAGE_LIMIT, OVERLOAD):
        return said or Setback("limit" if presence.cut == USAGE_LIMIT else "overload", "", None)
    # An agent that worked and exited well may merely be telling of the rate limit it built.
    return said if child.process.returncode != 0 or not worked else None


def told(setback: Setback) -> str:
    """Why the session was cut off, for the next one's briefing."""
    cause = USAGE_LIMIT if setback.kind == "limit" else OVERLOAD
    return f"{cause}, until {local_time(setback.resets_at)}" if setback.resets_at else cause


def local_time(at: datetime) -> str:
    return f"{at.astimezone():%a %Y-%m-%d %H:%M %Z}"


def presence_of(workspace: Workspace, session: str) -> Presence | None:
    return next((p for p in Presence.all(workspace.local) if p.session == session), None)


def fingerprint(workspace: Workspace) -> str | None:
    with suppress(PassdownError, OSError):  # The agent may be in the middle of anything.
        return Code(workspace.git, workspace.config).fingerprint
    return None


def _signs(workspace: Workspace, session: str, child: Child) -> list[int]:
    """Changes when the agent prints, calls a tool, records something or runs a check."""
    local = workspace.home.local
    files = [local / "activity.jsonl", workspace.home.pending, local / f"sessions/{session}.json"]
    return [child.bytes_written, *map(_changed_at, files)]


def _changed_at(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0
