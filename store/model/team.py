"""Who works on what across work trees, and where each feature stands on any branch."""

from collections.abc import Collection, Iterable
from typing import Literal

from msgspec import Struct, field

from passdown.store.model import facts
from passdown.store.model.docket import Docket
from passdown.store.model.event import Event
from passdown.store.model.state import STRIKES_TO_STICK, Batch
from passdown.store.model.text import how_it_ended, one_line

DISMISSED = "nobody"  # Stands in `lost_to` for a session that a person gave up.
_REMEMBERED_SECONDS = 30 * 86400  # How long a successor can still be told of a replaced worker.
_WIDTH = 200
MERGE_SECONDS = 14 * 86400  # How long a pass or a verdict waits for its merge.


class Worker(Struct):
    """An open session. Until it has lost its feature to another, it holds that feature's lease."""

    session: str
    heartbeat_age: float = 0
    agent: str = ""
    branch: str | None = None
    feature: str | None = None  # The id that people see.
    last_step: str = ""
    last_check: str = ""
    host: str = ""
    path: str = ""
    cut: str | None = None
    lost_to: str | None = None
    interval: float = 300  # Its own heartbeat interval, for a watchdog that has no config.
    feature_key: str | None = None
    clock: int = 0  # Of its latest event, so that an older report never replaces a newer one.

    @property
    def lease(self) -> str | None:
        return None if self.lost_to else self.feature_key

    @property
    def place(self) -> str:
        return f"{self.path}, branch {self.branch or 'none'}, on {self.host}"

    @property
    def loss(self) -> str:
        """What to tell a worker that has lost its lease."""
        if self.lost_to == DISMISSED:
            return "This session was given up for gone, so another may be handed its feature."
        return (
            f"This session has lost its lease on {self.feature} to session {self.lost_to}."
            " Commit what is worth keeping, then run `passdown end`."
        )

    def is_quiet(self, interval: float | None = None) -> bool:
        return self.heartbeat_age > 2 * (interval or self.interval)

    def follow(self, event: Event) -> None:
        """Takes in one of its session's events, unless it has seen a later one."""
        if event.clock <= self.clock:
            return
        self.clock, self.branch, fact = event.clock, event.branch, event.data
        if isinstance(fact, facts.NoteAdded):
            self.last_step = one_line(fact.text, _WIDTH)
        elif isinstance(fact, facts.ResultStored):
            self.last_step = one_line(f"result {fact.key} of batch {fact.batch}", _WIDTH)
        elif isinstance(fact, facts.CheckRan) and not (fact.base and fact.exit == 0):
            self.last_check = f"`{one_line(fact.command, _WIDTH)}` {how_it_ended(fact.exit)}"


class RunLoop(Struct):
    """A `passdown run`."""

    id: str
    state: str  # working, waiting or dead.
    detail: str
    heartbeat_age: float
    host: str
    path: str
    interval: float


class BranchMark(Struct, omit_defaults=True):
    """What one event means for one feature."""

    feature: str
    kind: Literal["passed", "failed", "strike", "spared", "released"]
    event: str
    at: str
    branch: str | None = None
    wording: str | None = None
    origin: str = ""  # The clone that brought it to the hub.
    heeded: list[str] = []  # The verdicts that its session has done with.


class Standing(Struct, omit_defaults=True):
    """A feature, over all branches."""

    strikes: int = 0
    passed: BranchMark | None = None  # Its latest mark, if that is a pass.

    @property
    def stuck(self) -> bool:
        return self.strikes >= STRIKES_TO_STICK


