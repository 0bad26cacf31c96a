"""When ownership may be offered, taken, turned down and given back."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct, structs

from passdown.store.model.decide import Context, Facts, Intent
from passdown.store.model.errors import Refused
from passdown.store.model.event import Actor
from passdown.store.model.facts import Brief, PacketAnswered, PacketOffered, Sent
from passdown.store.model.screen import screened
from passdown.store.model.state import State

PacketStatus = Literal["offered", "accepted", "declined", "returned", "cancelled", "lapsed"]


class Known(Struct, frozen=True):
    """A packet, and what has become of it here."""

    id: str
    offer: PacketOffered
    status: PacketStatus = "offered"
    takers: list[str] = []

    @property
    def name(self) -> str:
        return f"Packet {self.id[:7]}"

    def new_owner(self, named: str, actor: Actor) -> str:
        """An agent takes the work for itself. A person may be taking it for the addressee."""
        return named or ("" if actor.agent else self.offer.receiver) or actor.name

    def require_open(self, by: str) -> None:
        if self.status in ("declined", "cancelled", "lapsed"):
            lapsed = self.status == "lapsed"
            why = "lapsed when another was accepted" if lapsed else f"was {self.status}"
            raise Refused(f"{self.name} {why}.", "Ask its sender for a new one.")
        if by and self.takers and by.casefold() not in map(str.casefold, self.takers):
            cause = f"{self.name} was accepted by {self.takers[-1]}."
            raise Refused(cause, "Ask the owner for a new one.")


class Offer(Intent, frozen=True, kw_only=True):
    """The fields are those of `PacketOffered`, and `write` puts them into the packet's words."""

    sender: str
    receiver: str
    next: str
    returns: str | None
    feature: str | None
    sessions: list[str]
    brief: Brief
    code: Sent
    seals: dict[str, str]
    write: Callable[[PacketOffered], str]
    sign: Callable[[PacketOffered], str] = lambda offer: ""

    def decide(self, state: State, context: Context) -> Facts:
        fields = {k: v for k, v in structs.asdict(self).items() if k not in ("write", "sign")}
        # Screened first, since the text cuts long lines, and with them a secret in two.
        offer = screened(PacketOffered(**fields, text="", worktree=context.worktree), context.mask)
        offer = screened(
            structs.replace(offer, text=self.write(offer), project=state.project), context.mask
        )
        return [structs.replace(offer, signature=self.sign(offer))]


class Accept(Intent, frozen=True, kw_only=True):
    """Takes ownership, or says that the owner has since applied or rerun more."""

    packet: Known
    by: str = ""
    applied: bool = False
    fingerprint: str | None = None
    uncommitted: dict[str, str | None] = {}
    passes: list[str] = []  # The ids that pass on the sender's word.
    rerun: list[str] = []
    failed: list[str] = []

    def decide(self, state: State, context: Context) -> Facts:
        self.packet.require_open(self.by)
        offer, custody = self.packet.offer, state.custody
        is_first = custody.packet != self.packet.id
        unproved = self.passes if is_first else custody.trusted
        by = self.by or context.actor.name
        owner = self.packet.new_owner(self.by, context.actor) if is_first else custody.owner
        answer = PacketAnswered(
            self.packet.id,
            "accepted",
            by=by,
            on_behalf_of="" if owner.casefold() == by.casefold() else owner,
            worktree=context.worktree,
            sender=offer.sender,
            next=offer.next if is_first else "",
            feature=offer.feature if is_first else None,
            applied=self.applied,
            fingerprint=self.fingerprint,
            uncommitted=self.uncommitted,
            rerun=self.rerun,
            failed=self.failed,
            trusted=[name for name in unproved if name not in self.rerun],
        )
        return [answer]


class TurnDown(Intent, frozen=True):
    """The receiver declines an offer, or the sender cancels it."""

    packet: Known
    answer: Literal["declined", "cancelled"]
    by: str = ""
    why: str = ""

    def decide(self, state: State, context: Context) -> Facts:
        packet = self.packet
        if packet.status in ("accepted", "returned"):
            hint = f"Its owner gives the work back with `passdown handoff return {packet.id[:7]}`."
            raise Refused(f"{packet.name} was already accepted.", hint)
        if packet.status != "offered":
            return []
        by = self.by or context.actor.name
        return [PacketAnswered(packet.id, self.answer, by, context.worktree, self.why)]


class GiveBack(Intent, frozen=True):
    packet: Known
    by: str

    def decide(self, state: State, context: Context) -> Facts:
        packet = self.packet
        if state.custody.packet == packet.id:
            answer = PacketAnswered(packet.id, "returned", self.by, context.worktree)
            return [] if packet.status == "returned" else [answer]
        if packet.status == "offered":
            cause = f"{packet.name} is not accepted, so there is no work to return."
            raise Refused(cause, "Accept it first, or run `passdown handoff decline`.")
        cause = f"{packet.name} is {packet.status}, and the work is not held under it."
        raise Refused(cause, "`passdown handoff export` makes a new packet.")
