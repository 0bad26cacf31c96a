"""Asks the hub for a lease. This runs inside the journal's lock."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from passdown.api.workspace import Workspace
from passdown.store.journal.journal import Journal
from passdown.store.local.presence import Presence
from passdown.store.model.rules.leases import Leases, require_room
from passdown.store.model.state import Feature, State
from passdown.store.model.team import Board, Worker

if TYPE_CHECKING:
    from passdown.api.hub.link import Link

IGNORED = "unsigned verdicts"  # A key of the journal's memory.


def claim(
    link: Link, journal: Journal, session: str, choices: list[Feature], insist: bool, by_force: bool
) -> Feature | None:
    workspace = link.workspace

    def decide(board: Board) -> Feature | None:
        leases = _in_command(workspace, journal, board, session)
        if feature := leases.choose(choices, insist, by_force):
            worker = Worker(
                session,
                agent=workspace.caller.actor.name,
                branch=journal.branch,
                feature=feature.id,
                host=os.uname().nodename,
                path=os.fsencode(workspace.home.root).decode(errors="replace"),
                interval=workspace.config.heartbeat_interval,
                feature_key=feature.key,
                clock=journal.table.next_clock(),
            )
            board.grant(worker)
        return feature

    risk = "This start has no lease, so a worker elsewhere may take the same feature."
    return link.settle(journal.state.project, decide, risk)


def admit_pass(link: Link, journal: Journal, session: str | None, feature: Feature) -> None:
    workspace = link.workspace
    here = [session or "", *(presence.session for presence in Presence.all(workspace.local))]

    def decide(board: Board) -> str | None:
        leases = _in_command(workspace, journal, board, session)
        return leases.admit_pass(feature, here, workspace.caller.actor.agent)

    risk = "The pass was not checked against the leases of workers elsewhere."
    if warning := link.settle(journal.state.project, decide, risk):
        workspace.tell(warning)


def require_room_here(workspace: Workspace, state: State, own: str) -> None:
    """For a lone work tree, which has no board."""
    busy = {id for id, session in state.sessions.items() if session.feature and id != own}
    quiet_after = 2 * workspace.config.heartbeat_interval
    at_work = sum(
        presence.session in busy and not presence.cut_off() and presence.silence() <= quiet_after
        for presence in Presence.all(workspace.local)
    )
    require_room(at_work, workspace.config)


def on_board(workspace: Workspace, journal: Journal, board: Board, session: str | None) -> Leases:
    def is_visible(name: str) -> bool | None:
        return journal.table.is_visible(event) if (event := journal.table.get(name)) else None

    ignored = journal.memory.get(IGNORED, list[str], [])
    board.docket.holds = [hold for hold in board.docket.holds if hold.event not in ignored]
    return Leases(board, workspace.config, session, is_visible)


def _in_command(
    workspace: Workspace, journal: Journal, board: Board, session: str | None
) -> Leases:
    """A session that this very command is closing holds nothing, though no hub knows that yet."""
    if (last := journal.state.last_entry) and last.session:
        board.take_in([], [last.session])
    return on_board(workspace, journal, board, session)
