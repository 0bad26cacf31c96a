"""What waits for a person, on any branch."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from passdown.model import marks
from passdown.model.checks import CheckRan
from passdown.model.codec import TYPES
from passdown.model.decide import Command, Context, Facts
from passdown.model.errors import BadInput, Refused
from passdown.model.event import Event
from passdown.model.evolve import replay
from passdown.model.features import FeatureRetired
from passdown.model.notes import NoteAdded, Resolved, ResultStored
from passdown.model.proposals import PlanProposed, Reviewed, carry_out, change_of
from passdown.model.sessions import CommitRecorded
from passdown.model.state import Feature, State
from passdown.model.team import marks_of, standings
from passdown.model.text import accept
from passdown.model.verdicts import VerdictGiven

MatterKind = Literal["blocker", "proposal", "stuck", "doubt", "packet", "quiet"]

# The bulk of a journal, on which no matter depends.
_CHATTER = (NoteAdded, CheckRan, ResultStored, CommitRecorded)
BEARING_FACTS = [kind for kind in TYPES.values() if kind not in _CHATTER]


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
            if isinstance(change := self.event(id).data, PlanProposed):
                keys = [r.feature for r in change.retire] + [e.feature for e in change.edit]
                feature = state.feature(keys[0]) if len(keys) == 1 else None
                yield Matter("proposal", id[:7], self.event(id), proposal.summary, feature)

    def about(self, feature: Feature) -> Matter | None:
        """A feature's pass, with or without doubts, or else its being stuck."""
        name, standing = self.name_of(feature), self.standings.get(feature.key)
        if proof := feature.best_pass:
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


# A person's verdict on what waits for one.

Outcome = Literal["approved", "rejected", "answered"]


class Review(Command, frozen=True):
    """Answers a proposal, reviews a pass, or releases a stuck feature."""

    name: str
    approved: bool
    why: str = ""
    stuck_elsewhere: bool = False  # By the failures of all branches together.

    def decide(self, state: State, context: Context) -> Facts:
        name, approved = self.name, self.approved
        why = accept(self.why, "--why", required=not approved)
        if approved:
            require_person(context, "approve", name)
        if proposal := find(state, name):
            verdict = Reviewed("proposal", proposal, approved, why)
            change = change_of(state.proposals[proposal])
            try:
                return [verdict, *(carry_out(state, change, context.config) if approved else [])]
            except Refused as refusal:
                hint = f"Close the proposal with `passdown reject {name[:7]} --why TEXT`."
                raise Refused(refusal.cause, hint, code=refusal.code) from None
        try:
            feature = state.feature(name) or state.find(name)
        except BadInput:
            cause = f"{name!r} is neither an open proposal nor a feature."
            raise BadInput(cause, "See `passdown inbox`.") from None
        if feature.stuck or (self.stuck_elsewhere and not feature.passes):
            return [Reviewed("stuck", feature.key, approved, why)]
        if not feature.passes:
            cause = f"{feature.id} is neither passing nor stuck, so there is nothing to review."
            raise Refused(
                cause, f"See `passdown feature show {feature.id}`.", code="nothing-to-review"
            )
        verdict = Reviewed("pass", feature.key, approved, why)
        return [verdict] if approved else [verdict, marks.set_back(feature, why, context.config)]


class Settle(Command, frozen=True):
    """Carries out a verdict. An answer to a proposal or a pass settles nothing."""

    matter: Matter
    outcome: Outcome
    text: str = ""
    merged: State | None = None  # All branches together, for a matter from another.

    def decide(self, state: State, context: Context) -> Facts:
        matter, outcome = self.matter, self.outcome
        if outcome == "answered":
            require_person(context, "answer", f"{matter.name} TEXT")
        elif matter.kind == "blocker" or outcome == "approved":
            require_person(context, "approve" if outcome == "approved" else "reject", matter.name)
        if matter.kind == "blocker":
            return [Resolved(matter.raised.id)]
        if outcome == "answered" and matter.kind != "stuck":
            return []
        subject = (
            matter.feature.key if matter.feature and matter.kind != "proposal" else matter.raised.id
        )
        review = Review(subject, outcome != "rejected", self.text, matter.kind == "stuck")
        return review.decide(self.merged or state, context)


class TellWorker(Command, frozen=True):
    """Puts a verdict into words for the briefing."""

    matter: Matter
    outcome: Outcome
    text: str
    acts: list[Event]  # What `Settle` recorded.

    def decide(self, state: State, context: Context) -> Facts:
        matter = self.matter
        verdict = VerdictGiven(
            matter.raised.id,
            "pass" if matter.kind == "doubt" else matter.kind,
            matter.question,
            self.outcome,
            self.text,
            matter.feature.key if matter.feature else None,
            [event.id for event in self.acts],
            [e.data.feature for e in self.acts if isinstance(e.data, FeatureRetired)],
        )
        return [verdict]


def require_person(context: Context, verb: str, arguments: str) -> None:
    if context.actor.agent and context.config.plan_changes != "anyone":
        raise Refused(
            f"Only a human can {verb} that, and this is {context.actor.name}.",
            f"Ask one to run `passdown {verb} {arguments}` in their own terminal.",
            code="person-only",
        )


def find(state: State, name: str) -> str | None:
    """The open proposal that a person means."""
    matches = [event for event in state.proposals if event.startswith(name)]
    return matches[0] if len(matches) == 1 and len(name) >= 4 and name not in state.keys else None
