"""Brings a worker the verdicts that a person gave in another work tree."""

from passdown.api.hub.leases import IGNORED
from passdown.api.hub.link import Link
from passdown.store.journal.journal import Journal
from passdown.store.model.docket import Ruling
from passdown.store.model.event import Event
from passdown.store.model.facts import VerdictGiven
from passdown.store.model.state import State


def awaited(link: Link, journal: Journal) -> list[Ruling]:
    """The verdicts on what this checkout has raised, works on, or would hand out in vain."""
    state, table = journal.state, journal.table
    if link.url and _has_questions(state):  # Within a clone, the person's command left the board.
        link.deliver(state.project)
    worktree = link.workspace.home.worktree
    at_work = [s.feature for s in state.sessions.values() if s.feature and s.worktree == worktree]
    stuck = {feature.key for feature in state.plan if feature.stuck}
    ignored = journal.memory.get(IGNORED, list[str], [])

    def is_open(key: str) -> bool:
        return (feature := state.feature(key)) is not None and not (
            feature.retired or feature.passes
        )

    def is_visible(name: str) -> bool:
        return (event := table.get(name)) is not None and table.is_visible(event)

    return [
        ruling
        for ruling in link.survey(state.project).remembered().docket.rulings
        if not is_visible(ruling.event) and ruling.event not in ignored
        if is_visible(ruling.subject)
        or any(map(is_open, ruling.retires))
        or (not ruling.is_heeded and ruling.feature in (*at_work, *stuck))
    ]


def fetch(link: Link, journal: Journal, rulings: list[Ruling]) -> list[Event]:
    """Each verdict with the events that carry it out, or nothing of it."""
    from passdown.api.hub import elsewhere
    from passdown.api.signatures.breaches import Notary
    from passdown.store.model.matters import BEARING_FACTS

    events = {
        event.id: event for event in elsewhere.events_of(link, journal.state.project, BEARING_FACTS)
    }
    notary, found = Notary(link.workspace.git, events.values()), []
    for event in filter(None, (events.get(ruling.event) for ruling in rulings)):
        if not notary.vouches_for(event):
            link.workspace.tell(f"Verdict {event.id[:7]} is ignored: no listed key signed it.")
            journal.memory.set(IGNORED, [*journal.memory.get(IGNORED, list[str], []), event.id])
        elif isinstance(verdict := event.data, VerdictGiven) and events.keys() >= {*verdict.acts}:
            found += [*(events[act] for act in verdict.acts), event, *notary.signatures_of(event)]
    return found


def _has_questions(state: State) -> bool:
    return bool(state.blockers or state.proposals) or any(
        f.stuck or f.is_in_doubt for f in state.plan
    )
