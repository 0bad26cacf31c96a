"""Exchanges news with the hub: the latest board, and `passdown sync`."""

import os

from msgspec import Struct

from passdown.model.errors import Damaged, HubFailed, HubReadOnly
from passdown.model.team import Board
from passdown.model.text import counted
from passdown.store.workspace import Workspace
from passdown.team.hub.link import Link
from passdown.team.hub.survey import Survey


class Synced(Struct):
    hub: str
    sent: int
    held: int

    def render(self) -> str:
        return f"Sent {counted(self.sent, 'event')} to {self.hub}, which holds {self.held:,}."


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


def sync(workspace: Workspace) -> Synced:
    """Compares whole logs, where everyday writes trust their cursors."""
    from passdown.team.hub.hub import Hub

    if workspace.home.is_writable():
        with workspace.transaction(thorough=True):  # It masks the secrets that have become known.
            pass
    with workspace.journal(thorough=True) as journal:
        project = journal.state.project
    link = Link(workspace, workspace.config.hub)
    survey = link.survey(project)
    link.clone.make_shared()
    replacements = [event for tree in survey.trees for event in tree.replacements_after(0)]
    with link.hub() as hub:
        hub.erase(survey, replacements)
        for tree in survey.trees:
            if tree.project:
                hub.send_log(survey, tree, track=workspace.track)
        hub.send(survey, survey.spooled)
        if link.url and os.path.exists(link.clone.default_hub):
            with Hub(link.clone.default_hub) as earlier:  # It alone has removed work trees' events.
                earlier.erase(survey, replacements)
                hub.send(survey, earlier.events(survey.project).stored())
        link.exchange(survey, lambda board: None)
        done = Synced(hub.name, hub.sent, hub.count(survey.project))
    if troubles := [tree.trouble for tree in survey.trees if tree.trouble]:
        raise Damaged(f"The rest was sent, but {troubles[0]}.", "Run `passdown rebuild` there.")
    return done
