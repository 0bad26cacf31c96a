"""A person's word goes to a worker."""

from collections.abc import Collection, Iterable
from typing import Self

from msgspec import Struct

from passdown.model.event import Event, Fact
from passdown.model.notes import BlockerRaised, Resolved
from passdown.model.proposals import PlanProposed, Reviewed
from passdown.model.state import State, Verdict

VERDICTS_KEPT = 100


class VerdictGiven(Fact, frozen=True):
    """What a person said to something that waited, in a form that any work tree can show."""

    TYPE = "verdict.given"
    COMPOSED = ("question",)
    subject: str  # The event that raised it.
    kind: str  # As in the inbox.
    question: str
    outcome: str  # approved, rejected or answered.
    text: str = ""
    feature: str | None = None
    acts: list[str] = []  # The events that carry it out. They travel with it.
    retires: list[str] = []  # The features that those take off the plan.

    def describe(self) -> str:
        said = f": {self.text}" if self.text else ""
        return f"{self.kind} {self.subject[:7]} {self.outcome}{said}"

    def evolve(self, state: State, event: Event) -> None:
        state.verdicts[event.id] = Verdict(
            self.kind, self.question, self.outcome, self.text, self.feature, event.at
        )
        if self.acts and (last := state.last_entry):
            last.broken = [line for line in last.broken if self.subject[:7] not in line]
        if len(state.verdicts) > VERDICTS_KEPT:
            del state.verdicts[next(iter(state.verdicts))]


# What the hub tells every worker of the questions to a person, and of the verdicts.

DOCKET_FACTS = (
    BlockerRaised,
    Resolved,
    PlanProposed,
    Reviewed,
    VerdictGiven,
)


class Hold(Struct, array_like=True):
    """Why nobody is handed a feature."""

    feature: str
    event: str
    why: str


class Ruling(Struct, array_like=True):
    """A verdict, without its words."""

    event: str
    subject: str
    feature: str | None
    is_heeded: bool
    retires: list[str] = []


class Docket(Struct):
    holds: list[Hold] = []
    rulings: list[Ruling] = []

    @classmethod
    def of(cls, events: Iterable[Event], heeded: Collection[str], since: str) -> Self:
        """Verdicts from before `since` are left to the merges."""
        docket, settled = cls(), set[str]()
        for event in events:
            id, short = event.id, event.id[:7]
            match fact := event.data:
                case BlockerRaised(feature=str(feature)):
                    docket.holds.append(Hold(feature, id, f"blocked by {short}"))
                case PlanProposed():
                    why = f"waiting for proposal {short}"
                    docket.holds += [Hold(feature, id, why) for feature in fact.splits]
                case Resolved() | Reviewed():
                    settled.add(fact.subject)
                case VerdictGiven() if event.at >= since:
                    docket.rulings.append(
                        Ruling(id, fact.subject, fact.feature, id in heeded, fact.retires)
                    )
                    why = f"retired on branch {event.branch}"
                    docket.holds += [Hold(feature, id, why) for feature in fact.retires]
        docket.holds = [hold for hold in docket.holds if hold.event not in settled]
        return docket
