"""Chooses the decisions for a briefing. The state has only the latest, so the journal is asked."""

from hashlib import sha256

from msgspec import Struct

from passdown.exports.views.status import Status, decision_item
from passdown.store.journal.journal import Journal
from passdown.store.model.decisions import DECISION_FACTS, bearing_on, standing

_MOST_BEARING = 12


class _Choice(Struct):
    key: str = ""
    count: int = 0
    bearing: list[str] = []


def choose(journal: Journal, status: Status) -> None:
    """Comparing words takes a while, so the choice is kept until its grounds change."""
    state = journal.state
    feature = state.feature(state.keys.get(status.feature.id)) if status.feature else None
    grounds = (feature and (feature.key, feature.wording), state.decision_trace)
    key, choice = (
        sha256(repr(grounds).encode()).hexdigest(),
        journal.memory.get("decisions", _Choice, _Choice()),
    )
    if choice.key != key:
        decisions = standing(journal.table.events(*DECISION_FACTS))
        bearing = bearing_on(state, feature, decisions) if feature else []
        choice = _Choice(key, len(decisions), bearing[:_MOST_BEARING])
        journal.memory.set("decisions", choice)
    chosen = standing(filter(None, map(journal.table.get, choice.bearing)))
    status.decision_count = choice.count
    status.bearing = [decision_item(event, decision) for event, decision in chosen.items()]
