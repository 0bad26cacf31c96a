"""`passdown run`: which agent gets the next round, with which prompt and which feature."""

import os
import signal
import sys
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from string import Template

from msgspec import Struct

from passdown.agents.caller import marking_children
from passdown.agents.setup import template
from passdown.evidence.held_out import HeldOut
from passdown.exports.status import Status
from passdown.fleet import agent_process
from passdown.fleet.agent_process import Timeouts, local_time
from passdown.fleet.checks import LoopChecks, unchecked
from passdown.fleet.rounds import AgentCommand, Roster, Round, RoundResult
from passdown.fleet.stops import LoopProgress, Reason, RunResult, Stop, TokenBudget
from passdown.model import picking
from passdown.model.config import Config
from passdown.model.errors import BadInput, Refused
from passdown.model.state import State, session_number
from passdown.model.text import MAX_TEXT_BYTES, harmless
from passdown.plans import init
from passdown.plans.init import initialize
from passdown.plans.logs.reader import decode_prose
from passdown.sessions import end
from passdown.sessions.start import Started
from passdown.store.local.presence import Loop
from passdown.store.workspace import Workspace
from passdown.team.hub.nudge import nudge

File = str | Path | None
_RECHECK = " Then run `passdown recheck`, and mend any earlier feature that it sets back."


class Prompts(Struct, frozen=True):
    """The two prompts, ours or the user's, and the goal that they may quote."""

    goal: str
    initializer: str
    coding: str

    @classmethod
    def read(cls, goal: File, initializer: File, coding: File) -> "Prompts":
        return cls(
            _read(goal),
            _read(initializer) or template("initializer.md"),
            _read(coding) or template("coding.md"),
        )

    def write(self, status: Status, config: Config, loop_rechecks: bool) -> str:
        """The initializer's prompt until there is a feature, and then the coder's."""
        prompt = Template(self.coding if status.feature else self.initializer).safe_substitute(
            goal=self.goal,
            briefing=status.briefing,
            feature=status.feature.id if status.feature else "",
            list=config.features,
            recheck="" if loop_rechecks else _RECHECK,
        )
        return harmless(prompt)


class RunOptions(Struct, kw_only=True):
    agents: list[str]
    goal: str | Path | None
    max_sessions: int | None
    initializer_prompt: str | Path | None
    coding_prompt: str | Path | None
    hang_timeout: float
    session_timeout: float
    backoff: float
    keep_changes: bool
    take_over: bool
    on_output: Callable[[bytes], None]
    recheck: bool
    held_out: str | None
    max_tokens: int | None
    keep_going: bool
    workers: int | None
    remote: str | None
    reviewer: str | None
    notify: str | None


def run(workspace: Workspace, options: RunOptions) -> RunResult:
    roster = Roster(options.agents, options.backoff)
    prompts = Prompts.read(options.goal, options.initializer_prompt, options.coding_prompt)
    held_out = None if options.held_out is None else HeldOut(workspace, options.held_out)
    if options.goal is not None and not workspace.home.is_set_up():
        initialize(workspace, None, None, None, True)
    if not _current_state(workspace).plan and options.goal is None:
        raise BadInput(
            "There is no feature list.", "Say what to build with --goal FILE.", code="no-plan"
        )
    loop = _register_loop(workspace)
    supervisor = Supervisor(workspace, options, loop, roster, prompts, held_out)
    try:
        with agent_process.on_stop_signals(signal.default_int_handler), marking_children():
            stop, reason = supervisor.until_stop()
    except KeyboardInterrupt:
        stop, reason = "interrupted", "interrupted. Run it again to go on."
    except (BadInput, Refused) as error:
        if not supervisor.rounds:
            loop.remove()
            raise
        stop, reason = "ask", str(error)
    loop.remove()  # After any other error the file stays, and the watchdog finds the loop dead.
    nudge(workspace.local, now=True)
    return supervisor.result(stop, reason)


