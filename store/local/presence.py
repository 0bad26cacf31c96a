"""Which sessions are open in this work tree, whose they are, and whether they are alive.

One small JSON file a session, under `local/sessions/`; its modification time is the heartbeat.
Tool-call hooks use this module, so it imports next to nothing.
"""

import json
import os
import time

from passdown.store import clock

USAGE_LIMIT = "it hit a usage limit"


class Presence:
    """One open session's sign of life."""

    def __init__(self, local: str, session: str) -> None:
        self.session = session
        self.tool: str | None = None  # `claude`, `codex`, ...
        self.conversation: str | None = None  # The tool's own id for the chat.
        self.model: str | None = None
        self.pid: int | None = None  # The tool's process.
        self.pid_space: str | None = None  # The namespace in which `pid` means that process.
        self.transcript: str | None = None  # The path, where only that file tells of a limit.
        self.cut: str | None = None  # Why the session is known to be cut off.
        self._path = os.path.join(local, "sessions", f"{session}.json")

    @classmethod
    def all(cls, local: str) -> "list[Presence]":
        try:
            names = sorted(os.listdir(os.path.join(local, "sessions")))
        except OSError:
            return []
        found = [cls(local, name[:-5]) for name in names if name.endswith(".json")]
        return [presence for presence in found if presence._load()]

    def save(self) -> None:
        if self.pid is not None and self.pid_space is None:
            self.pid_space = pid_space() or "unknown"
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        draft = f"{self._path}.{os.getpid()}.tmp"
        with open(draft, "w", encoding="utf-8") as file:
            json.dump({key: getattr(self, key) for key in _SAVED}, file)
        os.replace(draft, self._path)

    def beat(self) -> None:
        """Says that the session is alive, even if it was given up for cut off."""
        if self.cut:
            self.cut = None
            self.save()
        elif os.path.exists(self._path):
            os.utime(self._path)

    def remove(self) -> None:
        if os.path.exists(self._path):
            os.remove(self._path)

    def silence(self) -> float:
        """Seconds since the last heartbeat."""
        return clock.seconds_since_touched(self._path)

    def mark_cut(self, why: str) -> None:
        """Records a cut-off. The first cause stands, and so does the last heartbeat."""
        if self.cut is None and os.path.exists(self._path):
            last_beat = time.time() - self.silence()
            self.cut = why
            self.save()
            os.utime(self._path, (last_beat, last_beat))

    def cut_off(self) -> str | None:
        """Why the session is cut off, or None while it may still be at work."""
        if self.cut is None and is_gone(self.pid, self.pid_space):
            return "its agent's process is gone"
        return self.cut

    def _load(self) -> bool:
        try:
            with open(self._path, encoding="utf-8") as file:
                saved = json.load(file)
            for key in _SAVED:
                setattr(self, key, saved.get(key))
        except (OSError, ValueError, AttributeError):
            return False
        return True


_SAVED = ("tool", "conversation", "model", "pid", "pid_space", "transcript", "cut")


def pid_space() -> str | None:
    """Names our pid namespace. None in an agent's sandbox, which hides the agent itself."""
    try:
        with open("/proc/1/comm", "rb") as file:
            if file.read().startswith((b"bwrap", b"codex")):
                return None
        return os.readlink("/proc/self/ns/pid")
    except OSError:
        return "host"


def is_gone(pid: int | None, space: str | None) -> bool:
    """Whether a process has surely ended. From another namespace, nobody can tell."""
    return pid is not None and space in (None, pid_space() or "") and not is_running(pid)


def is_running(pid: int) -> bool:
    if os.name == "nt":
        return True  # There, signal 0 would interrupt the process. The heartbeat has to do.
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b") ")[2][:1] != b"Z"  # Containers often reap nothing.
    except OSError:
        return True
