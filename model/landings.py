"""What becomes of a pass in the queue: it lands, it is sent back, or it waits."""

from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct

from passdown.model.checks import suite_of
from passdown.model.decide import Command, Context, Facts
from passdown.model.event import Event, Fact
from passdown.model.loosening import ConfigLoosened
from passdown.model.marks import FeatureFailed
from passdown.model.notes import BlockerRaised, Resolved
from passdown.model.state import State
from passdown.model.text import one_line, some

_MOST_NAMED = 20


class GateCheck(Struct, frozen=True, omit_defaults=True):
    """How a command that let a change through ended on the merged tree."""

    command: str
    outcome: Literal["green", "flaky", "already red", "left out"]
    folder: str = "."
    detail: str = ""

    def describe(self) -> str:
        detail = f" ({self.detail})" if self.detail else ""
        return f"`{one_line(self.command, 80)}` is {self.outcome}{detail}"


class FeatureLanded(Fact, frozen=True):
    """A pass was merged into the trunk, and the merged tree was checked.

    It is recorded just before the trunk moves, so it is true only once the trunk holds `commit`.
    """

    TYPE = "feature.landed"
    PUBLISHED_AT_ONCE = True
    feature: str
    mark: str  # The event of that pass.
    trunk: str
    commit: str  # The tip of the feature's branch.
    onto: str  # The commit of the trunk that it was merged with.
    green: int = 0  # How many commands were.
    others: list[GateCheck] = []
    fingerprint: str = ""  # Of the merged code, if the feature's own check was green on it.
    checked_all: bool = False  # So were the checks of all that had landed before.

    def describe(self) -> str:
        checks = [f"{self.green} green", *(check.describe() for check in self.others)]
        return f"on {self.trunk}; checks: {some(checks, 3)}"

    def evolve(self, state: State, event: Event) -> None:
        if feature := state.feature(self.feature):
            feature.refusals = 0


class LandingHeld(Fact, frozen=True):
    """A pass cannot land, for a reason that is not its work's fault."""

    TYPE = "landing.held"
    MILESTONE = True
    PUBLISHED_AT_ONCE = True
    feature: str
    mark: str
    why: str

    def describe(self) -> str:
        return self.why


LANDING_FACTS = (FeatureLanded, LandingHeld)


class Land(Command, frozen=True):
    """A check that is red on the trunk too has one blocker, until it is green again."""

    features: list[str]
    trunk: str
    commit: str
    onto: str
    checks: list[GateCheck]
    loosened: dict[str, tuple[Any, Any]] = {}  # The settings that no session has owned up to.
    fingerprint: str = ""
    confirmed: list[str] = []  # The ids of the features whose checks were green.
    checked_all: bool = False

    def decide(self, state: State, context: Context) -> Facts:
        others = [check for check in self.checks if check.outcome != "green"]
        rest = (self.trunk, self.commit, self.onto, len(self.checks) - len(others))
        facts: list[Fact] = [
            FeatureLanded(
                feature.key,
                feature.best_pass.event,
                *rest,
                others[:_MOST_NAMED],
                self.fingerprint if feature.id in self.confirmed else "",
                self.checked_all,
            )
            for feature in map(state.feature, self.features)
            if feature and feature.best_pass
        ]
        if self.loosened:
            trusted = self.loosened | state.loosened
            changes = {key: (trusted[key][0], new) for key, (_, new) in self.loosened.items()}
            facts.append(ConfigLoosened(changes))
        blockers = {blocker.suite: id for id, blocker in state.blockers.items()}
        suites: dict[str, list[GateCheck]] = {}  # A command may have run once for each feature.
        for check in self.checks:
            suites.setdefault(suite_of(check.folder, context.mask(check.command)), []).append(check)
        for suite, runs in suites.items():
            trouble = next((run for run in runs if run.outcome not in ("green", "flaky")), None)
            if trouble and suite not in blockers:
                text = f"On {self.trunk}, {trouble.describe()}. Changes land all the same."
                facts.append(BlockerRaised(text, suite=suite))
            elif not trouble and suite in blockers:
                facts.append(Resolved(blockers[suite]))
        return facts


class SendBack(Command, frozen=True):
    """Opens features again on their branch, whatever `allow_set_back` says: none had landed."""

    features: list[str]
    why: str
    onto: str
    is_strike: bool

    def decide(self, state: State, context: Context) -> Facts:
        return [
            FeatureFailed(
                feature.key,
                self.why,
                [mark.event for mark in feature.marks],
                refused_by=self.onto,
                is_strike=self.is_strike,
            )
            for feature in map(state.feature, self.features)
            if feature and feature.passes
        ]


class HoldLanding(Command, frozen=True):
    feature: str
    why: str

    def decide(self, state: State, context: Context) -> Facts:
        feature = state.feature(self.feature)
        if not (feature and feature.best_pass):
            return []
        return [LandingHeld(feature.key, feature.best_pass.event, self.why)]


def latest_by_pass(events: Iterable[Event]) -> dict[str, Event]:
    """The queue's last word on each pass, by that pass's event. The events come in replay order."""
    return {event.data.mark: event for event in events if isinstance(event.data, LANDING_FACTS)}
