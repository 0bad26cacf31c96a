"""Who owns the work: the facts of a handoff, and the state that they add up to.

The facts are a stored format, like those in `facts`. Features are named by the ids that people
see, except in a field called `feature`.
"""

from typing import Literal

from msgspec import Struct, field

from passdown.store.model.facts import DecisionMade, Fact
from passdown.store.model.text import counted, one_line

Answer = Literal["accepted", "declined", "returned", "cancelled"]

HANDED_OVER = "handed over"  # How the `cut` of a session begins when an acceptance closed it.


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


class PacketAnswered(Fact, frozen=True):
    """What became of an offer. An acceptance is said again when more is applied or rerun."""

    packet: str
    answer: Answer
    by: str
    worktree: str = ""
    why: str = ""
    # The rest describe an acceptance.
    sender: str = ""
    next: str = ""
    feature: str | None = None
    applied: bool = False
    fingerprint: str | None = None  # The code after applying, which `start` counts as explained.
    uncommitted: dict[str, str | None] = {}  # The same, file by file.
    rerun: list[str] = []  # Passes whose checks ran again here.
    failed: list[str] = []  # Those of them that did not hold.
    trusted: list[str] = []  # Passes taken on the sender's word.


class Offer(Struct):
    sender: str
    receiver: str
    is_return: bool


class Custody(Struct):
    owner: str = ""
    worktree: str = ""  # Where the owner works.
    packet: str | None = None  # The one that made them the owner.
    sender: str = ""  # Of that packet.
    trusted: list[str] = []  # Passes that still rest on that sender's word.
    offers: dict[str, Offer] = {}  # Open ones, by packet id.

    def offer(self, packet: str, fact: PacketOffered) -> None:
        if not self.owner:
            self.owner, self.worktree = fact.sender, fact.worktree
        self.offers[packet] = Offer(fact.sender, fact.receiver, fact.returns is not None)

    def answer(self, fact: PacketAnswered) -> str:
        """Closes the offer, and returns the next action that it hands to a new owner, if any.

        An acceptance stands even if the offer was cancelled out of its receiver's sight, since
        the receiver has the work. The other open offers lapse with it.
        """
        self.offers.pop(fact.packet, None)
        if fact.answer != "accepted":
            return ""
        if fact.packet != self.packet:
            self.offers.clear()
        self.owner, self.worktree, self.packet = fact.by, fact.worktree, fact.packet
        self.sender, self.trusted = fact.sender, list(fact.trusted)
        return fact.next

    def marked(self, feature_id: str) -> None:
        """A feature has a new mark, so its grade is no longer the sender's."""
        if feature_id in self.trusted:
            self.trusted.remove(feature_id)

    def summary(self) -> list[str]:
        """The owner and the open offers, as phrases for the briefing and the handoff note."""
        phrases = [f"owner: {_name(self.owner)}"] if self.owner else []
        phrases += [
            f"packet {packet[:7]} is {'offered back' if offer.is_return else 'offered'}"
            f" to {_name(offer.receiver)}"
            for packet, offer in reversed(self.offers.items())
        ][:2]
        if self.trusted:
            passes = counted(len(self.trusted), "pass")
            phrases.append(f"{passes} graded by the sender, {_name(self.sender)}, and not rerun")
        return phrases


def _name(name: str) -> str:
    return one_line(name, 40) or "anyone"
