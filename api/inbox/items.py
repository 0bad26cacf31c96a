"""Gathers what waits for a person, from every work tree and from the hub."""

from passdown.api.hub import elsewhere
from passdown.api.hub.link import Link
from passdown.api.signatures.breaches import credible
from passdown.api.team import workers
from passdown.api.workspace import Workspace
from passdown.exports.inbox import InboxItem, item_of, quiet_item
from passdown.store import clock
from passdown.store.journal.journal import Journal
from passdown.store.model.event import Fact
from passdown.store.model.matters import BEARING_FACTS, Overview


def inbox(workspace: Workspace) -> list[InboxItem]:
    with workspace.journal() as journal:
        whole = overview(workspace, journal)
    return items(workspace, whole)


def overview(workspace: Workspace, journal: Journal, *more: type[Fact]) -> Overview:
    """With the events that matters rest on, and those of `more` kinds."""
    kinds, link = [*BEARING_FACTS, *more], Link(workspace, workspace.config.hub)
    others = [] if link.is_alone else elsewhere.events_of(link, journal.state.project, kinds)
    events = [*others, *journal.table.events(*kinds, everything=True)]
    return Overview(credible(workspace.git, events, journal.table.is_visible), journal.state)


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
