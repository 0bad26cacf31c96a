"""One round of `run`: a session is opened, an agent works in it, and what it left is settled.

`run` stands outside every sandbox, so it leaves even the base check to the agent.
"""

import os
from collections.abc import Callable

from msgspec import Struct, structs

from passdown.api.caller import Caller
from passdown.api.loop import end, start
from passdown.api.run import child, vigil
from passdown.api.run.roster import AgentCommand
from passdown.api.sessions import lifecycle
from passdown.api.vendors.setbacks import Setback
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.store.local.presence import Presence
from passdown.store.model.rules.sessions import Start
from passdown.store.model.state import Session


class Played(Struct):
    session: str
    cut: str | None  # Why the session is left open and cut off.
    setback: Setback | None
    changed_code: bool
    wasted: bool  # It took over a cut-off session, and was cut off itself before doing anything.


class Round:
    def __init__(self, workspace: Workspace, agent: AgentCommand) -> None:
        caller = Caller(tool=agent.name, pid=os.getpid())
        self._workspace = Workspace(workspace.home.root, caller, workspace.tell, workspace.track)
        self._agent = agent
        self.session = ""

    def open(
        self, feature: str | None, *, keep_changes: bool, take_over: bool, reuse: str | None
    ) -> start.Started:
        """`reuse` is a wasted session: a night of retries should not fill the progress log."""
        if reuse:
            self._workspace = self._workspace.in_session(reuse)
            with transaction(self._workspace) as tx:
                lifecycle.begin(tx, Start(ritual=True, feature=lifecycle.enter(tx).feature))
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

    def play(
        self,
        prompt: str,
        patience: vigil.Patience,
        echo: Callable[[bytes], None],
        tick: Callable[[], str | None],
    ) -> Played:
        workspace = self._workspace
        known = {presence.session for presence in Presence.all(workspace.local)} - {self.session}
        before, code = self._open_session(), vigil.fingerprint(workspace)
        variables = {"PASSDOWN_SESSION": self.session, "PASSDOWN_AGENT": self._agent.name}
        why = "the loop was stopped"
        try:
            with child.started(
                self._agent.command, prompt, workspace.home.root, variables, echo
            ) as process:
                why = vigil.watch(workspace, self.session, process, patience, tick)
            after, changed = self._open_session(), code != vigil.fingerprint(workspace)
            presence = vigil.presence_of(workspace, self.session)
            if setback := vigil.setback_of(process, presence, worked=changed):
                why = vigil.told(setback)
        finally:
            self._cut_off_all_but(known, why)
        if after and after.evidence:  # The feature has its verdict, so there is nothing to hand on.
            self.close(f"Closed by `passdown run`: {why}.")
        cut = why if after and not after.evidence else None
        idle = bool(before and after and after.takes_over and after.last_at == before.last_at)
        return Played(self.session, cut, setback, changed, idle and not changed)

    def close(self, state: str) -> None:
        next_step = "See `passdown status`."
        end.end(self._workspace, state, next_step, "", commit=False, base_check=False)

    def _open_session(self) -> Session | None:
        """A write, so that it adopts what the agent edited by hand."""
        with transaction(self._workspace) as tx:
            session = tx.state.sessions.get(self.session)
            return structs.replace(session) if session else None

    def _cut_off_all_but(self, known: set[str], why: str) -> None:
        """Also a session that the agent opened after ending ours. We know why better than hooks."""
        for presence in Presence.all(self._workspace.local):
            if presence.session not in known:
                presence.cut = None
                presence.mark_cut(why)
