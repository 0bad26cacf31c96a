"""The morning's report, over all workers."""

from passdown.api.inbox.items import items, overview
from passdown.api.replay import points
from passdown.api.workspace import Workspace
from passdown.exports.digest import Digest, digest_of
from passdown.store import clock
from passdown.store.model.facts import CheckRan
from passdown.store.model.text import minute


def report(workspace: Workspace, point: str) -> Digest:
    with workspace.journal() as journal:
        whole = overview(workspace, journal, CheckRan)
        if (span := clock.span(point)) and not workspace.git.commit_id(point):
            earliest, before, since = span[0], set[str](), f"{minute(span[0])} UTC"
        else:
            # Other branches know no such point, so for them the time of its last event counts.
            past = list(points.events_at(workspace, journal, point, needs_journal=False))
            earliest = max((event.at for event in past), default="")
            before, since = {event.id for event in past}, point
    recent = [e for e in whole.events.values() if e.at >= earliest and e.id not in before]
    return digest_of(whole, recent, since, items(workspace, whole))
