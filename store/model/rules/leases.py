"""One worker to each feature, over all work trees and branches."""

from collections.abc import Callable, Collection

from passdown.store.model.config import Config
from passdown.store.model.errors import Refused
from passdown.store.model.state import STRIKES_TO_STICK, Feature
from passdown.store.model.team import DISMISSED, Board, BranchMark, Worker
from passdown.store.model.text import counted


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
        holds = (hold for hold in self.board.docket.holds if hold.feature == feature.key)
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
                f"Run `passdown end`, or `passdown start {feature.id}` to ask for it back.",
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
                f"Merge that, or do it again with `passdown start {feature.id} --take-over`.",
            )
        if (holder := self.holder(feature)) and not holder.cut:
            raise _leased(feature, holder)
        if why := self.hold(feature):
            hint = f"See `passdown inbox`, or run `passdown start {feature.id} --take-over`."
            raise Refused(f"{feature.id} is {why}.", hint)

    def _require_unstuck(self, feature: Feature) -> None:
        if self.is_stuck(feature):
            raise Refused(
                f"{feature.id} is stuck: {STRIKES_TO_STICK} sessions running failed on it,"
                " counting every branch.",
                f"A human releases it with `passdown approve {feature.id}`.",
            )


def require_room(at_work: int, config: Config) -> None:
    if at_work >= (most := config.max_workers):
        raise Refused(
            f"There is no room beside {counted(at_work, 'worker')}: `max_workers` is {most}.",
            "Wait for one to end, or raise it in .passdown/config.toml.",
        )


def _leased(feature: Feature, holder: Worker) -> Refused:
    return Refused(
        f"{feature.id} is leased to session {holder.session} in {holder.place}.",
        f"Pick another, or run `passdown start {feature.id} --take-over` if its agent is gone.",
    )
