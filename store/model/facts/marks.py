"""A check runs, and a feature passes or fails."""

from passdown.store.model.event import Event, Fact
from passdown.store.model.state import (
    Check,
    Evidence,
    Feature,
    Grade,
    Mark,
    State,
)
from passdown.store.model.text import how_it_ended

PASSES_KEPT = 5


class CheckRan(Fact, frozen=True):
    """A command that passdown ran itself, and what came of it."""

    TYPE = "check.ran"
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

    def describe(self) -> str:
        return f"{'base check ' if self.base else ''}`{self.command}` {how_it_ended(self.exit)}"

    def evolve(self, state: State, event: Event) -> None:
        check = Check(event.id, self.command, self.exit)
        session = state.session(event.session)
        if self.base:
            state.base_check = check
            # A time-out says nothing new, so it does not lift a red result.
            if session and not (
                self.exit is None and session.base_check and session.base_check.red
            ):
                session.base_check = check
            return
        is_hollow = check.green and self.cannot_fail
        if feature := state.feature(self.feature):
            if not (is_hollow and feature.check and feature.check.red):
                feature.check = check
            if check.green and not is_hollow and self.worktree == state.custody.worktree:
                state.custody.marked(feature.id)  # The new owner has now seen it work.
        if session:
            session.check = check
            if feature and not feature.passes and not session.ritual:
                session.feature = feature.key  # With no `start`, its checks say what it works on.
            if check.red:
                session.red_checks[self.feature or ""] = check
            elif not is_hollow:
                session.red_checks.pop(self.feature or "", None)


class FeaturePassed(Fact, frozen=True):
    """A feature works, and this is how we know."""

    TYPE = "feature.passed"
    feature: str
    grade: Grade
    observed: str
    supersedes: list[str] = []  # The marks that its author could see.
    wording: str | None = None  # The latest rewording that its author could see.
    check: str | None = None  # The feature's latest check; under `attested` it may be red.
    head: str | None = None
    files: dict[str, tuple[str | None, str | None]] = {}  # Blob ids before and after the session.

    def describe(self) -> str:
        return f"{self.grade}: {self.observed}"

    def evolve(self, state: State, event: Event) -> None:
        if not (feature := state.feature(self.feature)):
            return
        _mark(
            state, feature, Mark(event.id, event.clock, self.grade, self.wording), self.supersedes
        )
        feature.strikes, feature.why_failed = 0, ""
        if self.files:
            others = [key for key in state.recent_passes if key != feature.key]
            state.recent_passes = [*others, feature.key][-PASSES_KEPT:]
        if session := state.session(event.session):
            check = feature.check if feature.check and feature.check.event == self.check else None
            session.evidence.append(Evidence(feature.key, self.grade, self.observed, check))
            session.red_checks.pop(feature.key, None)


class FeatureFailed(Fact, frozen=True):
    """A feature does not work."""

    TYPE = "feature.failed"
    feature: str
    why: str
    supersedes: list[str] = []

    def describe(self) -> str:
        return self.why

    def evolve(self, state: State, event: Event) -> None:
        if not (feature := state.feature(self.feature)):
            return
        _mark(state, feature, Mark(event.id, event.clock, None), self.supersedes)
        feature.why_failed = self.why[:300]
        if session := state.session(event.session):
            session.evidence.append(Evidence(feature.key, None, self.why, None))


def _mark(state: State, feature: Feature, mark: Mark, supersedes: list[str]) -> None:
    feature.marks = [other for other in feature.marks if other.event not in supersedes] + [mark]
    feature.reviewed_by = None
    state.custody.marked(feature.id)
