"""What can happen. Each class is the `data` of one type of event.

These are a stored format: add optional fields and new types, and never change the rest.
A `feature` field holds the id of the event that added the feature, because the ids that people
see can collide across branches.
"""

from typing import Any, Literal

from msgspec import Struct

Grade = Literal["verified", "checked", "attested", "claimed"]
GRADES: tuple[Grade, ...] = ("verified", "checked", "attested", "claimed")


class Fact(Struct, frozen=True, omit_defaults=True):
    """The base of all event data."""


class Unknown(Fact, frozen=True):
    """Stands in for data that a newer passdown wrote."""


class ProjectCreated(Fact, frozen=True):
    """The first event. It holds the config's text, so that a lost config can be restored."""

    name: str
    config: str


class ListAdopted(Fact, frozen=True):
    """A user's feature list, whole. The list view is this text with the changes since."""

    path: str
    text: str
    features: list[str]  # One for each entry of the text, in order.


class LogAdopted(Fact, frozen=True):
    """Prose that someone else wrote, whole, and what could be told of its latest entry."""

    path: str
    text: str
    last_number: int = 0
    state: list[str] = []
    broken: list[str] = []
    next: list[str] = []


class HandoffAdopted(Fact, frozen=True):
    """A handoff note that someone else wrote, whole, and the fields that could be told."""

    path: str
    text: str
    phase: str = ""
    feature: str | None = None
    role: str = ""
    last_step: str = ""
    next_step: str = ""
    failing: str = ""
    notes: str = ""


class EditNoticed(Fact, frozen=True):
    """A view was edited by hand. The events that follow say what became of the edit."""

    path: str
    summary: str
    features: list[str] = []
    commit: str | None = None
    adopted: bool = True
    changes: dict[str, str] = {}  # What was edited, and a digest of the value that it was given.


class SessionStarted(Fact, frozen=True):
    """A session opens. Said again of an open session, it changes the feature or the branch."""

    agent: str
    worktree: str
    feature: str | None = None
    head: str | None = None
    ritual: bool = True  # False when a record opened the session, not `start`.
    role: str = ""
    takes_over: str | None = None
    kept_changes: list[str] = []


class SessionEnded(Fact, frozen=True):
    """A session closes. This is its whole progress entry, so the log needs no other event."""

    state: list[str]
    next: list[str]
    subject: str = "setup"  # The feature's id as people saw it then.
    feature: str | None = None
    evidence: list[str] = []
    decided: list[str] = []
    commits: list[str] = []
    broken: list[str] = []
    cut: str | None = None  # Why it was cut off; None when it ended itself.
    failed: list[str] = []  # Features left with a `fail` or a red latest check.
    head: str | None = None
    uncommitted: dict[str, str | None] = {}  # Path to blob id; None for a deleted file.
    fingerprint: str | None = None


class NoteAdded(Fact, frozen=True):
    """The step just finished."""

    text: str
    next: str = ""
    role: str = ""
    phase: str = ""


class DecisionMade(Fact, frozen=True):
    """A choice that later sessions should not make again."""

    choice: str
    why: str
    revisit_if: str = ""


class BlockerRaised(Fact, frozen=True):
    """Something stands in the way, of one feature or of all."""

    text: str
    feature: str | None = None


class Resolved(Fact, frozen=True):
    """A blocker is gone, or a decision no longer stands."""

    subject: str


class CheckRan(Fact, frozen=True):
    """A command that passdown ran itself, and what came of it."""

    command: str
    exit: int | None  # None after a time-out: the result is unknown.
    milliseconds: int
    output_tail: str
    output_sha256: str
    fingerprint: str
    worktree: str
    folder: str = "."
    feature: str | None = None
    step: int | None = None
    base: bool = False
    masked: bool = False  # A secret was taken out of the command, so it cannot be rerun.
    head: str | None = None
    changed_meanwhile: list[str] = []
    is_verify: bool = False  # Before any masking, the command was the feature's `verify`.
    cannot_fail: bool = False  # As with `pytest | tail`. Its success clears no red check.


class CommitRecorded(Fact, frozen=True):
    """A git commit made during a session."""

    commit: str
    subject: str


class FeatureAdded(Fact, frozen=True):
    """A feature joins the plan: at the end, or behind the feature in `after`."""

    id: str
    description: str
    steps: list[str] = []
    category: str | None = None
    verify: str | None = None
    depends_on: list[str] = []  # Ids as people see them.
    priority: int | None = None
    on_hold: bool = False  # The list calls it blocked or deferred, so it is not handed out.
    extra: dict[str, Any] = {}  # Keys that passdown does not know, beyond an adopted list's text.
    after: str | None = None
    asked_by: str = ""


class FeatureEdited(Fact, frozen=True):
    """The fields that are present change. An empty `verify` removes the command."""

    feature: str
    description: str | None = None
    steps: list[str] | None = None
    category: str | None = None
    verify: str | None = None
    depends_on: list[str] | None = None
    priority: int | None = None
    on_hold: bool | None = None
    extra: dict[str, Any] = {}
    dropped_keys: list[str] = []


class FeatureMoved(Fact, frozen=True):
    """A feature goes behind another, or to the top."""

    feature: str
    after: str | None = None


class FeatureRetired(Fact, frozen=True):
    """A feature leaves the list. The journal keeps it."""

    feature: str
    why: str


class FeaturePassed(Fact, frozen=True):
    """A feature works, and this is how we know."""

    feature: str
    grade: Grade
    observed: str
    supersedes: list[str] = []  # The marks that its author could see.
    wording: str | None = None  # The latest rewording that its author could see.
    check: str | None = None  # The feature's latest check; under `attested` it may be red.
    head: str | None = None
    files: dict[str, tuple[str | None, str | None]] = {}  # Blob ids before and after the session.


class FeatureFailed(Fact, frozen=True):
    """A feature does not work."""

    feature: str
    why: str
    supersedes: list[str] = []


class PlanProposed(Fact, frozen=True):
    """Changes to the plan that wait for a human. Approval records them in the order below."""

    summary: str
    add: list[FeatureAdded] = []
    edit: list[FeatureEdited] = []
    move: list[FeatureMoved] = []
    retire: list[FeatureRetired] = []


class Reviewed(Fact, frozen=True):
    """A verdict on a proposal, on a pass, or on a stuck feature."""

    of: Literal["proposal", "pass", "stuck"]
    subject: str  # The proposal's event, or the feature.
    approved: bool
    why: str = ""


class ResultStored(Fact, frozen=True):
    """One finished item of a batch."""

    batch: str
    key: str
    value: str = ""
    total: int | None = None  # The size of the batch, where its worker knows it.
    again: bool = False  # It replaces an earlier result for the key, so the count stays.
