"""`passdown run`: which agent plays the next round, with which prompt, and when to stop."""

import os
import signal
import time
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from passdown.api.adoption import base_check
from passdown.api.adoption.init import initialize
from passdown.api.agents import turn_end
from passdown.api.run import child, prompts
from passdown.api.run.rounds import AgentCommand, Played, Round
from passdown.api.run.vigil import Patience
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.exports.run import RunResult, Stop
from passdown.store.hub.nudge import nudge
from passdown.store.local.loops import Loop
from passdown.store.model.errors import BadInput, Refused
from passdown.store.model.rules import picking
from passdown.store.model.state import State, session_number
from passdown.store.model.text import one_line, some

IDLE_ROUNDS = 3  # In a row, with no change to the code or the score.
ROUNDS_WITHOUT_A_PASS = 10
LONGEST_WAIT_SECONDS = 1800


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


def run(workspace: Workspace, options: RunOptions) -> RunResult:
    supervisor = Supervisor(workspace, options)
    if options.goal is not None and not workspace.home.is_set_up():
        initialize(workspace, None, None, None, True)
    loop = _only_loop(workspace)
    try:
        with child.handling(signal.default_int_handler):
            stop, reason = supervisor.until_stop(loop)
    except KeyboardInterrupt:
        stop, reason = "interrupted", "interrupted. Run it again to go on."
    except (BadInput, Refused) as error:
        if not supervisor.rounds:
            loop.remove()
            raise
        stop, reason = "ask", str(error)
    loop.remove()  # After any other error the file stays, and the watchdog finds the loop dead.
    nudge(workspace.local, now=True)
    plan = supervisor.look().plan
    return RunResult(stop, reason, supervisor.rounds, sum(f.passes for f in plan), len(plan))


