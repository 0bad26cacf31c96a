"""The work is offered to a new owner, who answers.

Features are named by the ids that people see, except in a field called `feature`.
"""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct, field, structs

from passdown.model.decide import Command, Context, Facts
from passdown.model.errors import Refused
from passdown.model.event import Actor, Event, Fact
from passdown.model.notes import DecisionMade
from passdown.model.state import Custody, OpenOffer, State
from passdown.model.text import Digest, FilePath

Answer = Literal["accepted", "declined", "returned", "cancelled"]

PacketStatus = Literal["offered", "accepted", "declined", "returned", "cancelled", "lapsed"]


class Probe(Struct, frozen=True):
    """A command that shows the state to be as described."""

    command: str
    expect: str


class Brief(Struct, frozen=True, kw_only=True):
    """What a packet tells its receiver. Lists hold the latest few items; counts are whole."""

    project: str = ""
    at: str = ""
    goal: str = ""
    total: int = 0
    passing: int = 0
    grades: dict[str, int] = {}
    standing: list[str] = []  # Where the work stands, beyond the counts.
    changed_since: list[str] = []  # In a packet back: since the packet that it answers.
    decisions: list[DecisionMade] = []
    decision_count: int = 0
    broken: list[str] = []
    broken_count: int = 0
    questions: list[str] = []
    may: list[str] = []
    stop_and_ask: list[str] = []
    probes: list[Probe] = []
    list_path: str = ""
    log_path: str = ""
    return_when: str = ""


class Sent(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The sender's checkout, as the packet describes it."""

    head: str | None = None
    branch: str | None = None
    base: str | None = None  # The commit that a receiver of the portable form must have.
    fingerprint: str | None = None
    uncommitted: dict[FilePath, Digest | None] = {}  # As in `SessionEnded`.


class PacketOffered(Fact, frozen=True):
    """Ownership is offered. The packet's text is stored, so that it never changes."""

    TYPE = "packet.offered"
    PUBLISHED_AT_ONCE = True
    COMPOSED = ("text",)
    sender: str
    receiver: str  # Empty for anyone.
    next: str
    text: str
    worktree: str = ""
    returns: str | None = None  # The packet whose work this one gives back.
    feature: str | None = None  # The one that the next action is about.
    sessions: list[str] = []  # The sender's open ones, which an acceptance closes.
    brief: Brief = field(default_factory=Brief)
    code: Sent = field(default_factory=Sent)
    seals: dict[str, str] = {}  # Hashes of the portable form's parts: the id vouches for them.
    project: str | None = None  # For the signature, which covers every other field.
    signature: Digest = ""

    def describe(self) -> str:
        return f"from {self.sender} to {self.receiver or 'anyone'}: {self.next}"

    def evolve(self, state: State, event: Event) -> None:
        custody = state.custody
        if not custody.owner:
            custody.owner = self.sender
            custody.worktree = self.worktree
        custody.offers[event.id] = OpenOffer(self.sender, self.receiver, self.returns is not None)


class PacketAnswered(Fact, frozen=True):
    """What became of an offer. An acceptance is said again when more is applied or rerun."""

    TYPE = "packet.answered"
    PUBLISHED_AT_ONCE = True
    packet: str
    answer: Answer
    by: str
    worktree: str = ""
    why: str = ""
    # The rest describe an acceptance.
    sender: str = ""
    on_behalf_of: str = ""  # The owner, where that is not who accepted.
    next: str = ""
    feature: str | None = None
    applied: bool = False
    fingerprint: str | None = None  # The code after applying, which `start` counts as explained.
    uncommitted: dict[FilePath, Digest | None] = {}  # The same, file by file.
    rerun: list[str] = []  # Passes whose checks ran again here.
    failed: list[str] = []  # Those of them that did not hold.
    trusted: list[str] = []  # Passes taken on the sender's word.

    @property
    def owner(self) -> str:
        return self.on_behalf_of or self.by

    def describe(self) -> str:
        behalf = f" for {self.on_behalf_of}" if self.on_behalf_of else ""
        return f"{self.packet[:7]} {self.answer} by {self.by}{behalf}"

    def evolve(self, state: State, event: Event) -> None:
        """An acceptance stands even if the offer was cancelled out of its receiver's sight.

        The receiver has the work, after all. The other open offers lapse with it.
        """
        custody = state.custody
        custody.offers.pop(self.packet, None)
        if self.answer == "accepted":
            offers = custody.offers if self.packet == custody.packet else {}
            trusted = list(self.trusted)
            state.custody = Custody(
                self.owner, self.worktree, self.packet, self.sender, trusted, offers
            )
            state.notes.next_step = self.next or state.notes.next_step
        state.notes.feature = self.feature or state.notes.feature
        state.fingerprint = self.fingerprint or state.fingerprint
        state.uncommitted = state.uncommitted | self.uncommitted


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
        if named:
            return named
        return actor.name if actor.agent else self.offer.receiver or actor.name

    def require_open(self, by: str) -> None:
        if self.status in ("declined", "cancelled", "lapsed"):
            lapsed = self.status == "lapsed"
            why = "lapsed when another was accepted" if lapsed else f"was {self.status}"
            raise Refused(
                f"{self.name} {why}.", "Ask its sender for a new one.", code="offer-closed"
            )
        if by and self.takers and by.casefold() not in map(str.casefold, self.takers):
            cause = f"{self.name} was accepted by {self.takers[-1]}."
            raise Refused(cause, "Ask the owner for a new one.", code="already-accepted")


class Offer(Command, frozen=True, kw_only=True):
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
        screened = context.door.screened
        offer = screened(PacketOffered(**fields, text="", worktree=context.worktree))
        offer = screened(structs.replace(offer, text=self.write(offer), project=state.project))
        return [structs.replace(offer, signature=self.sign(offer))]


class Accept(Command, frozen=True, kw_only=True):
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
        offer = self.packet.offer
        custody = state.custody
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


class TurnDown(Command, frozen=True):
    """The receiver declines an offer, or the sender cancels it."""

    packet: Known
    answer: Literal["declined", "cancelled"]
    by: str = ""
    why: str = ""

    def decide(self, state: State, context: Context) -> Facts:
        packet = self.packet
        if packet.status in ("accepted", "returned"):
            hint = f"Its owner gives the work back with `passdown handoff return {packet.id[:7]}`."
            raise Refused(f"{packet.name} was already accepted.", hint, code="already-accepted")
        if packet.status != "offered":
            return []
        by = self.by or context.actor.name
        return [PacketAnswered(packet.id, self.answer, by, context.worktree, self.why)]


class GiveBack(Command, frozen=True):
    packet: Known
    by: str

    def decide(self, state: State, context: Context) -> Facts:
        packet = self.packet
        if state.custody.packet == packet.id:
            answer = PacketAnswered(packet.id, "returned", self.by, context.worktree)
            return [] if packet.status == "returned" else [answer]
        if packet.status == "offered":
            cause = f"{packet.name} is not accepted, so there is no work to return."
            raise Refused(
                cause, "Accept it first, or run `passdown handoff decline`.", code="not-accepted"
            )
        cause = f"{packet.name} is {packet.status}, and the work is not held under it."
        raise Refused(cause, "`passdown handoff export` makes a new packet.", code="not-held")
