"""A text is taken out of the journal."""

from passdown.model.event import Fact
from passdown.model.text import Digest, counted


class TextRedacted(Fact, frozen=True):
    """Vouches for the events that replace those which held a text. It does not hold the text."""

    TYPE = "text.redacted"
    PERSONAL = True
    why: str
    events: dict[Digest, Digest] = {}  # From each replaced event to its replacement.
    attached: dict[Digest, Digest] = {}  # The same for attachments, by their hashes.

    def describe(self) -> str:
        return f"{counted(len(self.events), 'event')} rewritten: {self.why}"
