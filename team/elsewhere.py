"""This project's events outside this work tree, for the audit, the inbox and a rebuild.

It takes no lock, writes nothing, and needs neither the local database nor a sound config.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress

from passdown.model.errors import HubFailed, PassdownError
from passdown.model.event import Event, Fact
from passdown.model.files import ProjectCreated
from passdown.store import files
from passdown.store.work_trees import Spool, Tree
from passdown.store.workspace import Workspace
from passdown.system import config
from passdown.team.hub.link import Link


def events_elsewhere(
    workspace: Workspace,
    *,
    hub: bool = True,
    project: str | None = None,
    known: Collection[str] = (),
) -> Iterator[tuple[str, Event]]:
    """Each event that is not `known`, once and in no order, with a phrase for where it was."""
    link = Link(workspace, configured_hub(workspace))
    if link.is_alone:
        return
    seen = set(known)
    try:
        for where, events in _sources(link, project or project_of(link), hub, seen):
            fresh = {event.id: event for event in events if event.id not in seen}
            seen.update(fresh)
            yield from ((where, event) for event in fresh.values())
    except HubFailed as error:
        link.warn(f"{error} Its events are left out.")


def events_of(link: Link, project: str | None, kinds: Collection[type[Fact]]) -> list[Event]:
    """Those of every branch, work tree and machine, this one's too. What fails is warned of."""
    survey, risk = link.survey(project), "Its events are left out."
    # Events move from a work tree to the spool to the hub. Read in that order, none slips by.
    found = [event for tree in survey.trees for event in tree.events_of(kinds)]
    found += [event for event in survey.spooled if type(event.data) in kinds]
    for trouble in filter(None, (tree.trouble for tree in survey.trees)):
        link.workspace.tell(f"{trouble}. {risk}")
    if link.has_hub:
        try:
            with link.hub() as hub:
                found += hub.events_of(survey.project, kinds)
        except HubFailed as error:
            link.warn(f"{error} {risk}")
    return list({event.id: event for event in found}.values())


def configured_hub(workspace: Workspace) -> str:
    try:
        return workspace.config.hub
    except (PassdownError, OSError):
        cached = config.last_good(workspace.home)
        return cached.config.hub if cached else ""


def project_of(link: Link) -> str | None:
    """The project's id, from whatever survives."""
    trees = [Tree(root) for root in link.clone.roots()]
    found = trees[0].project or _created_in_files(link.workspace)
    found = found or next((tree.project for tree in trees if tree.project), None)
    found = found or next(iter(Spool.projects(link.clone)), None)
    if found is None and link.has_hub:
        with suppress(HubFailed), link.hub() as hub:
            return hub.project_of(trees[0])
    return found


def _sources(
    link: Link, project: str | None, hub: bool, seen: Collection[str]
) -> Iterator[tuple[str, list[Event]]]:
    survey = link.survey(project)
    for tree in survey.trees:
        if tree.home.root == link.workspace.home.root:
            continue
        for rows in tree.ids_after(0):
            new = [id for _, id in rows if id not in seen]
            yield f"work tree {tree.home.root.name}", tree.get(new)
        if tree.trouble:
            link.workspace.tell(f"{tree.trouble}. Some of its events are left out.")
    if hub:
        yield "hub", survey.spooled
        if link.has_hub:
            with link.hub() as opened:
                yield from (("hub", chunk) for chunk in opened.events(survey.project, seen))


def _created_in_files(workspace: Workspace) -> str | None:
    created: list[Event] = []
    for path in workspace.home.journal.glob(f"*/*{files.SUFFIX}"):
        with suppress(OSError):
            if b'"project.created"' in (content := path.read_bytes()):
                events = files.parse(path.name, content) or []
                created += [event for event in events if isinstance(event.data, ProjectCreated)]
    return min(created, key=lambda event: event.position).id if created else None
