"""The list, and one feature's card."""

from passdown.api.workspace import Workspace
from passdown.api.write_path import current_journal
from passdown.exports.views.cards import Attached, FullCard
from passdown.exports.views.history import LogEntry, feature_key
from passdown.exports.views.status import Card
from passdown.store.journal import attachments
from passdown.store.journal.journal import Journal
from passdown.store.model import facts
from passdown.store.model.rules.picking import dependency_problems
from passdown.store.model.state import Feature

_ABOUT_FEATURES = (
    facts.FeatureAdded,
    facts.FeatureEdited,
    facts.FeatureMoved,
    facts.FeatureRetired,
    facts.FeatureRestored,
    facts.FeaturePassed,
    facts.FeatureFailed,
    facts.CheckRan,
    facts.BlockerRaised,
    facts.Reviewed,
)


def feature_list(workspace: Workspace, retired: bool) -> list[Card]:
    with current_journal(workspace) as journal:
        state = journal.state
    for problem in dependency_problems(state):
        workspace.tell(problem)
    return [Card.of(state, f) for f in (state.features.values() if retired else state.plan)]


def feature_show(workspace: Workspace, name: str) -> FullCard:
    with current_journal(workspace) as journal:
        state = journal.state
        feature = state.find(name)
        events = journal.table.events(*_ABOUT_FEATURES)
        history = [
            LogEntry.of(state, e) for e in events if state.feature(feature_key(e)) is feature
        ]
        marks = [feature.check and feature.check.event, feature.proof and feature.proof.event]
        latest = [event for id in marks if id and (event := journal.table.get(id))]
        latest += filter(None, [journal.table.get(getattr(e.data, "check", None)) for e in latest])
        files = [
            Attached(a.name, a.sha256, a.bytes, attachments.sound_path(workspace.home, a))
            for a in attachments.of(latest)
        ]
        return FullCard.around(Card.of(state, feature), _evidence(journal, feature), history, files)


def _evidence(journal: Journal, feature: Feature) -> str | None:
    event = journal.table.get(feature.proof.event) if feature.proof else None
    if not (event and isinstance(event.data, facts.FeaturePassed)):
        return None
    check = journal.table.get(event.data.check)
    return "; ".join(item.data.describe() for item in (event, check) if item)
