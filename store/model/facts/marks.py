"""A check runs, and a feature passes or fails."""

from typing import Any

from msgspec import Struct

from passdown.store.model.config import describe_change
from passdown.store.model.counts import Tests
from passdown.store.model.event import Event, Fact
from passdown.store.model.state import (
    Check,
    Doubt,
    Evidence,
    Feature,
    Grade,
    Mark,
    Outset,
    State,
)
from passdown.store.model.text import how_it_ended

PASSES_KEPT = 5
SUITES_KEPT = 200


class Attachment(Struct, frozen=True):
    """A screenshot or a report, which is kept beside the journal's files."""

    name: str
    sha256: str
    bytes: int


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
    modes: str | None = None  # A hash of which files can be run. The fingerprint is of content.
    elsewhere: str | None = None  # The other checkout in which it ran.
    tests: Tests | None = None
    report: str | None = None  # The file that the counts were read from, if not the output.
    suite: str = ""  # The same for all runs of the same tests.
    tests_before: int = 0  # How many that suite ran before.
    holds_as_before: bool | None = None  # The result of the check as it was first defined, if run.
    attachments: list[Attachment] = []

    @property
    def is_red(self) -> bool:
        return self.exit not in (0, None) or bool(self.tests and self.tests.failed)

    def describe(self) -> str:
        return f"{'base check ' if self.base else ''}`{self.command}` {how_it_ended(self.exit)}"

    def evolve(self, state: State, event: Event) -> None:
        check = Check(event.id, self.command, self.exit)
        session = state.sessions.get(event.session or "")
        if self.tests:
            ran = max(self.tests.passed + self.tests.failed, state.tests_run.pop(self.suite, 0))
            state.tests_run[self.suite] = ran
            if len(state.tests_run) > SUITES_KEPT:
                del state.tests_run[next(iter(state.tests_run))]
        if self.base:
            state.base_check = check
            # A time-out says nothing new, so it does not lift a red result.
            if session and not (
                self.exit is None and session.base_check and session.base_check.red
            ):
                session.base_check = check
            return
        is_green = self.exit == 0
        is_hollow = is_green and (
            self.cannot_fail or self.elsewhere or (self.tests and self.tests.objection is not None)
        )
        if feature := state.feature(self.feature):
            if not (is_hollow and feature.check and feature.check.red):
                feature.check, feature.check_expired = check, False
            if session and feature.outset is None:
                feature.begin(session)
            if self.worktree == state.custody.worktree and is_green and not is_hollow:
                state.custody.marked(feature.id)  # The new owner has now seen it work.
        if session:
            session.check = check
            if feature and not (session.ritual or session.task or feature.passes):
                session.feature = feature.key  # With no `start`, its checks say what it works on.
            if self.exit:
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
    doubts: list[Doubt] = []
    tests_run: dict[str, int] = {}  # By its check's suite. Later passes are measured against it.
    attachments: list[Attachment] = []

    def describe(self) -> str:
        doubts = "".join(f" (doubt: {doubt.kind})" for doubt in self.doubts)
        return f"{self.grade}{doubts}: {self.observed}"

    def evolve(self, state: State, event: Event) -> None:
        if not (feature := state.feature(self.feature)):
            return
        _mark(
            state,
            feature,
            Mark(event.id, event.clock, self.grade, self.wording, self.doubts),
            self.supersedes,
        )
        feature.strikes, feature.why_failed = 0, ""
        state.tests_run |= {k: n for k, n in self.tests_run.items() if k in state.tests_run}
        if self.grade != "claimed" and not self.doubts:
            feature.outset = None
        elif feature.outset is None and (session := state.session(event.session)):
            feature.outset = Outset(session.clock, session.head)
        if self.files:
            others = [key for key in state.recent_passes if key != feature.key]
            state.recent_passes = [*others, feature.key][-PASSES_KEPT:]
        if session := state.session(event.session):
            check = feature.check if feature.check and feature.check.event == self.check else None
            session.evidence.append(
                Evidence(feature.key, self.grade, self.observed, check, self.doubts)
            )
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
        feature.why_failed, feature.check_expired = self.why[:300], True
        if session := state.session(event.session):
            session.evidence.append(Evidence(feature.key, None, self.why, None))


class ConfigLoosened(Fact, frozen=True):
    """Settings that guard the evidence were loosened during an agent's session, or put back."""

    TYPE = "config.loosened"
    changes: dict[str, tuple[Any, Any]] = {}  # By key: before and after.
    restored: dict[str, Any] = {}  # By key: the value now.

    def describe(self) -> str:
        put_back = (f"`{key}` was put back" for key in self.restored)
        return "; ".join(filter(None, [self.describe_changes(), *put_back]))

    def describe_changes(self) -> str:
        return "; ".join(describe_change(key, *values) for key, values in self.changes.items())

    def evolve(self, state: State, event: Event) -> None:
        state.loosened = {k: v for k, v in state.loosened.items() if k not in self.restored}
        state.loosened |= self.changes
        if session := state.session(event.session):
            session.loosened |= self.changes
            if session.settings is not None:  # So that nothing is noticed twice.
                now = {key: new for key, (_, new) in self.changes.items()}
                session.settings = session.settings | now | self.restored


def _mark(state: State, feature: Feature, mark: Mark, supersedes: list[str]) -> None:
    feature.marks = [other for other in feature.marks if other.event not in supersedes] + [mark]
    feature.reviewed_by, feature.doubts_settled = None, False
    state.custody.marked(feature.id)
