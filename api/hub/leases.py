"""Hands out features, one worker to each. This runs inside the journal's lock."""

from __future__ import annotations

from typing import TYPE_CHECKING

from passdown.store.local.presence import Presence
from passdown.store.model.errors import Refused
from passdown.store.model.state import STRIKES_TO_STICK, Feature, Session
from passdown.store.model.text import counted

if TYPE_CHECKING:
    from passdown.api.hub.link import Link
    from passdown.api.hub.outlook import Outlook
    from passdown.api.transaction import Transaction
    from passdown.store.model.team import Board


def claim(
    tx: Transaction, link: Link | None, choices: list[Feature], insist: bool, by_force: bool
) -> Feature | None:
    if link is None:
        _require_room(tx, _at_work_here(tx))
        return next(iter(choices), None)

    def decide(board: Board) -> Feature | None:
        outlook, session = _outlook(tx, board), tx.session
        if insist:
            _require_free(outlook, choices[0], session, by_force)
        free = (feature for feature in choices if insist or outlook.is_free(feature, session))
        feature = next(free, None)
        interval = tx.workspace.config.heartbeat_interval
        others = [
            worker
            for key, worker in board.holders().items()
            if worker.session != session and not (feature and key == feature.key)
        ]
        _require_room(tx, sum(not (w.cut or w.is_quiet(interval)) for w in others))
        _grant(tx, board, feature)
        return feature

    risk = "This start has no lease, so a worker elsewhere may take the same feature."
    return link.settle(tx.state.project, decide, risk)


def require_lease(tx: Transaction, link: Link, session: Session, feature: Feature) -> None:
    from passdown.store.model.team import DISMISSED

    def decide(board: Board) -> str | None:
        outlook, own = _outlook(tx, board), board.workers.get(session.id)
        if own and own.feature_key == feature.key and own.lost_to not in (None, DISMISSED):
            raise Refused(
                f"This session has lost its lease on {feature.id} to session {own.lost_to},"
                " so the pass is not recorded.",
                f"Run `passdown end`, or `passdown start {feature.id}` to ask for it back.",
            )
        if own:
            own.heartbeat_age = 0
        if feature.passes:
            return None
        here = [session.id, *(each.session for each in Presence.all(tx.workspace.local))]
        if (holder := outlook.holder(feature, session.id)) and holder.session not in here:
            _require_unheld(outlook, feature, session.id)
        if tx.actor.agent:
            _require_unstuck(outlook, feature)
        if (expired := board.holders().get(feature.key)) and expired.session not in here:
            expired.lost_to = session.id
        mark = outlook.unmerged_pass(feature)
        return f"{feature.id} has passed on branch {mark.branch} too." if mark else None

    risk = "The pass was not checked against the leases of workers elsewhere."
    if warning := link.settle(tx.state.project, decide, risk):
        tx.workspace.tell(warning)


def _outlook(tx: Transaction, board: Board) -> Outlook:
    """A session that this very command is closing holds nothing, though no hub knows that yet."""
    from passdown.api.hub.outlook import Outlook

    if (last := tx.state.last_entry) and last.session:
        board.take_in([], [last.session])
    return Outlook(tx.workspace, tx.journal, board)


def _grant(tx: Transaction, board: Board, feature: Feature | None) -> None:
    from passdown.store.hub.survey import path_of
    from passdown.store.hub.trees import HOST, Tree
    from passdown.store.model.team import Worker

    if feature is None:
        return
    workspace, journal = tx.workspace, tx.journal
    worker = Worker(
        tx.session or "",
        agent=tx.actor.name,
        branch=journal.branch,
        feature=feature.id,
        host=HOST,
        path=path_of(Tree(workspace.home.root)),
        interval=workspace.config.heartbeat_interval,
        feature_key=feature.key,
        clock=journal.log.next_clock(),
    )
    board.grant(worker)


def _require_free(outlook: Outlook, feature: Feature, session: str | None, by_force: bool) -> None:
    _require_unstuck(outlook, feature)
    if by_force:
        return
    if mark := outlook.unmerged_pass(feature):
        raise Refused(
            f"{feature.id} has passed on branch {mark.branch}, and is waiting for a merge.",
            f"Merge that, or do it again with `passdown start {feature.id} --take-over`.",
        )
    if (holder := outlook.holder(feature, session)) and not holder.cut:
        _require_unheld(outlook, feature, session)


def _require_unheld(outlook: Outlook, feature: Feature, session: str | None) -> None:
    from passdown.api.hub.outlook import place

    if holder := outlook.holder(feature, session):
        raise Refused(
            f"{feature.id} is leased to session {holder.session} in {place(holder)}.",
            f"Pick another, or run `passdown start {feature.id} --take-over` if its agent is gone.",
        )


def _require_unstuck(outlook: Outlook, feature: Feature) -> None:
    if outlook.is_stuck(feature):
        raise Refused(
            f"{feature.id} is stuck: {STRIKES_TO_STICK} sessions running failed on it,"
            " counting every branch.",
            f"A human releases it with `passdown approve {feature.id}`.",
        )


def _at_work_here(tx: Transaction) -> int:
    workspace, sessions = tx.workspace, tx.state.sessions
    busy = {id for id, session in sessions.items() if session.feature and id != tx.session}
    quiet_after = 2 * workspace.config.heartbeat_interval
    return sum(
        presence.session in busy and not presence.cut_off() and presence.silence() <= quiet_after
        for presence in Presence.all(workspace.local)
    )


def _require_room(tx: Transaction, at_work: int) -> None:
    if at_work >= (most := tx.workspace.config.max_workers):
        raise Refused(
            f"There is no room beside {counted(at_work, 'worker')}: `max_workers` is {most}.",
            "Wait for one to end, or raise it in .passdown/config.toml.",
        )
