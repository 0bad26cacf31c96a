"""What the hub's board means for this checkout."""

from __future__ import annotations

from typing import TYPE_CHECKING

from passdown.store.hub.trees import HOST, Tree
from passdown.store.model.facts import ResultStored
from passdown.store.model.state import Batch, Feature, Session
from passdown.store.model.team import DISMISSED, Board, Mark, Worker
from passdown.store.model.text import one_line, some

if TYPE_CHECKING:
    from passdown.api.workspace import Workspace
    from passdown.exports.views.status import Status
    from passdown.store.journal.journal import Journal


class Outlook:
    def __init__(self, workspace: Workspace, journal: Journal, board: Board) -> None:
        self._workspace = workspace
        self._journal = journal
        self._board = board
        self._holders = board.holders()

    def holder(self, feature: Feature, besides: str | None) -> Worker | None:
        """The worker whose lease on it has not expired."""
        worker = self._holders.get(feature.key)
        if worker is None or worker.session == besides:
            return None
        return None if worker.is_quiet(self._workspace.config.heartbeat_interval) else worker

    def unmerged_pass(self, feature: Feature) -> Mark | None:
        standing, log = self._board.standings.get(feature.key), self._journal.log
        if standing is None or (mark := standing.passed) is None or feature.passes:
            return None
        if (event := log.get(mark.event)) and log.is_in_view(event):
            return None
        reworded_since = mark.wording != feature.wording and (
            mark.wording is None or log.get(mark.wording)
        )
        return None if reworded_since else mark

    def is_stuck(self, feature: Feature) -> bool:
        standing = self._board.standings.get(feature.key)
        return standing is not None and standing.stuck and not feature.passes

    def is_free(self, feature: Feature, session: str | None) -> bool:
        return not (
            self.holder(feature, session) or self.is_stuck(feature) or self.unmerged_pass(feature)
        )

    def waiting(self) -> dict[str, str | None]:
        """The features that wait for a merge, with the branch of each."""
        marks = ((feature, self.unmerged_pass(feature)) for feature in self._journal.state.plan)
        return {feature.id: mark.branch for feature, mark in marks if mark}

    def amend(self, status: Status, session: Session | None, held: dict[str, str]) -> None:
        from passdown.exports.views.status import Card
        from passdown.store.model.rules.picking import candidates

        state, own = self._journal.state, session.id if session else None
        upcoming = next((f for f in candidates(state, held) if self.is_free(f, own)), None)
        feature = state.feature(session.feature if session else None) or upcoming
        status.next = upcoming.id if upcoming else None
        status.feature = Card.of(state, feature) if feature else None
        status.stuck = [f.id for f in state.plan if f.stuck or self.is_stuck(f)]
        status.batches = self._batches()
        lines = []
        if worker := self._board.workers.get(own or ""):
            lines += [replaced(worker)] if worker.lost_to else []
            if feature and not feature.passes:
                lines += [line for w in self._board.predecessors(worker)[:2] for line in _left(w)]
        if waiting := self.waiting():
            names = [f"{id} ({branch or 'detached'})" for id, branch in waiting.items()]
            lines.append(f"Passed elsewhere, waiting for a merge: {some(names)}.")
        if not feature and (taken := [f.id for f in state.plan if self.holder(f, own)]):
            lines.append(f"Other workers hold {some(taken)}: see `passdown status --all`.")
        status.warnings[:0] = lines

    def _batches(self) -> list[str]:
        """The hub's count, and what this work tree has stored since that was taken."""
        from passdown.exports.views.status import open_batches

        tree, own = Tree(self._workspace.home.root), self._journal.state.batches
        batches = dict(self._board.batches)
        if batches and tree.name in self._board.counted:
            for event in tree.results_after(self._board.counted[tree.name]):
                if isinstance(fact := event.data, ResultStored) and fact.batch in batches:
                    old = batches.pop(fact.batch)
                    count = old.count + (not fact.again)
                    batches[fact.batch] = Batch(count, fact.key, fact.total or old.total)
        ahead = {n: b for n, b in own.items() if n not in batches or b.count > batches[n].count}
        return open_batches(batches | ahead)


def replaced(worker: Worker) -> str:
    if worker.lost_to == DISMISSED:
        return "This session was given up for gone, so another may be handed its feature."
    return (
        f"This session has lost its lease on {worker.feature} to session {worker.lost_to}."
        " Commit what is worth keeping, then run `passdown end`."
    )


def place(worker: Worker) -> str:
    host = f" on {worker.host}" if worker.host != HOST else ""
    return f"{worker.path}{host}, branch {worker.branch or 'none'}"


def _left(worker: Worker) -> list[str]:
    """Separate lines, since a briefing cuts long ones."""
    lines = [f"Session {worker.session} left {worker.feature} unfinished in {place(worker)}."]
    step, check = one_line(worker.last_step, 140), one_line(worker.last_check, 120)
    return [*lines, f"Its last step: {step or 'none'}. Its last check: {check or 'none'}."]
