"""The checks that `run` makes itself, where the user asks for them."""

from collections.abc import Callable

from passdown.evidence.recheck import HeldOut, Rechecker
from passdown.exports.recheck import Recheck, Rechecked
from passdown.fleet.agent_process import fingerprint
from passdown.fleet.stops import Reason
from passdown.model.checks import CheckRan, objection
from passdown.model.state import Feature, State
from passdown.model.text import some
from passdown.store.workspace import Workspace
from passdown.system import process


class Inspector:
    def __init__(
        self,
        workspace: Workspace,
        first: State,
        held_out: HeldOut | None,
        recheck: bool,
        tick: Callable[[], None],
    ) -> None:
        self.regressions: list[str] = []  # What it has set back, by id.
        self._workspace, self._held_out, self._recheck = workspace, held_out, recheck
        self._on_wait: Callable[[str], None] = lambda _: tick()
        self._config = workspace.config  # As it was before any agent could edit it.
        # For each pass that needs no held-out check of its own now, the code that had one.
        self._held: dict[str, str | None] = {
            f.best_pass.event: "" for f in first.plan if f.best_pass
        }
        self._tried: dict[str, int] = {}  # The order in which features were last rechecked.

    def after_session(self, state: State) -> Reason | None:
        """Gives each new pass its held-out check."""
        return self._hold_out(
            [f for f in state.plan if f.best_pass and f.best_pass.event not in self._held]
        )

    def between_sessions(self, state: State) -> Reason | None:
        """Rechecks what has gone longest unchecked, for as long as the budget lasts."""
        if not self._recheck:
            return None
        # A check that cannot run leaves no record, and must not be first in line for ever.
        due = sorted(unchecked(self._workspace, state), key=lambda f: self._tried.get(f.key, 0))
        return self._unsettled(self._rerun(due, self._config.recheck_budget).failed)

    def before_done(self, state: State) -> Reason | None:
        results = self._rerun(state.plan, None).results if self._recheck else []
        if any(result.set_back for result in results):
            return None
        code = fingerprint(self._workspace) if self._held_out else None
        due = [
            f for f in state.plan if f.best_pass and self._held.get(f.best_pass.event, "") != code
        ]
        return self._unsettled(results) or self._hold_out(due)

    def _hold_out(self, features: list[Feature]) -> Reason | None:
        if not (self._held_out and features):
            return None
        code = fingerprint(self._workspace)
        self._held |= {feature.best_pass.event: code for feature in features if feature.best_pass}
        done = self._held_out.check([feature.id for feature in features], self._on_wait)
        return self._unsettled(self._noted(done, "held-out check").failed)

    def _rerun(self, features: list[Feature], budget: float | None) -> Recheck:
        if not features:
            return Recheck([], [])
        rechecker = Rechecker(self._workspace, None, self._config.check_wrapper, self._on_wait)
        try:
            done = rechecker.check([feature.id for feature in features], budget)
        finally:
            for group in rechecker.groups:  # A server that lived on would serve old code.
                process.end_group(group)
        names, turn = (
            {result.feature for result in done.results},
            max(self._tried.values(), default=0),
        )
        self._tried |= {feature.key: turn + 1 for feature in features if feature.id in names}
        return self._noted(done, "recheck")

    def _noted(self, done: Recheck, what: str) -> Recheck:
        for result in done.results:
            if result.set_back:
                self.regressions.append(result.feature)
                self._workspace.tell(
                    f"{result.feature} is set back: its {what} failed ({result.run.detail})."
                )
        return done

    def _unsettled(self, results: list[Rechecked]) -> Reason | None:
        """What is neither confirmed nor set back, no agent will be asked to mend."""
        troubles = [
            f"{result.feature} {result.run.outcome} ({result.run.detail})"
            for result in results
            if result.run.outcome != "succeeded" and not result.set_back
        ]
        return ("ask", f"a check needs a human: that of {some(troubles, 3)}.") if troubles else None


def unchecked(workspace: Workspace, state: State) -> list[Feature]:
    """The passing features that have no green check on the present code, longest first."""
    code, since = fingerprint(workspace), {}
    with workspace.journal() as journal:
        for feature in (feature for feature in state.plan if feature.passes):
            event = journal.events.get(feature.check.event) if feature.check else None
            check = event.data if event and isinstance(event.data, CheckRan) else None
            is_current = check and check.exit == 0 and check.fingerprint == code
            if not (check and is_current) or objection(check):
                since[feature.key] = event.clock if event else 0
    return [state.features[key] for key in sorted(since, key=since.__getitem__)]
