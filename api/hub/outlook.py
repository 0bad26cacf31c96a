"""What the hub's board adds to a briefing."""

from passdown.api.hub.leases import on_board
from passdown.api.workspace import Workspace
from passdown.exports.views.status import Card, Status, open_batches
from passdown.store.hub.trees import Tree
from passdown.store.journal.journal import Journal
from passdown.store.model.facts import ResultStored
from passdown.store.model.rules.picking import candidates
from passdown.store.model.state import Batch, Session
from passdown.store.model.team import Board, Worker
from passdown.store.model.text import one_line, some


def amend(
    workspace: Workspace,
    journal: Journal,
    board: Board,
    status: Status,
    session: Session | None,
    held: dict[str, str],
) -> None:
    state, own = journal.state, session.id if session else None
    leases = on_board(workspace, journal, board, own)
    upcoming = next(filter(leases.is_free, candidates(state, held)), None)
    feature = state.feature(session.feature if session else None) or upcoming
    status.next = upcoming.id if upcoming else None
    status.feature = Card.of(state, feature) if feature else None
    status.stuck = [f.id for f in state.plan if f.stuck or leases.is_stuck(f)]
    status.batches = _batches(Tree(workspace.home.root), state.batches, board)
    lines = []
    if worker := board.workers.get(own or ""):
        lines += [worker.loss] if worker.lost_to else []
        if feature and not feature.passes:
            lines += [line for w in board.predecessors(worker)[:2] for line in _left(w)]
    if unmerged := waiting(workspace, journal, board):
        names = [f"{id} ({branch or 'detached'})" for id, branch in unmerged.items()]
        lines.append(f"Passed elsewhere, waiting for a merge: {some(names)}.")
    if on_hold := [
        f"{f.id} ({why})" for f in state.plan if not f.passes and (why := leases.hold(f))
    ]:
        lines.append(f"Held for all workers: {some(on_hold)}. See `passdown inbox`.")
    heeded = {ruling.event[:7] for ruling in board.docket.rulings if ruling.is_heeded}
    status.verdicts = [verdict for verdict in status.verdicts if verdict.id not in heeded]
    if not feature and (taken := [f.id for f in state.plan if leases.holder(f)]):
        lines.append(f"Other workers hold {some(taken)}: see `passdown status --all`.")
    status.warnings[:0] = lines


def waiting(workspace: Workspace, journal: Journal, board: Board) -> dict[str, str | None]:
    """The features that wait for a merge, with the branch of each."""
    leases = on_board(workspace, journal, board, None)
    return {f.id: mark.branch for f in journal.state.plan if (mark := leases.unmerged_pass(f))}


def _batches(tree: Tree, own: dict[str, Batch], board: Board) -> list[str]:
    """The hub's count, and what this work tree has stored since that was taken."""
    batches = dict(board.batches)
    if batches and tree.name in board.counted:
        for event in tree.results_after(board.counted[tree.name]):
            if isinstance(fact := event.data, ResultStored) and fact.batch in batches:
                old = batches.pop(fact.batch)
                count = old.count + (not fact.again)
                batches[fact.batch] = Batch(count, fact.key, fact.total or old.total)
    ahead = {n: b for n, b in own.items() if n not in batches or b.count > batches[n].count}
    return open_batches(batches | ahead)


def _left(worker: Worker) -> list[str]:
    """Separate lines, since a briefing cuts long ones."""
    lines = [f"Session {worker.session} left {worker.feature} unfinished in {worker.place}."]
    step, check = one_line(worker.last_step, 140), one_line(worker.last_check, 120)
    return [*lines, f"Its last step: {step or 'none'}. Its last check: {check or 'none'}."]
