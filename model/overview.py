"""What holds across branches: where each feature stands, what holds it, and what people said.

The hub's board, the inbox and a lone work tree all ask this one projection.
"""

from typing import Literal

from msgspec import Struct, structs

from passdown.model.event import Event
from passdown.model.evolve import Projection
from passdown.model.landings import FeatureLanded
from passdown.model.marks import FeatureFailed, FeaturePassed
from passdown.model.notes import BlockerRaised, Resolved
from passdown.model.proposals import PlanProposed, Reviewed
from passdown.model.sessions import SessionEnded
from passdown.model.state import STRIKES_TO_STICK
from passdown.model.verdicts import VerdictGiven

# Questions to a person, and the answers.
QUESTION_FACTS = (BlockerRaised, Resolved, PlanProposed, Reviewed, VerdictGiven)

MarkKind = Literal["passed", "failed", "refused", "strike", "spared", "released"]


class BranchMark(Struct, omit_defaults=True):
    """What one event means for one feature."""

    feature: str
    kind: MarkKind
    event: str
    at: str
    branch: str | None = None
    wording: str | None = None
    origin: str = ""  # The clone that brought it to the hub.
    heeded: list[str] = []  # The verdicts that its session has done with.


class Standing(Struct, omit_defaults=True):
    """A feature, over all branches."""

    strikes: int = 0
    refusals: int = 0
    passed: BranchMark | None = None  # Its latest mark, if that is a pass.

    @property
    def stuck(self) -> bool:
        is_refused = self.refusals >= STRIKES_TO_STICK and not self.passed
        return self.strikes >= STRIKES_TO_STICK or is_refused


class Hold(Struct, array_like=True):
    """Why nobody is handed a feature."""

    feature: str
    event: str
    why: str


class VerdictStub(Struct, array_like=True):
    """A verdict without its words: enough for a worker to tell whether to fetch it."""

    event: str
    subject: str
    feature: str | None
    retires: list[str]
    at: str
    branch: str | None
    is_heeded: bool = False


class Overview(Struct):
    """Its methods leave out the passes and verdicts from before `since`: merges bring those."""

    marks: list[BranchMark] = []
    raised: list[Hold] = []  # By blockers and proposals, settled or not.
    settled: set[str] = set()
    given: list[VerdictStub] = []
    replaced: dict[str, str] = {}  # A branch that has not seen a redaction names the old ids.

    def apply(self, event: Event) -> None:
        self.marks += marks_of(event)
        self.replaced |= dict.fromkeys(event.was, event.id)
        match fact := event.data:
            case BlockerRaised(feature=str(feature)):
                self.raised.append(Hold(feature, event.id, f"blocked by {event.id[:7]}"))
            case PlanProposed():
                why = f"waiting for proposal {event.id[:7]}"
                self.raised += [Hold(feature, event.id, why) for feature in fact.splits]
            case Resolved() | Reviewed():
                self.settled.add(fact.subject)
            case VerdictGiven():
                about = (fact.subject, fact.feature, fact.retires)
                self.given.append(VerdictStub(event.id, *about, event.at, event.branch))

    def standings(self, since: str = "") -> dict[str, Standing]:
        """By feature key. Marks count in order of time: clocks do not compare across branches."""
        found: dict[str, Standing] = {}
        for mark in sorted(self.marks, key=lambda mark: (mark.at, mark.event)):
            if mark.feature not in found:
                found[mark.feature] = Standing()
            standing = found[mark.feature]
            if mark.kind in ("passed", "failed", "refused"):
                standing.passed = mark if mark.kind == "passed" and mark.at >= since else None
            is_spared = mark.kind == "spared" and not standing.stuck
            if mark.kind == "strike":
                standing.strikes += 1
            elif mark.kind in ("passed", "released") or is_spared:
                standing.strikes = 0
            if mark.kind in ("refused", "released"):
                standing.refusals = standing.refusals + 1 if mark.kind == "refused" else 0
        return {key: s for key, s in found.items() if s.passed or s.strikes or s.refusals}

    def holds(self, since: str = "") -> list[Hold]:
        settled = {self.replaced.get(id, id) for id in self.settled}
        retired = [
            Hold(feature, verdict.event, f"retired on branch {verdict.branch}")
            for verdict in self.given
            if verdict.at >= since
            for feature in verdict.retires
        ]
        return [hold for hold in self.raised + retired if hold.event not in settled]

    def verdicts(self, since: str = "") -> list[VerdictStub]:
        heeded = {self.replaced.get(id, id) for mark in self.marks for id in mark.heeded}
        return [
            structs.replace(verdict, is_heeded=verdict.event in heeded)
            for verdict in self.given
            if verdict.at >= since
        ]


OVERVIEW = Projection(
    "overview",
    Overview,
    Overview.apply,
    (FeaturePassed, FeatureFailed, FeatureLanded, SessionEnded, *QUESTION_FACTS),
)


def marks_of(event: Event, origin: str = "") -> list[BranchMark]:
    def mark(feature: str, kind: MarkKind) -> BranchMark:
        return BranchMark(feature, kind, event.id, event.at)

    match fact := event.data:
        case FeaturePassed():
            where = (event.branch, fact.wording, origin)
            return [BranchMark(fact.feature, "passed", event.id, event.at, *where)]
        case FeatureFailed():
            return [mark(fact.feature, "refused" if fact.is_strike else "failed")]
        case FeatureLanded():
            return [mark(fact.feature, "released")]
        case Reviewed(of="stuck", approved=True):
            return [mark(fact.subject, "released")]
        case SessionEnded(cut=None):
            marks = [mark(feature, "strike") for feature in fact.failed]
            if fact.feature and fact.feature not in fact.failed:
                marks.append(mark(fact.feature, "spared"))
            if fact.heeded:
                marks.append(BranchMark("", "spared", event.id, event.at, heeded=fact.heeded))
            return marks
    return []