class Supervisor:
    def __init__(self, workspace: Workspace, options: RunOptions) -> None:
        if not options.agents:
            raise BadInput("No agent is given.", "Name its command with --agent.")
        self.rounds = 0
        self._workspace = workspace
        self._options = options
        self._agents = [AgentCommand.of(command) for command in options.agents]
        self._prompts = prompts.Prompts.read(
            options.goal, options.initializer_prompt, options.coding_prompt
        )
        self._last: Played | None = None
        self._limited_rounds = self._idle_rounds = self._rounds_without_a_pass = 0
        self._best_score = (False, 0)

    def look(self) -> State:
        with transaction(self._workspace) as tx:
            return tx.state

    def until_stop(self, loop: Loop) -> tuple[Stop, str]:
        first = state = self.look()
        if not state.plan and self._options.goal is None:
            raise BadInput("There is no feature list.", "Say what to build with --goal FILE.")
        script = self._workspace.home.root / base_check.SCRIPT
        awaits_script = not state.plan and not script.exists()
        self._best_score = _score(state)
        while not (stop := _plan_says_stop(first, state) or self._rounds_say_stop()):
            self._wait_if_all_are_limited(loop)
            if (outcome := self._play(loop, state)) is None:
                return (
                    "stuck",
                    "every open feature is held by another session or waits for a merge.",
                )
            turn_end.publish_left_over(self._workspace)
            if awaits_script and os.access(script, os.X_OK):
                awaits_script = False
                initialize(self._workspace, None, None, base_check.COMMAND, True)
            state = self.look()
            self._count(outcome, state)
        return stop

    def _play(self, loop: Loop, state: State) -> Played | None:
        options, agent, last = self._options, self._agents[0], self._last
        round = Round(self._workspace, agent)
        started = round.open(
            # After the first round, whatever is in the tree is the work of our own agents.
            keep_changes=options.keep_changes or last is not None or not state.plan,
            take_over=options.take_over and last is None,
            reuse=last.session if last and last.wasted else None,
        )
        if state.plan and started.feature is None:
            round.close("No feature was free to start.")
            return None
        subject = started.feature or "the plan"
        doing = f"session {session_number(round.session)}: {agent.name} works on {subject}"
        self._report(loop, "working", doing)
        self.rounds += 1
        prompt = self._prompts.write(started.status, self._workspace.config)
        patience = Patience(options.hang_timeout, options.session_timeout)
        return round.play(prompt, patience, options.on_output, lambda: self._beat(loop))

    def _count(self, outcome: Played, state: State) -> None:
        self._last = outcome
        scored = _score(state) > self._best_score
        self._best_score = max(self._best_score, _score(state))
        self._limited_rounds = self._limited_rounds + 1 if outcome.limited else 0
        counts = int(not outcome.limited)  # A limit says nothing about the work.
        self._idle_rounds = 0 if scored or outcome.changed_code else self._idle_rounds + counts
        self._rounds_without_a_pass = 0 if scored else self._rounds_without_a_pass + counts
        if outcome.cut:
            number = session_number(outcome.session)
            self._workspace.tell(f"Session {number} was cut off: {outcome.cut}.")
        if outcome.cut or outcome.limited:
            self._agents.append(self._agents.pop(0))

    def _rounds_say_stop(self) -> tuple[Stop, str] | None:
        cut = f" The last was cut off: {self._last.cut}." if self._last and self._last.cut else ""
        if self._idle_rounds >= max(IDLE_ROUNDS, len(self._agents)):
            return "no-progress", f"no progress in {self._idle_rounds} sessions running.{cut}"
        if self._rounds_without_a_pass >= ROUNDS_WITHOUT_A_PASS:
            return "no-progress", f"no new pass in {ROUNDS_WITHOUT_A_PASS} sessions running.{cut}"
        if self.rounds == self._options.max_sessions:
            return "max-sessions", "that is the limit of --max-sessions."
        return None

    def _wait_if_all_are_limited(self, loop: Loop) -> None:
        laps, rest = divmod(self._limited_rounds, len(self._agents))
        if rest or not laps:
            return
        first = self._options.backoff
        seconds = min(first * 2 ** min(laps - 1, 30), max(first, LONGEST_WAIT_SECONDS))
        self._report(loop, "waiting", f"every agent is at its limit; trying again in {seconds:g} s")
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, 1))
            self._beat(loop)

    def _beat(self, loop: Loop) -> None:
        loop.beat()
        nudge(self._workspace.local)

    def _report(self, loop: Loop, state: str, detail: str) -> None:
        loop.report(state, detail)
        nudge(self._workspace.local, now=True)
        self._workspace.tell(f"{detail[0].upper()}{detail[1:]}.")


def _plan_says_stop(first: State, state: State) -> tuple[Stop, str] | None:
    """What was stuck or blocked before the loop began stops it only once all else is done."""
    open_features = [feature for feature in state.plan if not feature.passes]
    if state.plan and not open_features:
        return "done", "every feature passes."
    none_free = bool(state.plan) and not picking.candidates(state)
    for event, blocker in state.blockers.items():
        if event not in first.blockers or blocker.feature is None or none_free:
            mend = f'`passdown note "the answer" --resolves {event[:7]}`'
            return "ask", f"a blocker needs a human: {one_line(blocker.text, 300)} (then {mend})."
    for feature in open_features:
        earlier = first.feature(feature.key)
        if feature.stuck and (none_free or not (earlier and earlier.stuck)):
            return "stuck", f"{feature.id} is stuck. `passdown approve {feature.id}` releases it."
    if none_free:
        reasons = [f"{feature.id} {picking.obstacle(state, feature)}" for feature in open_features]
        return "stuck", f"no feature is free to start: {some(reasons, 3)}."
    return None


def _score(state: State) -> tuple[bool, int]:
    return bool(state.plan), sum(feature.passes for feature in state.plan)


def _only_loop(workspace: Workspace) -> Loop:
    with workspace.journal():  # Its lock keeps two loops from starting at once.
        for other in Loop.all(workspace.local):
            if not other.dead and other.silence() < 2 * workspace.config.heartbeat_interval:
                cause = f"A loop is already running in this work tree, as process {other.pid}."
                raise Refused(cause, "Give each loop its own `git worktree`.")
            other.remove()
        loop = Loop(workspace.local, f"run-{os.getpid()}")
        loop.report("working", "starting")
    return loop
