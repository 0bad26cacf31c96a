"""Who owns the work."""

from msgspec import Struct

from passdown.store.model.text import counted, one_line

HANDED_OVER = "handed over"  # How the `cut` of a session begins when an acceptance closed it.


class OpenOffer(Struct):
    sender: str
    receiver: str
    is_return: bool


class Custody(Struct):
    owner: str = ""
    worktree: str = ""  # Where the owner works.
    packet: str | None = None  # The one that made them the owner.
    sender: str = ""  # Of that packet.
    trusted: list[str] = []  # Passes that still rest on that sender's word.
    offers: dict[str, OpenOffer] = {}  # Open ones, by packet id.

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
