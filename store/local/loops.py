"""The unattended loops of this work tree, for the watchdog.

One small JSON file a loop, under `local/loops/`; its modification time is the heartbeat.
A loop removes its file when it stops with a reason, so a file without a process is a dead loop.
"""

import os

from passdown.store.local.presence import Heartbeat, is_gone


class Loop(Heartbeat):
    """One `passdown run`."""

    folder = "loops"
    state: str = "working"  # Or `waiting`, while every agent is at its limit.
    detail: str = ""

    def __init__(self, local: str, id: str) -> None:
        super().__init__(local, id)
        self.id = id
        self.pid: int = os.getpid()

    @property
    def dead(self) -> bool:
        return is_gone(self.pid, self.pid_space)

    def report(self, state: str, detail: str) -> None:
        self.state, self.detail = state, detail
        self.save()

    def beat(self) -> None:
        if not self._slot.touch():
            self.save()
