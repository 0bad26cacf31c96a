"""A person vouches for their acts."""

from hashlib import sha256

from msgspec import json

from passdown.model.decide import Command, Context, Facts
from passdown.model.event import Data, Fact
from passdown.model.features import FeatureAdded, FeatureEdited, FeatureMoved, FeatureRetired
from passdown.model.plan_files import PlanClosed
from passdown.model.state import State
from passdown.model.text import counted


class SignatureGiven(Fact, frozen=True):
    """An SSH signature over the project's id and the ids of one command's events."""

    TYPE = "signature.given"
    project: str
    signed: str  # The ids, with spaces between them.
    signature: str
    signer: str  # For readers. A check goes by the signers file alone.

    def describe(self) -> str:
        return f"{self.signer} signed {counted(len(self.signed.split()), 'event')}"


# Which acts are a person's alone, and what a signature says.

_PERSONAL = ("review.given", "verdict.given", "finding.accepted", "text.redacted")


class Sign(Command, frozen=True):
    project: str
    signed: str
    signature: str
    signer: str

    def decide(self, state: State, context: Context) -> Facts:
        return [SignatureGiven(self.project, self.signed, self.signature, self.signer)]


def is_personal(state: State, fact: Data, *, by_agent: bool, from_file: bool) -> bool:
    """Whether only a person could bring this about, in the state before it.

    Whoever can edit the plan's file can add and move features, and a plan that another tool owns
    is followed in everything. So a key would guard none of that.
    """
    is_anyones = by_agent or from_file
    match fact:
        case FeatureAdded() if fact.asked_by and not from_file:
            return True  # It speaks in a person's name.
        case FeatureAdded() | FeatureMoved():
            return not is_anyones
        case FeatureEdited() | FeatureRetired():
            feature = state.feature(fact.feature)
            if feature and feature.plan and (from_file or feature.retired):
                return False
            if isinstance(fact, FeatureRetired):
                return True
            return not is_anyones or (fact.description, fact.steps, fact.verify) != (None,) * 3
        case PlanClosed(may_return=False):
            return not all(f.passes for f in filter(None, map(state.feature, fact.features)))
    return fact.TYPE in _PERSONAL


def acts_message(project: str, signed: str) -> bytes:
    """An id is the hash of its whole event, so this fits no other subject."""
    return f"passdown acts\nproject {project}\n{signed}\n".encode()


def packet_message(project: str | None, content: bytes) -> bytes:
    """For the JSON of an offer or a manifest: all of it, but for its own signature."""
    fields = {key: value for key, value in json.decode(content).items() if key != "signature"}
    digest = sha256(json.encode(fields, order="sorted")).hexdigest()
    return f"passdown packet\nproject {project}\n{digest}\n".encode()