class Board(Struct):
    workers: dict[str, Worker] = {}
    loops: list[RunLoop] = []
    standings: dict[str, Standing] = {}  # By feature key.
    batches: dict[str, Batch] = {}  # The latest ones, most recently used last.
    counted: dict[str, int] = {}  # The row of each work tree's log that `batches` goes up to.
    docket: Docket = field(default_factory=Docket)

    def holders(self) -> dict[str, Worker]:
        """By feature key. A holder that is quiet has a lease that anyone may take."""
        return {worker.lease: worker for worker in self.workers.values() if worker.lease}

    def grant(self, worker: Worker) -> None:
        """Gives a worker its feature, whoever held it."""
        self.workers.pop(worker.session, None)
        if before := self.holders().get(worker.feature_key or ""):
            before.lost_to = worker.session
        worker.lost_to = None
        self.workers[worker.session] = worker

    def predecessors(self, worker: Worker) -> list[Worker]:
        """Those who lost the feature that this one holds, the latest first."""
        others = [w for w in self.workers.values() if w.lost_to and w.feature_key == worker.lease]
        return sorted(others, key=lambda w: w.heartbeat_age) if worker.lease else []

    def take_in(self, reports: Iterable[Worker], ended: Collection[str]) -> None:
        """Brings the workers up to date with what their work trees show."""
        for session, worker in list(self.workers.items()):
            if session in ended or (worker.lost_to and worker.heartbeat_age > _REMEMBERED_SECONDS):
                del self.workers[session]
        for report in reports:
            known = self.workers.get(report.session)
            if known and known.clock > report.clock:
                known.heartbeat_age = min(known.heartbeat_age, report.heartbeat_age)
            elif known and known.feature_key == report.feature_key:
                self._renew(known, report)
            elif report.session not in ended:
                self._admit(report)

    def _renew(self, known: Worker, report: Worker) -> None:
        # One that was given up, and has shown life since, is watched again.
        is_back = known.lost_to == DISMISSED and report.heartbeat_age < known.heartbeat_age - 1
        if is_back:
            self._admit(report)
        else:
            report.lost_to = known.lost_to
            self.workers[report.session] = report

    def _admit(self, report: Worker) -> None:
        """For one that took its feature without the hub: alone in its clone, or in an outage."""
        self.workers.pop(report.session, None)
        holder = self.holders().get(report.feature_key or "")
        if holder and (report.is_quiet() or not holder.is_quiet()):
            report.lost_to = holder.session
            self.workers[report.session] = report
        else:
            self.grant(report)


def marks_of(event: Event, origin: str) -> list[BranchMark]:
    def mark(feature: str, kind: Literal["failed", "strike", "spared", "released"]) -> BranchMark:
        return BranchMark(feature, kind, event.id, event.at)

    match fact := event.data:
        case facts.FeaturePassed():
            where = (event.branch, fact.wording, origin)
            return [BranchMark(fact.feature, "passed", event.id, event.at, *where)]
        case facts.FeatureFailed():
            return [mark(fact.feature, "failed")]
        case facts.Reviewed(of="stuck", approved=True):
            return [mark(fact.subject, "released")]
        case facts.SessionEnded(cut=None):
            spared = [fact.feature] if fact.feature and fact.feature not in fact.failed else []
            marks = [mark(f, "strike") for f in fact.failed] + [mark(f, "spared") for f in spared]
            heeded = BranchMark("", "spared", event.id, event.at, heeded=fact.heeded)
            return [*marks, heeded] if fact.heeded else marks
    return []


def standings(marks: Iterable[BranchMark], since: str = "") -> dict[str, Standing]:
    """The rules of `evolve`, in order of time: logical clocks do not compare across branches.

    A pass from before `since` reserves its feature no longer.
    """
    found: dict[str, Standing] = {}
    for mark in sorted(marks, key=lambda mark: (mark.at, mark.event)):
        standing = found.get(mark.feature) or found.setdefault(mark.feature, Standing())
        if mark.kind in ("passed", "failed"):
            standing.passed = mark if mark.kind == "passed" and mark.at >= since else None
        if mark.kind == "strike":
            standing.strikes += 1
        elif mark.kind in ("passed", "released") or (mark.kind == "spared" and not standing.stuck):
            standing.strikes = 0
    return {key: standing for key, standing in found.items() if standing.passed or standing.strikes}
