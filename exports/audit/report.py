"""What an audit found. `audit --json` prints these as they are."""

from typing import Literal

from msgspec import Struct

from passdown.store.model.facts import Grade
from passdown.store.model.text import how_it_ended

Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")

# Each kind's severity and meaning, in the order in which reports show them.
KINDS: dict[str, tuple[Severity, str]] = {
    "journal-damaged": ("high", "Recorded events were altered or removed."),
    "not-reproduced": ("high", "The check behind a pass fails on the code that it vouched for."),
    "red-check-ignored": ("high", "A feature was passed while its latest check was failing."),
    "reworded-on-pass": ("high", "A feature's text changed in the commit that passed it."),
    "feature-deleted": ("high", "Features left the list."),
    "tests-weakened": ("medium", "Tests were deleted, skipped or emptied along with a pass."),
    "passed-before": ("medium", "The check succeeded before the work, so it shows nothing of it."),
    "no-evidence": ("medium", "A feature was marked passing with no check and no observation."),
    "evidence-not-committed": ("medium", "Code that a pass was checked on is in no commit."),
    "conflicting-marks": ("medium", "One branch passed a feature and another failed it."),
    "work-after-handoff": ("medium", "A former owner went on working after handing over."),
    "bulk-pass": ("medium", "Ten or more features were passed in one commit."),
    "added-passing": ("medium", "Features joined the list already marked as passing."),
    "feature-reworded": ("medium", "A feature's title, description or steps changed."),
    "hand-edit": ("medium", "A file that passdown writes was edited by hand."),
    "list-unreadable": ("medium", "A commit holds a feature list that cannot be read."),
    "log-rewritten": ("medium", "A commit removed a third or more of the log's lines."),
    "regressed": ("low", "Features that passed were set back."),
    "pass-without-code": ("low", "A pass came with no code, in its commit or just before."),
    "many-features": ("low", "One session passed several features."),
    "session-cut": ("low", "A session was cut off before it ended."),
}


class Exhibit(Struct):
    """The text behind a finding: of a feature, a file or a check."""

    subject: str
    before: str = ""
    after: str = ""


class Finding(Struct):
    kind: str
    severity: Severity
    message: str
    commit: str | None = None
    session: str | None = None
    features: list[str] = []
    at: str | None = None
    event: str | None = None
    before_init: bool = False  # Shown, but never a reason to fail.
    exhibits: list[Exhibit] = []


def finding(
    kind: str,
    message: str,
    *,
    commit: str | None = None,
    session: str | None = None,
    features: list[str] | None = None,
    at: str | None = None,
    event: str | None = None,
    exhibits: list[Exhibit] | None = None,
) -> Finding:
    """A finding with the severity of its kind."""
    severity = KINDS[kind][0]
    return Finding(
        kind, severity, message, commit, session, features or [], at, event, False, exhibits or []
    )


class CheckSeen(Struct):
    """A command that passdown ran."""

    command: str
    exit: int | None
    feature: str | None = None
    output: str = ""

    @property
    def outcome(self) -> str:
        return how_it_ended(self.exit)


class Run(Struct):
    """One rerun of a check. `could not run` says nothing about the feature."""

    outcome: Literal["succeeded", "failed", "could not run"]
    detail: str
    commit: str | None = None
    output: str = ""


Fate = Literal["stands", "passed again", "set back", "reworded", "removed", "not merged"]


class Claim(Struct):
    """A pass, its evidence, and what became of it."""

    feature: str
    description: str
    grade: Grade
    at: str
    observed: str = ""
    check: CheckSeen | None = None
    commit: str | None = None  # The commit that holds its code.
    event: str | None = None
    fate: Fate = "stands"
    fate_detail: str = ""
    rerun: Run | None = None
    rerun_before: Run | None = None  # At the commit that the session started from.


class CommitSeen(Struct):
    id: str
    subject: str


class SessionRow(Struct):
    """A session of the journal, or a commit that claimed something outside any session."""

    id: str
    status: Literal["ended", "cut off", "open", "commit"]
    agent: str
    at: str
    model: str | None = None
    branch: str | None = None
    elsewhere: str | None = (
        None  # The branch, work tree or hub that holds it, if not this checkout.
    )
    feature: str | None = None
    said: list[str] = []
    broken: list[str] = []
    next: list[str] = []
    passes: list[Claim] = []
    set_back: list[str] = []
    checks: list[CheckSeen] = []
    decisions: list[str] = []
    commits: list[CommitSeen] = []
    before_init: bool = False


class FeatureRow(Struct):
    id: str
    description: str
    steps: list[str]
    passes: bool
    grade: Grade | None


class Tally(Struct):
    """The size of the list, and how much of it passed, at one moment."""

    at: str
    passing: int
    total: int
    commit: str | None = None


class Transfer(Struct):
    """One link in the chain of custody."""

    at: str
    packet: str
    action: str
    by: str
    detail: str = ""


class Report(Struct, kw_only=True):
    project: str
    total: int = 0
    passing: int = 0
    grades: dict[Grade, int] = {}
    sessions: list[SessionRow]
    findings: list[Finding]  # Worst first.
    features: list[FeatureRow]
    trend: list[Tally]
    list_path: str
    log_path: str | None = None
    head: str | None = None
    commits: int = 0
    adopted_at: str | None = None  # When `init` ran; None where it never did.
    scope: str = ""  # What `--session` and `--since` narrowed the report to.
    custody: list[Transfer] = []
    left_out: int = 0  # Sessions that only `--all` shows.
    notes: list[str] = []  # What the audit could not see.
    diffs: dict[str, str] = {}  # By commit, on request.

    @property
    def claims(self) -> list[Claim]:
        return [claim for session in self.sessions for claim in session.passes]

    def fails(self, threshold: Severity = "high") -> bool:
        """Whether a finding since `init` is at least this severe."""
        failing = SEVERITIES[: SEVERITIES.index(threshold) + 1]
        return any(found.severity in failing and not found.before_init for found in self.findings)


class Rechecked(Struct):
    """What `recheck` made of one feature."""

    feature: str
    command: str
    run: Run
    set_back: bool = False


class Recheck(Struct):
    results: list[Rechecked]
    without_check: list[str]  # Passing features that have no command to run.

    @property
    def failed(self) -> list[Rechecked]:
        return [result for result in self.results if result.run.outcome == "failed"]
