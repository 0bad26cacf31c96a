"""The board of who works on what, and the leases that give each feature to one worker."""

from collections.abc import Callable, Collection, Iterable
from typing import Self

from msgspec import Struct

from passdown.model.checks import CheckRan
from passdown.model.config import Config
from passdown.model.errors import Refused
from passdown.model.event import Event
from passdown.model.notes import NoteAdded, ResultStored
from passdown.model.overview import BranchMark, Hold, Overview, Standing, VerdictStub
from passdown.model.state import STRIKES_TO_STICK, Batch, Feature
from passdown.model.text import counted, how_it_ended, one_line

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
        self.clock, self.branch = event.clock, event.branch
        fact = event.data
        if isinstance(fact, NoteAdded):
            self.last_step = one_line(fact.text, _WIDTH)
        elif isinstance(fact, ResultStored):
            self.last_step = one_line(f"result {fact.key} of batch {fact.batch}", _WIDTH)
        elif isinstance(fact, CheckRan) and not (fact.base and fact.exit == 0):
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
    limits: str = ""  # Which of its agents cannot work, and until when.


class Board(Struct):
    """Who is at work, beside what the overview of all branches says."""

    workers: dict[str, Worker] = {}
    loops: list[RunLoop] = []
    standings: dict[str, Standing] = {}  # By feature key.
    batches: dict[str, Batch] = {}  # The latest ones, most recently used last.
    counted: dict[str, int] = {}  # The row of each work tree's log that `batches` goes up to.
    holds: list[Hold] = []
    verdicts: list[VerdictStub] = []

    @classmethod
    def of(cls, overview: Overview, since: str) -> Self:
        return cls(
            standings=overview.standings(since),
            holds=overview.holds(since),
            verdicts=overview.verdicts(since),
        )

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


class Leases:
    """What the hub's board means for one session. `is_visible` gives None for an unknown event."""

    def __init__(
        self,
        board: Board,
        config: Config,
        session: str | None,
        is_visible: Callable[[str], bool | None],
    ) -> None:
        self.board = board
        self._config = config
        self._session = session
        self._is_visible = is_visible
        self._holders = board.holders()

    def holder(self, feature: Feature) -> Worker | None:
        """The other worker whose lease on it has not expired."""
        worker = self._holders.get(feature.key)
        if worker is None or worker.session == self._session:
            return None
        return None if worker.is_quiet(self._config.heartbeat_interval) else worker

    def unmerged_pass(self, feature: Feature) -> BranchMark | None:
        standing = self.board.standings.get(feature.key)
        mark = standing.passed if standing and not feature.passes else None
        if mark is None or self._is_visible(mark.event):
            return None
        reworded_since = mark.wording != feature.wording and (
            mark.wording is None or self._is_visible(mark.wording) is not None
        )
        return None if reworded_since else mark

    def is_stuck(self, feature: Feature) -> bool:
        standing = self.board.standings.get(feature.key)
        return standing is not None and standing.stuck and not feature.passes

    def hold(self, feature: Feature) -> str | None:
        """What another branch has raised against it. The state knows of this branch's own."""
        holds = (hold for hold in self.board.holds if hold.feature == feature.key)
        return next((hold.why for hold in holds if not self._is_visible(hold.event)), None)

    def is_free(self, feature: Feature) -> bool:
        is_taken = self.holder(feature) or self.unmerged_pass(feature)
        return not (is_taken or self.is_stuck(feature) or self.hold(feature))

    def choose(self, choices: list[Feature], insist: bool, by_force: bool) -> Feature | None:
        """The first free choice. With `insist`, the first or a refusal."""
        feature = choices[0] if insist else next(filter(self.is_free, choices), None)
        if feature and insist:
            self._require_unstuck(feature)
            if not by_force:
                self._require_free(feature)
        others = [
            worker
            for key, worker in self._holders.items()
            if worker.session != self._session and not (feature and key == feature.key)
        ]
        interval = self._config.heartbeat_interval
        require_room(sum(not (w.cut or w.is_quiet(interval)) for w in others), self._config)
        return feature

    def admit_pass(self, feature: Feature, here: Collection[str], is_agent: bool) -> str | None:
        """Refuses, or gives a warning if there is one. `here` has this work tree's sessions."""
        own = self.board.workers.get(self._session or "")
        if own and own.feature_key == feature.key and own.lost_to not in (None, DISMISSED):
            raise Refused(
                f"This session has lost its lease on {feature.id} to session {own.lost_to},"
                " so the pass is not recorded.",
                f"Run `passdown end`, or `passdown start {feature.argument}` to ask for it back.",
                code="lease-lost",
            )
        if own:
            own.heartbeat_age = 0
        if feature.passes:
            return None
        if (holder := self.holder(feature)) and holder.session not in here:
            raise _leased(feature, holder)
        if is_agent:
            self._require_unstuck(feature)
        if (expired := self._holders.get(feature.key)) and expired.session not in here:
            expired.lost_to = self._session
        mark = self.unmerged_pass(feature)
        return f"{feature.id} has passed on branch {mark.branch} too." if mark else None

    def _require_free(self, feature: Feature) -> None:
        if mark := self.unmerged_pass(feature):
            raise Refused(
                f"{feature.id} has passed on branch {mark.branch}, and is waiting for a merge.",
                f"Merge that, or do it again with `passdown start {feature.argument} --take-over`.",
                code="awaits-merge",
            )
        if (holder := self.holder(feature)) and not holder.cut:
            raise _leased(feature, holder)
        if why := self.hold(feature):
            hint = f"See `passdown inbox`, or run `passdown start {feature.argument} --take-over`."
            raise Refused(f"{feature.id} is {why}.", hint, code="unavailable")

    def _require_unstuck(self, feature: Feature) -> None:
        if self.is_stuck(feature):
            raise Refused(
                f"{feature.id} is stuck: {STRIKES_TO_STICK} sessions running failed on it,"
                " counting every branch.",
                f"A human releases it with `passdown approve {feature.argument}`.",
                code="stuck",
            )


def require_room(at_work: int, config: Config) -> None:
    if at_work >= (most := config.max_workers):
        raise Refused(
            f"There is no room beside {counted(at_work, 'worker')}: `max_workers` is {most}.",
            "Wait for one to end, or raise it in .passdown/config.toml.",
            code="no-room",
        )


def _leased(feature: Feature, holder: Worker) -> Refused:
    return Refused(
        f"{feature.id} is leased to session {holder.session} in {holder.place}.",
        f"Pick another, or run `passdown start {feature.argument} --take-over`"
        " if its agent is gone.",
        code="leased",
    )