class Supervisor:
    def __init__(
        self,
        workspace: Workspace,
        options: RunOptions,
        loop: Loop,
        roster: Roster,
        prompts: Prompts,
        held_out: HeldOut | None,
    ) -> None:
        self.rounds = 0
        self._workspace = workspace
        self._options = options
        self._loop = loop
        self._roster = roster
        self._prompts = prompts
        self._state = first = _current_state(workspace)
        self._progress = LoopProgress(
            first, keep_going=options.keep_going, agents=len(roster.agents)
        )
        self._checks = LoopChecks(workspace, first, held_out, options.recheck, self._beat)
        self._budget = TokenBudget(workspace, options.max_tokens)
        self._last: RoundResult | None = None

    def until_stop(self) -> Reason:
        script = self._workspace.home.root / init.SCRIPT
        awaits_script = not self._state.plan and not script.exists()
        trouble = self._run_checks()
        while True:
            if stop := trouble or self._progress.reason_to_stop(self._state) or self._limit():
                return stop
            result = self._run_round(self._next_agent())
            if result is None:
                why = "every open feature is held by another session or waits for a merge."
                return "stuck", why
            self._last = result
            self._roster.end_turn(result.setback, cut_off=bool(result.cut), now=time.time())
            if result.cut:
                number = session_number(result.session)
                self._workspace.tell(f"Session {number} was cut off: {result.cut}.")
            end.publish_left_over(self._workspace)
            if awaits_script and os.access(script, os.X_OK):
                awaits_script = False
                initialize(self._workspace, None, None, init.COMMAND, True)
            trouble = self._run_checks()
            self._progress.count(result, self._state)

    def result(self, stop: Stop, reason: str) -> RunResult:
        state = _current_state(self._workspace)
        return RunResult(
            stop,
            reason,
            self.rounds,
            passing=sum(feature.passes for feature in state.plan),
            total=len(state.plan),
            unchecked=[feature.id for feature in unchecked(self._workspace, state)],
            claimed=[feature.id for feature in self._progress.claims(state)],
            doubted=[feature.id for feature in state.plan if feature.is_in_doubt],
            tokens=self._budget.spent(),
        )

    def _run_checks(self) -> Reason | None:
        """Leaves the state as it is after the loop's own checks."""
        trouble = self._checks.after_session(_current_state(self._workspace))
        state = _current_state(self._workspace)
        if self._progress.is_complete(state):
            trouble = trouble or self._checks.before_done(state)
        elif self._last and not self._last.cut:  # Half-done work may well break things for a while.
            trouble = trouble or self._checks.between_sessions(state)
        self._state = _current_state(self._workspace)
        return trouble

    def _limit(self) -> Reason | None:
        if self.rounds == self._options.max_sessions:
            return "max-sessions", "that is the limit of --max-sessions."
        return self._budget.reason_to_stop(worked=bool(self._last and self._last.changed_code))

    def _next_agent(self) -> AgentCommand:
        agent, seconds = self._roster.take_turn(time.time())
        deadline = time.time() + seconds  # The monotonic clock would stop while a laptop sleeps.
        if seconds:
            at = local_time(datetime.fromtimestamp(deadline))
            when = f"at {at}, in {seconds:.0f} s" if agent.back_at else f"in {seconds:g} s"
            self._report(
                "waiting", f"every agent is at its limit or overloaded; trying again {when}"
            )
        while (left := deadline - time.time()) > 0:
            time.sleep(min(left, 1))
            self._beat()
        return agent

    def _run_round(self, agent: AgentCommand) -> RoundResult | None:
        round = Round(self._workspace, agent)
        try:
            started = self._open(round, self._most_urgent())
        except Refused:
            started = self._open(round, None)  # Another worker may hold that feature.
        if self._state.plan and started.feature is None:
            round.close("No feature was free to start.")
            return None
        subject = started.feature or "the plan"
        self._report(
            "working", f"session {session_number(round.session)}: {agent.name} works on {subject}"
        )
        self.rounds += 1
        options = self._options
        prompt = self._prompts.write(started.status, self._workspace.config, options.recheck)
        timeouts = Timeouts(options.hang_timeout, options.session_timeout)
        return round.run(prompt, timeouts, options.on_output, self._tick)

    def _most_urgent(self) -> str | None:
        """A regression before all else, and a claim after all else. None leaves it to `start`."""
        free = self._progress.free(self._state)
        broken = [feature for feature in free if feature.id in self._checks.regressions]
        if self._last and self._last.cut:
            # The session that is taken over keeps its feature, unless that cannot go on.
            cut = self._state.sessions.get(self._last.session)
            begun = self._state.feature(cut.feature) if cut else None
            if begun and not picking.obstacle(self._state, begun):
                return None
            return next((feature.id for feature in [*broken, *free]), None)
        if broken:
            return broken[0].id
        only_claims_left = free and free[0].passes
        return free[0].id if only_claims_left else None

    def _open(self, round: Round, feature: str | None) -> Started:
        options = self._options
        last = self._last
        return round.open(
            feature,
            # After the first round, whatever is in the tree is the work of our own agents.
            keep_changes=options.keep_changes or last is not None or not self._state.plan,
            take_over=options.take_over and last is None,
            reuse=last.session if last and last.wasted else None,
        )

    def _tick(self) -> str | None:
        self._beat()
        return self._budget.reason_to_cut()

    def _beat(self) -> None:
        self._loop.beat()
        nudge(self._workspace.local)

    def _report(self, state: str, detail: str) -> None:
        self._loop.report(state, detail)
        nudge(self._workspace.local, now=True)
        self._workspace.tell(f"{detail[0].upper()}{detail[1:]}.")


def _read(file: File) -> str:
    if file is None:
        return ""
    try:
        with open(sys.stdin.fileno() if file == "-" else file, "rb", closefd=file != "-") as source:
            content = source.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{file} cannot be read: {error.strerror}.", "Check the path.") from None
    if len(content) > MAX_TEXT_BYTES:
        cause = f"{file} is over the limit of 64 KB."
        raise BadInput(cause, "Give a short file that tells the agent to read this one.")
    text = decode_prose(content, str(file))[0].removeprefix("\ufeff").strip()
    if not text:
        raise BadInput(f"{file} is empty.", "Say in it what the agent should do.")
    return text


def _current_state(workspace: Workspace) -> State:
    """A write, so that it adopts what an agent edited by hand, and takes in verdicts."""
    with workspace.transaction(thorough=True) as tx:
        return tx.state


def _register_loop(workspace: Workspace) -> Loop:
    """Refuses a second loop in one work tree."""
    with workspace.journal():  # Its lock keeps two loops from starting at once.
        for other in Loop.all(workspace.local):
            if not other.dead and other.silence() < 2 * workspace.config.heartbeat_interval:
                cause = f"A loop is already running in this work tree, as process {other.pid}."
                raise Refused(cause, "Give each loop its own `git worktree`.", code="loop-running")
            other.remove()
        loop = Loop(workspace.local, f"run-{os.getpid()}")
        loop.report("working", "starting")
    return loop
