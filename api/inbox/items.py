"""Gathers what waits for a person, from every work tree and from the hub."""

from passdown.api.hub import elsewhere
from passdown.api.hub.link import Link
from passdown.api.team import workers
from passdown.api.workspace import Workspace
from passdown.exports.inbox import InboxItem, item_of, quiet_item
from passdown.store import clock
from passdown.store.model.matters import BEARING_FACTS, Overview
from passdown.store.model.state import State


def inbox(workspace: Workspace) -> list[InboxItem]:
    with workspace.journal() as journal:
        state = journal.state
    return items(workspace, overview(workspace, state))


def overview(workspace: Workspace, here: State) -> Overview:
    link = Link(workspace, workspace.config.hub)
    return Overview(elsewhere.events_of(link, here.project, BEARING_FACTS), here)


def items(workspace: Workspace, whole: Overview) -> list[InboxItem]:
    """Oldest first."""
    dated = [(matter.raised.at, item_of(whole, matter)) for matter in whole.matters()]
    link = Link(workspace, workspace.config.hub)
    board = workers.latest_board(link, link.survey(elsewhere.project_of(link)))
    for worker in board.workers.values():
        if worker.is_quiet(workspace.config.heartbeat_interval) and not worker.lost_to:
            since = clock.ago(int(worker.heartbeat_age))
            dated.append((since, quiet_item(worker, since)))
    return [item for _, item in sorted(dated, key=lambda pair: pair[0])]
