"""The unattended loops of this work tree, for the watchdog.

One small JSON file a loop, under `local/loops/`; its modification time is the heartbeat.
A loop removes its file when it stops with a reason, so a file without a process is a dead loop.
"""

import json
import os
from contextlib import suppress

from passdown.store import clock
from passdown.store.local.presence import is_gone, pid_space


class Loop:
    """One `passdown run`."""

    def __init__(self, local: str, id: str) -> None:
        self.id = id
        self.pid = os.getpid()
        self._pid_space = pid_space()
        self.state = "working"  # Or `waiting`, while every agent is at its limit.
        self.detail = ""
        self._path = os.path.join(local, "loops", f"{id}.json")

    @classmethod
    def all(cls, local: str) -> "list[Loop]":
        try:
            names = sorted(os.listdir(os.path.join(local, "loops")))
        except OSError:
            return []
        found = [cls(local, name[:-5]) for name in names if name.endswith(".json")]
        return [loop for loop in found if loop._load()]

    @property
    def dead(self) -> bool:
        return is_gone(self.pid, self._pid_space)

    def report(self, state: str, detail: str) -> None:
        self.state, self.detail = state, detail
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        draft = f"{self._path}.tmp"
        with open(draft, "w", encoding="utf-8") as file:
            process = {"pid": self.pid, "pid_space": self._pid_space}
            json.dump({**process, "state": state, "detail": detail}, file)
        os.replace(draft, self._path)

    def beat(self) -> None:
        try:
            os.utime(self._path)
        except FileNotFoundError:
            self.report(self.state, self.detail)

    def silence(self) -> float:
        """Seconds since the last heartbeat."""
        return clock.seconds_since_touched(self._path)

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            os.remove(self._path)

    def _load(self) -> bool:
        try:
            with open(self._path, encoding="utf-8") as file:
                saved = json.load(file)
            self.pid, self.state, self.detail = int(saved["pid"]), saved["state"], saved["detail"]
            self._pid_space = saved.get("pid_space")
        except (OSError, ValueError, KeyError, TypeError):
            return False
        return True
