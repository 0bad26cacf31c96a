"""Who owns the work: the facts of a handoff, and the state that they add up to."""

from typing import Literal

from msgspec import Struct

from passdown.store.model.facts import Fact


class PacketOffered(Fact, frozen=True):
    """Ownership is offered. The packet's text is stored, so that it never changes."""

    sender: str
    receiver: str
    next: str
    text: str


class PacketAnswered(Fact, frozen=True):
    """What became of an offer."""

    packet: str
    answer: Literal["accepted", "declined", "returned", "cancelled"]
    by: str
    fingerprint: str | None = None  # The code after applying, which `start` counts as explained.


class Offer(Struct):
    sender: str
    receiver: str
    next: str


class Custody(Struct):
    owner: str = ""
    offers: dict[str, Offer] = {}  # Open ones, by packet id.

    def offer(self, packet: str, fact: PacketOffered) -> None:
        self.owner = self.owner or fact.sender
        self.offers[packet] = Offer(fact.sender, fact.receiver, fact.next)

    def answer(self, fact: PacketAnswered) -> str:
        """Closes the offer, and returns the next action that it hands to a new owner, if any."""
        offer = self.offers.pop(fact.packet, None)
        if offer is None or fact.answer != "accepted":
            return ""
        self.owner = fact.by
        return offer.next

    def summary(self) -> list[str]:
        """The owner and the open offers, as phrases for the briefing and the handoff note."""
        offers = [
            f"packet {packet[:7]} is offered to {offer.receiver or 'anyone'}"
            for packet, offer in self.offers.items()
        ]
        return [f"owner: {self.owner}", *offers] if self.owner else []
