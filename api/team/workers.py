"""Everyone at work, a heartbeat, and `sync`."""

import os
from typing import Any

from msgspec import Struct, field, structs

from passdown.api.hub import outlook
from passdown.api.hub.link import Link
from passdown.api.loop.briefing import status
from passdown.api.sessions import lifecycle, seats
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.exports.team import write_workers
from passdown.exports.views.status import Status
from passdown.store.hub.errors import HubFailed, HubReadOnly
from passdown.store.hub.survey import Survey
from passdown.store.model.errors import Damaged
from passdown.store.model.team import Board, RunLoop, Worker


class TeamStatus(Status):
    workers: list[Worker] = field(default_factory=list)
    loops: list[RunLoop] = field(default_factory=list)
    waiting_for_merge: dict[str, str | None] = field(default_factory=dict)  # Feature to branch.


class Beat(Struct):
    session: str | None


class Synced(Struct):
    hub: str
    sent: int
    held: int


def status_all(workspace: Workspace) -> TeamStatus:

    with workspace.journal() as journal:
        project = journal.state.project
    link, interval = Link(workspace, workspace.config.hub), workspace.config.heartbeat_interval
    board = latest_board(link, link.survey(project))
    fields: dict[str, Any] = structs.asdict(status(workspace))
    with workspace.journal() as journal:
        waiting = outlook.waiting(workspace, journal, board)
    shown = [w for w in board.workers.values() if not (w.lost_to and w.is_quiet(interval))]
    shown.sort(key=lambda worker: (worker.feature is None, worker.feature, worker.session))
    for worker in shown:
        worker.heartbeat_age = round(worker.heartbeat_age, 1)
    found = TeamStatus(**fields, workers=shown, loops=board.loops, waiting_for_merge=waiting)
    found.briefing = write_workers(found, shown, board.loops, waiting, interval)
    return found


def look(link: Link, survey: Survey) -> Board:
    """The hub's board with this clone's news on it. Nothing is written."""
    if not link.has_hub:
        return survey.update(Board())
    with link.hub() as hub:
        return survey.update(hub.board(survey.project, without_loops_of=survey.origin))


def latest_board(link: Link, survey: Survey) -> Board:
    try:
        try:
            return look(link, survey) if link.is_alone else link.exchange(survey, lambda b: b)
        except HubReadOnly:
            return look(link, survey)
    except HubFailed as error:
        link.warn(f"{error} Workers outside this clone are shown as last heard of.")
        return survey.update(survey.remembered())


def heartbeat(workspace: Workspace) -> Beat:
    """It opens no session, since an idle project must stay silent."""
    with workspace.journal() as journal:
        project = journal.state.project
        own = seats.only_one(seats.callers(workspace, journal, seats.here(workspace, journal)))
    if own is None:
        return Beat(None)
    if own.presence:
        own.presence.beat()
    else:
        with transaction(workspace) as tx:
            lifecycle.enter(tx)
    link = Link(workspace, workspace.config.hub)
    if link.url:
        link.deliver(project)
    link.tell_if_replaced(project, own.id)
    return Beat(own.id)


def sync(workspace: Workspace) -> Synced:
    """Compares whole logs, where everyday writes trust their cursors."""
    from passdown.store.hub.hub import Hub

    with workspace.journal(thorough=True) as journal:
        project = journal.state.project
    link = Link(workspace, workspace.config.hub)
    survey = link.survey(project)
    link.clone.make_shared()
    with link.hub() as hub:
        for tree in survey.trees:
            if tree.project:
                hub.send_log(survey, tree, track=workspace.track)
        hub.send(survey, survey.spooled)
        if link.url and os.path.exists(link.clone.default_hub):
            with Hub(link.clone.default_hub) as earlier:  # It alone has removed work trees' events.
                for events in earlier.events(survey.project):
                    hub.send(survey, events)
        link.exchange(survey, lambda board: None)
        done = Synced(hub.name, hub.sent, hub.count(survey.project))
    if troubles := [tree.trouble for tree in survey.trees if tree.trouble]:
        raise Damaged(f"The rest was sent, but {troubles[0]}.", "Run `passdown rebuild` there.")
    return done
