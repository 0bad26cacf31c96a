"""Brings a worker the verdicts that a person gave in another work tree."""

from passdown.api.hub.link import Link
from passdown.store.journal.journal import Journal
from passdown.store.model.docket import Ruling
from passdown.store.model.event import Event
from passdown.store.model.facts import VerdictGiven
from passdown.store.model.state import State


def awaited(link: Link, journal: Journal) -> list[Ruling]:
    """The verdicts on what this checkout has raised, or on the feature that it works on."""
    state, table = journal.state, journal.table
    if link.url and _has_questions(state):  # Within a clone, the person's command left the board.
        link.deliver(state.project)
    worktree = link.workspace.home.worktree
    at_work = [s.feature for s in state.sessions.values() if s.feature and s.worktree == worktree]
    stuck = {feature.key for feature in state.plan if feature.stuck}

    def is_visible(name: str) -> bool:
        return (event := table.get(name)) is not None and table.is_visible(event)

    return [
        ruling
        for ruling in link.survey(state.project).remembered().docket.rulings
        if not is_visible(ruling.event)
        if is_visible(ruling.subject)
        or (not ruling.is_heeded and ruling.feature in (*at_work, *stuck))
    ]


def fetch(link: Link, project: str | None, rulings: list[Ruling]) -> list[Event]:
    """Each verdict with the events that carry it out, or nothing of it."""
    from passdown.api.hub import elsewhere
    from passdown.store.model.matters import BEARING_FACTS

    events = {event.id: event for event in elsewhere.events_of(link, project, BEARING_FACTS)}
    found = []
    for event in filter(None, (events.get(ruling.event) for ruling in rulings)):
        if isinstance(verdict := event.data, VerdictGiven) and events.keys() >= {*verdict.acts}:
            found += [*(events[act] for act in verdict.acts), event]
    return found


def _has_questions(state: State) -> bool:
    return bool(state.blockers or state.proposals) or any(
        f.stuck or f.is_in_doubt for f in state.plan
    )
