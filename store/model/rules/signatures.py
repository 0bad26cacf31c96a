"""Which acts are a person's alone, and what a signature says."""

from hashlib import sha256

from msgspec import json

from passdown.store.model import facts
from passdown.store.model.decide import Context, Facts, Intent
from passdown.store.model.event import Data
from passdown.store.model.state import State

_PERSONAL = ("review.given", "verdict.given", "finding.accepted", "text.redacted")


class Sign(Intent, frozen=True):
    project: str
    signed: str
    signature: str
    signer: str

    def decide(self, state: State, context: Context) -> Facts:
        return [facts.SignatureGiven(self.project, self.signed, self.signature, self.signer)]


def is_personal(state: State, fact: Data, *, by_agent: bool, from_file: bool) -> bool:
    """Whether only a person could bring this about, in the state before it.

    Whoever can edit the plan's file can add and move features, and a plan that another tool owns
    is followed in everything. So a key would guard none of that.
    """
    is_anyones = by_agent or from_file
    match fact:
        case facts.FeatureAdded() if fact.asked_by and not from_file:
            return True  # It speaks in a person's name.
        case facts.FeatureAdded() | facts.FeatureMoved():
            return not is_anyones
        case facts.FeatureEdited() | facts.FeatureRetired():
            feature = state.feature(fact.feature)
            if feature and feature.plan and (from_file or feature.retired):
                return False
            if isinstance(fact, facts.FeatureRetired):
                return True
            return not is_anyones or (fact.description, fact.steps, fact.verify) != (None,) * 3
        case facts.PlanClosed(may_return=False):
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
