"""A person's verdict on anything in the inbox, from whichever work tree it came."""

from collections.abc import Sequence
from contextlib import suppress

from passdown.api.inbox.items import overview
from passdown.api.plan.changes import Changed
from passdown.api.sessions import lifecycle
from passdown.api.team.watchdog import dismiss
from passdown.api.transaction import Transaction
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.store.model.errors import BadInput, Refused
from passdown.store.model.event import Event
from passdown.store.model.evolve import evolve
from passdown.store.model.facts import FeatureAdded, VerdictGiven
from passdown.store.model.matters import Matter, Overview
from passdown.store.model.rules.reviews import Outcome, Settle, TellWorker
from passdown.store.model.state import Feature, State
from passdown.store.model.text import accept, some

_SHORTEST_ID = 4


def settle(workspace: Workspace, names: Sequence[str], outcome: Outcome, text: str = "") -> Changed:
    label = "The answer" if outcome == "answered" else "--why"
    text = accept(text, label, required=outcome != "approved")
    with workspace.journal() as journal:
        whole = overview(workspace, journal)
    packets = {name: offer for name in names if (offer := _offer(whole, name))}
    sessions = [name for name in names if name in whole.state.sessions]
    rest = [name for name in names if name not in (*packets, *sessions)]
    if outcome == "answered" and (packets or sessions):
        cause = f"{names[0]} is a packet or a session, which asks no question."
        raise BadInput(cause, "Use `passdown approve` or `passdown reject`.")
    done = _record(workspace, rest, outcome, text) if rest else Changed("", [])
    said = [_answer_packet(workspace, offer, outcome, text) for offer in packets.values()]
    said += [f"session {dismiss(workspace, name, None)} given up" for name in sessions]
    return Changed("; ".join(filter(None, [done.summary, *said])), done.features)


def _offer(whole: Overview, name: str) -> Event | None:
    is_id = len(name) >= _SHORTEST_ID and name not in whole.state.keys
    offers = (id for id in whole.state.custody.offers if is_id and id.startswith(name))
    return whole.events.get(next(offers, ""))


def _answer_packet(workspace: Workspace, offer: Event, outcome: Outcome, why: str) -> str:
    from passdown.api.handoff import acceptance, refusals

    with workspace.journal() as journal:  # It may be from another work tree.
        journal.table.store(offer)
    if outcome == "approved":
        done = acceptance.accept(workspace, offer.id, None, apply=False, recheck=False)
    else:
        done = refusals.refuse(workspace, offer.id, "declined", None, why)
    return f"packet {done.id[:7]} {done.status}"


def _record(workspace: Workspace, names: list[str], outcome: Outcome, text: str) -> Changed:
    """All of the verdicts, or none."""
    with transaction(workspace, publish=True) as tx:
        lifecycle.join(tx)
        whole = overview(workspace, tx.journal)
        # The verdict must follow what it judges, however the branches are merged.
        for latest in list(whole.events.values())[-1:]:
            tx.journal.table.store(latest)
        found = [_find(tx.state, whole, name) for name in names]
        distinct = {matter.raised.id + matter.name: matter for matter in found}
        done = [_settle(tx, whole, matter, outcome, text) for matter in distinct.values()]
    keys = [
        e.id if isinstance(e.data, FeatureAdded) else getattr(e.data, "feature", None)
        for events in done
        for e in events[:-1]
    ]
    features = (tx.state.feature(key) or whole.state.feature(key) for key in keys)
    summary = "; ".join(events[-1].data.describe() for events in done)
    return Changed(summary, list(dict.fromkeys(feature.id for feature in features if feature)))


def _settle(
    tx: Transaction, whole: Overview, matter: Matter, outcome: Outcome, text: str
) -> list[Event]:
    merged = None if tx.journal.table.is_visible(matter.raised) else whole.state
    acts = tx.execute(Settle(matter, outcome, text, merged))
    events = acts + tx.execute(TellWorker(matter, outcome, text, acts))
    for event in events:  # The next verdict of this command is decided on what this one left.
        evolve(whole.state, event)
    return events


def _find(here: State, whole: Overview, name: str) -> Matter:
    raised = {m.raised.id: m for state in (whole.state, here) for m in whole.raised_in(state)}
    matches = [m for id, m in raised.items() if id.startswith(name) and len(name) >= _SHORTEST_ID]
    if len(matches) == 1 and name not in here.keys:
        return matches[0]
    if feature := _feature(here, name) or _feature(whole.state, name):
        forms = filter(None, (here.feature(feature.key), whole.state.feature(feature.key)))
        if matter := next(filter(None, map(whole.about, forms)), None):
            return matter
        own = [m.name for m in raised.values() if m.feature and m.feature.key == feature.key]
        cause = f"{feature.id} is neither passing nor stuck, so there is nothing to review."
        raise Refused(cause, f"Name {some(own)} instead." if own else "See `passdown inbox`.")
    if matches:
        raise BadInput(f"Several items start with {name}.", "Give more of the id.")
    for event in reversed(whole.events.values()) if len(name) >= _SHORTEST_ID else ():
        if isinstance(given := event.data, VerdictGiven) and given.subject.startswith(name):
            cause = f"{name} is settled: {event.actor.name} {given.outcome} it."
            raise BadInput(cause, "To add something, use `passdown decide`.")
    raise BadInput(f"Nothing in the inbox is called {name!r}.", "See `passdown inbox`.")


def _feature(state: State, name: str) -> Feature | None:
    with suppress(BadInput):
        return state.find(name)
    return None
