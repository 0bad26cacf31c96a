"""The events that `Project.events` yields: the envelope, and a class for the data of each type.

The data of an `x.NAME` event is a `Custom`, which is a dictionary.
"""

from passdown.model.checks import Attachment, CheckRan, Tests
from passdown.model.event import Actor, Custom, Event, Fact, Unknown
from passdown.model.features import (
    FeatureAdded,
    FeatureEdited,
    FeatureMoved,
    FeatureRestored,
    FeatureRetired,
)
from passdown.model.files import (
    EditNoticed,
    HandoffAdopted,
    ListAdopted,
    LogAdopted,
    ProjectCreated,
)
from passdown.model.findings import FindingAccepted
from passdown.model.landings import FeatureLanded, GateCheck, LandingHeld
from passdown.model.loosening import ConfigLoosened
from passdown.model.marks import FeatureFailed, FeaturePassed
from passdown.model.notes import BlockerRaised, DecisionMade, NoteAdded, Resolved, ResultStored
from passdown.model.packets import PacketAnswered, PacketOffered
from passdown.model.plan_files import PlanClosed, PlanOpened, PlanRead
from passdown.model.proposals import PlanProposed, Reviewed
from passdown.model.rechecks import ProofTried
from passdown.model.redactions import TextRedacted
from passdown.model.reviews import ReviewMade
from passdown.model.sessions import CommitRecorded, SessionEnded, SessionStarted
from passdown.model.signatures import SignatureGiven
from passdown.model.state import AgentReview, Doubt
from passdown.model.verdicts import VerdictGiven

__all__ = [
    "Actor",
    "AgentReview",
    "Attachment",
    "BlockerRaised",
    "CheckRan",
    "CommitRecorded",
    "ConfigLoosened",
    "Custom",
    "DecisionMade",
    "Doubt",
    "EditNoticed",
    "Event",
    "Fact",
    "FeatureAdded",
    "FeatureEdited",
    "FeatureFailed",
    "FeatureLanded",
    "FeatureMoved",
    "FeaturePassed",
    "FeatureRestored",
    "FeatureRetired",
    "FindingAccepted",
    "GateCheck",
    "HandoffAdopted",
    "LandingHeld",
    "ListAdopted",
    "LogAdopted",
    "NoteAdded",
    "PacketAnswered",
    "PacketOffered",
    "PlanClosed",
    "PlanOpened",
    "PlanProposed",
    "PlanRead",
    "ProjectCreated",
    "ProofTried",
    "Resolved",
    "ResultStored",
    "ReviewMade",
    "Reviewed",
    "SessionEnded",
    "SessionStarted",
    "SignatureGiven",
    "Tests",
    "TextRedacted",
    "Unknown",
    "VerdictGiven",
]
