"""What has landed and what waits to, as any work tree can tell."""

from collections.abc import Iterable
from functools import cache, partial

from passdown.model.event import Event
from passdown.model.evolve import merged
from passdown.model.landings import LANDING_FACTS, FeatureLanded, LandingHeld, latest_by_pass
from passdown.model.team import Board
from passdown.store.journal import Journal
from passdown.store.workspace import Workspace
from passdown.system.git.trunk import merges_on
from passdown.team import elsewhere
from passdown.team.hub.link import Link


def true_landings(workspace: Workspace, journal: Journal, events: Iterable[Event]) -> list[Event]:
    """One for each pass. A landing that lost a race, or was killed, leaves an event too."""
    merges = cache(partial(merges_on, workspace.git))
    found: dict[str, Event] = {}
    for event in events:
        fact = event.data
        if not isinstance(fact, FeatureLanded):
            continue
        if journal.events.is_visible(event):
            found[fact.mark] = event
        elif (fact.onto, fact.commit) in merges(fact.trunk):
            found.setdefault(fact.mark, event)
    return list(found.values())


def outline(link: Link, journal: Journal, board: Board) -> tuple[list[str], dict[str, str]]:
    """The ids of the features whose pass has landed, and of those that are held, with why."""
    state = journal.state
    others = [] if link.is_alone else elsewhere.events_of(link, state.project, LANDING_FACTS)
    events = merged([*others, *journal.events.stored(*LANDING_FACTS)])
    latest = latest_by_pass(events)
    true = latest_by_pass(true_landings(link.workspace, journal, events))
    landed, held = [], {}
    for feature in state.plan if events else []:
        standing = board.standings.get(feature.key)
        mark = feature.best_pass or (standing.passed if standing else None)
        last = latest.get(mark.event) if mark else None
        if mark and mark.event in true:
            landed.append(feature.id)
        elif last and isinstance(last.data, LandingHeld) and not feature.passes:
            held[feature.id] = last.data.why
    return landed, held
