"""The agents of a loop: whose turn it is, and how long to wait when none can work."""

import os
from collections import deque

from msgspec import Struct

from passdown.api.caller import TOOLS
from passdown.api.run.child import words_of
from passdown.api.vendors.setbacks import Setback
from passdown.store.model.errors import BadInput

LONGEST_BACKOFF_SECONDS = 1800
_MARGIN_SECONDS = 60  # A stated time is rounded to the minute.
_LAUNCHERS = ("bash", "env", "node", "npx", "python", "python3", "sh", "uv", "uvx")


class AgentCommand(Struct):
    command: str
    name: str
    setback: Setback | None = None  # Since the last wait, or the last session that got to work.
    back_at: float = 0  # When its limit resets, where it said so.

    @classmethod
    def of(cls, command: str) -> "AgentCommand":
        """Named after the vendor whose tool it starts, or else after its program."""
        words = [os.path.basename(word) for word in words_of(command)[:3]]
        program = next((w for w in words if w not in _LAUNCHERS and w[:1] != "-"), "")
        vendor = next((tool for tool in TOOLS if program.startswith(tool)), None)
        return cls(command, vendor or (program if 0 < len(program.split()) < 2 else "agent"))


class Roster:
    """Times are seconds since the epoch."""

    def __init__(self, commands: list[str], backoff: float) -> None:
        if not commands:
            raise BadInput("No agent is given.", "Name its command with --agent.")
        self.agents = deque(map(AgentCommand.of, commands))
        self._backoff = backoff
        self._waits = 0

    def take_turn(self, now: float) -> tuple[AgentCommand, float]:
        """The next agent, and the seconds to wait before it starts."""
        waits = [self._wait_for(agent, now) for agent in self.agents]
        wait = min(waits)
        self.agents.rotate(-waits.index(wait))
        if wait:
            self._waits += 1
            self._forget_setbacks()
        return self.agents[0], wait

    def end_turn(self, setback: Setback | None, *, cut_off: bool, now: float) -> None:
        agent = self.agents[0]
        agent.setback, agent.back_at = setback, 0
        if setback is None:
            self._waits = 0
            self._forget_setbacks()
        elif setback.resets_at and (reset := setback.resets_at.timestamp()) > now:
            agent.back_at = reset + min(self._backoff, _MARGIN_SECONDS)
        if setback or cut_off:
            self.agents.rotate(-1)

    def _wait_for(self, agent: AgentCommand, now: float) -> float:
        if agent.back_at:
            return max(agent.back_at - now, 0)
        doubled: float = self._backoff * 2 ** min(self._waits, 30)
        return min(doubled, max(self._backoff, LONGEST_BACKOFF_SECONDS)) if agent.setback else 0

    def _forget_setbacks(self) -> None:
        for agent in self.agents:
            agent.setback = None
