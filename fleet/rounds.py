"""The rounds of `run`: whose turn it is, and one agent's session from its start to its end.

`run` stands outside every sandbox, so it leaves even the base check to the agent.
"""

import os
import time
from collections import deque
from collections.abc import Callable

from msgspec import Struct, structs

from passdown.agents.caller import Caller
from passdown.agents.install import have_hooks_kept_silent
from passdown.agents.limits import Setback
from passdown.agents.vendors import TOOLS
from passdown.fleet import agent_process
from passdown.fleet.agent_process import words_of
from passdown.model.errors import BadInput
from passdown.model.sessions import Start
from passdown.model.state import Session
from passdown.sessions import end, lifecycle, start
from passdown.sessions.write_path import ProjectWorkspace
from passdown.store.local.presence import Presence
from passdown.store.workspace import Workspace

LONGEST_BACKOFF_SECONDS = 1800
_MARGIN_SECONDS = 60  # A stated time is rounded to the minute.
_LAUNCHERS = ("bash", "env", "node", "npx", "python", "python3", "sh", "uv", "uvx")


class AgentCommand(Struct):
    command: str
    name: str
    setback: Setback | None = None  # Since the last wait, or the last session that got to work.
    back_at: float = 0  # When its limit resets, where it said so.
    skips_hooks: bool = False

    @classmethod
    def of(cls, command: str) -> "AgentCommand":
        """Named after the vendor whose tool it starts, or else after its program."""
        words = [os.path.basename(word) for word in words_of(command)[:3]]
        program = next((w for w in words if w not in _LAUNCHERS and not w.startswith("-")), "")
        vendor = next((tool for tool in TOOLS if program.startswith(tool)), None)
        is_one_word = len(program.split()) == 1  # Not the script of `sh -c`.
        return cls(command, vendor or (program if is_one_word else "agent"))


class Roster:
    """Whose turn it is, and how long to wait when no agent can work. Times are epoch seconds."""

    def __init__(self, commands: list[str], backoff: float) -> None:
        if not commands:
            raise BadInput("No agent is given.", "Name its command with --agent.", code="usage")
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
        agent.setback = setback
        agent.back_at = 0
        if setback is None:
            self._waits = 0
            self._forget_setbacks()
        elif setback.resets_at and setback.resets_at.timestamp() > now:
            agent.back_at = setback.resets_at.timestamp() + min(self._backoff, _MARGIN_SECONDS)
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


class RoundResult(Struct):
    session: str
    cut: str | None  # Why the session is left open and cut off.
    setback: Setback | None
    changed_code: bool
    wasted: bool  # It took over a cut-off session, and was cut off itself before doing anything.


class Round:
    def __init__(self, workspace: Workspace, agent: AgentCommand) -> None:
        caller = Caller(tool=agent.name, pid=os.getpid())
        self._workspace = ProjectWorkspace(
            workspace.home.root, caller, workspace.tell, workspace.track
        )
        self._agent = agent
        self.session = ""

    def open(
        self, feature: str | None, *, keep_changes: bool, take_over: bool, reuse: str | None
    ) -> start.Started:
        """`reuse` is a wasted session: a night of retries should not fill the progress log."""
        if reuse:
            self._workspace = self._workspace.in_session(reuse)
            with self._workspace.transaction() as tx:
                lifecycle.begin(tx, Start(ritual=True, feature=tx.enter_session().feature))
        options = start.StartOptions(
            feature=feature,
            agent=None,
            keep_changes=keep_changes,
            take_over=take_over,
            parallel=False,
            recheck=False,
            base_check=False,
        )
        started = start.start(self._workspace, options)
        self.session = started.session
        self._workspace = self._workspace.in_session(started.session)
        return started

    def run(
        self,
        prompt: str,
        timeouts: agent_process.Timeouts,
        echo: Callable[[bytes], None],
        tick: Callable[[], str | None],
    ) -> RoundResult:
        workspace = self._workspace
        known = {presence.session for presence in Presence.all(workspace.local)} - {self.session}
        before = self._open_session()
        code = agent_process.fingerprint(workspace)
        variables = {"PASSDOWN_SESSION": self.session, "PASSDOWN_AGENT": self._agent.name}
        why, began = "the loop was stopped", time.time()
        try:
            with agent_process.started(
                self._agent.command, prompt, workspace.home.root, variables, echo
            ) as process:
                why = agent_process.watch(workspace, self.session, process, timeouts, tick)
            after = self._open_session()
            changed = code != agent_process.fingerprint(workspace)
            if setback := agent_process.setback_of(workspace, self.session, process, changed):
                why = agent_process.cut_reason(setback)
        finally:
            self._cut_off_all_but(known, why)
        if not setback:
            self._notice_skipped_hooks(began)
        if after and after.evidence:  # The feature is marked, so there is nothing to hand on.
            self.close(f"Closed by `passdown run`: {why}.")
        cut = why if after and not after.evidence else None
        idle = bool(before and after and after.takes_over and after.last_at == before.last_at)
        return RoundResult(self.session, cut, setback, changed, idle and not changed)

    def close(self, state: str) -> None:
        next_step = "See `passdown status`."
        end.end(self._workspace, state, next_step, "", commit=False, base_check=False)

    def _notice_skipped_hooks(self, since: float) -> None:
        """Headless, a tool may leave them out with no word, as `claude --bare` does."""
        agent = self._agent
        if not agent.skips_hooks and have_hooks_kept_silent(self._workspace, agent.name, since):
            agent.skips_hooks = True
            self._workspace.tell(
                f"{agent.name} ran none of its hooks, so its own test runs are not recorded and"
                " its edits are not guarded. Its options may turn them off, or they are not yet"
                " trusted: see `passdown install --check`."
            )

    def _open_session(self) -> Session | None:
        """A write, so that it adopts what the agent edited by hand."""
        with self._workspace.transaction() as tx:
            session = tx.state.sessions.get(self.session)
            return structs.replace(session) if session else None

    def _cut_off_all_but(self, known: set[str], why: str) -> None:
        """Cuts off our session, and any that the agent opened. Our reason replaces a hook's."""
        for presence in Presence.all(self._workspace.local):
            if presence.session not in known:
                presence.cut = None
                presence.mark_cut(why)
