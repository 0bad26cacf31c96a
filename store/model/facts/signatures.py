"""A person vouches for their acts."""

from passdown.store.model.event import Fact
from passdown.store.model.text import counted


class SignatureGiven(Fact, frozen=True):
    """An SSH signature over the project's id and the ids of one command's events."""

    TYPE = "signature.given"
    project: str
    signed: str  # The ids, with spaces between them.
    signature: str
    signer: str  # For readers. A check goes by the signers file alone.

    def describe(self) -> str:
        return f"{self.signer} signed {counted(len(self.signed.split()), 'event')}"
