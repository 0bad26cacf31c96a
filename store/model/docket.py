"""What the hub tells every worker of the questions to a person, and of the verdicts."""

from collections.abc import Collection, Iterable
from typing import Self

from msgspec import Struct

from passdown.store.model import facts
from passdown.store.model.event import Event

DOCKET_FACTS = (
    facts.BlockerRaised,
    facts.Resolved,
    facts.PlanProposed,
    facts.Reviewed,
    facts.VerdictGiven,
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
                case facts.BlockerRaised(feature=str(feature)):
                    docket.holds.append(Hold(feature, id, f"blocked by {short}"))
                case facts.PlanProposed():
                    why = f"waiting for proposal {short}"
                    docket.holds += [Hold(feature, id, why) for feature in fact.splits]
                case facts.Resolved() | facts.Reviewed():
                    settled.add(fact.subject)
                case facts.VerdictGiven() if event.at >= since:
                    docket.rulings.append(
                        Ruling(id, fact.subject, fact.feature, id in heeded, fact.retires)
                    )
                    why = f"retired on branch {event.branch}"
                    docket.holds += [Hold(feature, id, why) for feature in fact.retires]
        docket.holds = [hold for hold in docket.holds if hold.event not in settled]
        return docket
