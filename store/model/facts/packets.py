"""The work is offered to a new owner, who answers.

Features are named by the ids that people see, except in a field called `feature`.
"""

from typing import Literal

from msgspec import Struct, field

from passdown.store.model.custody import Custody, OpenOffer
from passdown.store.model.event import Event, Fact
from passdown.store.model.facts.sessions import DecisionMade
from passdown.store.model.state import (
    State,
)

Answer = Literal["accepted", "declined", "returned", "cancelled"]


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
    uncommitted: dict[str, str | None] = {}  # As in `SessionEnded`.


class PacketOffered(Fact, frozen=True):
    """Ownership is offered. The packet's text is stored, so that it never changes."""

    TYPE = "packet.offered"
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
    signature: str = ""

    def describe(self) -> str:
        return f"from {self.sender} to {self.receiver or 'anyone'}: {self.next}"

    def evolve(self, state: State, event: Event) -> None:
        custody = state.custody
        if not custody.owner:
            custody.owner, custody.worktree = self.sender, self.worktree
        custody.offers[event.id] = OpenOffer(self.sender, self.receiver, self.returns is not None)


class PacketAnswered(Fact, frozen=True):
    """What became of an offer. An acceptance is said again when more is applied or rerun."""

    TYPE = "packet.answered"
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
    uncommitted: dict[str, str | None] = {}  # The same, file by file.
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
