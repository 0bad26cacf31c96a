"""What waits for a person, on any branch."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from passdown.store.model import facts
from passdown.store.model.event import Event
from passdown.store.model.evolve import replay
from passdown.store.model.state import Feature, State
from passdown.store.model.team import marks_of, standings

MatterKind = Literal["blocker", "proposal", "stuck", "doubt", "packet", "quiet"]

# The bulk of a journal, on which no matter depends.
_CHATTER = (facts.NoteAdded, facts.CheckRan, facts.ResultStored, facts.CommitRecorded)
BEARING_FACTS = [kind for kind in facts.TYPES.values() if kind not in _CHATTER]


class Matter(Struct, frozen=True):
    kind: MatterKind
    name: str  # What a person calls it.
    raised: Event
    question: str
    feature: Feature | None = None


class Overview:
    """The project as if every branch were merged."""

    def __init__(self, events: Iterable[Event], here: State | None = None) -> None:
        """Features go by the ids that they have `here`, where a merge would change them."""
        ordered = sorted(events, key=lambda event: event.position)
        redacted = {old for event in ordered for old in event.was}  # Another branch may have them.
        self.events = {event.id: event for event in ordered if event.id not in redacted}
        self.state = replay(self.events.values())
        self._here = here or State()
        self._marks = [mark for event in self.events.values() for mark in marks_of(event, "")]
        self.standings = standings(self._marks)

    def name_of(self, feature: Feature) -> str:
        return (self._here.feature(feature.key) or feature).id

    def event(self, id: str) -> Event:
        return self.events[self.state.replaced.get(id, id)]

    def matters(self) -> list[Matter]:
        """Oldest first."""
        found = [*self.raised_in(self.state), *self._on_features(), *self._offers()]
        return sorted(found, key=lambda matter: (matter.raised.at, matter.raised.clock))

    def raised_in(self, state: State) -> Iterator[Matter]:
        """The blockers and proposals that are open in that state."""
        for id, blocker in state.blockers.items():
            feature = state.feature(blocker.feature)
            yield Matter("blocker", id[:7], self.event(id), blocker.text, feature)
        for id, proposal in state.proposals.items():
            if isinstance(change := self.event(id).data, facts.PlanProposed):
                keys = [r.feature for r in change.retire] + [e.feature for e in change.edit]
                feature = state.feature(keys[0]) if len(keys) == 1 else None
                yield Matter("proposal", id[:7], self.event(id), proposal.summary, feature)

    def about(self, feature: Feature) -> Matter | None:
        """A feature's pass, with or without doubts, or else its being stuck."""
        name, standing = self.name_of(feature), self.standings.get(feature.key)
        if proof := feature.proof:
            doubts = "; ".join(f"{doubt.kind}: {doubt.message}" for doubt in feature.doubts)
            question = f"{name} passed ({proof.grade})" + (doubts and f" with doubts. {doubts}")
            return Matter("doubt", name, self.event(proof.event), question, feature)
        if not (feature.stuck or (standing and standing.stuck)):
            return None
        strikes = [
            mark
            for mark in self._marks
            if mark.kind == "strike"
            and self.state.feature(mark.feature) is self.state.feature(feature.key)
        ]
        last = self.events[max(strikes, key=lambda mark: mark.at).event]
        question = f"{name} is stuck: {feature.why_failed or last.data.describe()}"
        return Matter("stuck", name, last, question, feature)

    def _on_features(self) -> Iterator[Matter]:
        for feature in self.state.plan:
            if (feature.is_in_doubt or not feature.passes) and (matter := self.about(feature)):
                yield matter

    def _offers(self) -> Iterator[Matter]:
        for id in self.state.custody.offers:
            yield Matter("packet", id[:7], event := self.event(id), event.data.describe())
