"""Marks: a feature passes or fails. When it may be marked, and with which grade."""

from msgspec import structs

from passdown.model import picking
from passdown.model.checks import Attachment, CheckRan, objection
from passdown.model.config import Config
from passdown.model.decide import Command, Context, Facts
from passdown.model.doubts import (
    is_mistyped,
    of_checks,
    of_held_out,
    of_idleness,
    of_runs,
    of_settings,
)
from passdown.model.errors import Refused
from passdown.model.event import Event, Fact
from passdown.model.proofs import Proof
from passdown.model.shell.checks import is_same_command
from passdown.model.state import (
    Check,
    Doubt,
    Evidence,
    Feature,
    Grade,
    Mark,
    Reading,
    State,
    WorkStart,
)
from passdown.model.text import Digest, FilePath, accept, one_line, some

PASSES_KEPT = 5
READINGS_KEPT = 8

MOST_DOUBTS_OF_A_KIND = 5


class FeaturePassed(Fact, frozen=True):
    """A feature works, and this is how we know."""

    TYPE = "feature.passed"
    MILESTONE = True
    PUBLISHED_AT_ONCE = True
    CHANGES_FEATURE = True
    feature: str
    grade: Grade
    observed: str
    supersedes: list[str] = []  # The marks that its author could see.
    wording: str | None = None  # The latest rewording that its author could see.
    check: str | None = None  # The feature's latest check; under `attested` it may be red.
    head: str | None = None
    # Blob ids before and after the session.
    files: dict[FilePath, tuple[Digest | None, Digest | None]] = {}
    doubts: list[Doubt] = []
    tests_run: dict[str, int] = {}  # By its check's suite. Later passes are measured against it.
    attachments: list[Attachment] = []
    proof: Proof | None = None  # That of its check.
    run: Check | None = None  # Of a tick: its check, which was made for no feature in particular.
    commit: str | None = None  # Of a tick: the commit that made it.

    def describe(self) -> str:
        doubts = "".join(f" (doubt: {doubt.kind})" for doubt in self.doubts)
        return f"{self.grade}{doubts}: {self.observed}"

    def evolve(self, state: State, event: Event) -> None:
        if not (feature := state.feature(self.feature)):
            return
        wording = feature.wording if self.wording in feature.same_wordings else self.wording
        if self.commit and _is_repeat(state, feature, event, f"tick {self.commit} {wording}", self):
            return
        mark = Mark(event.id, event.clock, self.grade, wording, self.doubts, self.proof)
        _mark(state, feature, mark, self.supersedes)
        if self.run:
            feature.check, feature.check_expired = self.run, False
        feature.strikes = 0
        feature.why_failed = ""
        if self.proof and self.proof.holds:
            feature.spent = self.proof.tests
        for suite, count in self.tests_run.items():
            if suite in state.tests_run:
                state.tests_run[suite] = count
        session = state.session(event.session)
        if self.grade != "claimed" and not self.doubts:
            feature.work_start = None
            feature.held_out_failed_on = ""
        elif feature.work_start is None and session:
            feature.work_start = WorkStart(session.clock, session.head)
        if self.files:
            others = [key for key in state.recent_passes if key != feature.key]
            state.recent_passes = [*others, feature.key][-PASSES_KEPT:]
        if session:
            check = feature.check if feature.check and feature.check.event == self.check else None
            if self.run:  # It grades the session's own tick, if there was one.
                tick = feature.key, "claimed"
                session.evidence = [e for e in session.evidence if (e.feature, e.grade) != tick]
            session.evidence.append(
                Evidence(feature.key, self.grade, self.observed, check, self.doubts)
            )
            session.red_checks.pop(feature.key, None)


class FeatureFailed(Fact, frozen=True):
    """A feature does not work."""

    TYPE = "feature.failed"
    MILESTONE = True
    PUBLISHED_AT_ONCE = True
    CHANGES_FEATURE = True
    feature: str
    why: str
    supersedes: list[str] = []
    held_out_on: Digest = ""  # The fingerprint of the code, if a held-out check failed on it.
    commit: str | None = None  # Of an untick: the commit that made it.
    refused_by: str = ""  # If the queue sent its pass back: the trunk's commit at the time.
    is_strike: bool = False  # That refusal counts towards being stuck.

    def describe(self) -> str:
        return self.why

    def evolve(self, state: State, event: Event) -> None:
        if not (feature := state.feature(self.feature)):
            return
        if self.commit and _is_repeat(state, feature, event, f"untick {self.commit}", self):
            return
        feature.was_set_back |= feature.passes
        if feature.doubts and all(doubt.kind == "no-work" for doubt in feature.doubts):
            feature.work_start = None  # There is no work to go on from.
        _mark(state, feature, Mark(event.id, event.clock, None), self.supersedes)
        feature.why_failed = self.why[:300]
        feature.refusals += self.is_strike
        feature.held_out_failed_on = self.held_out_on or feature.held_out_failed_on
        feature.check_expired = True
        if session := state.session(event.session):
            session.evidence.append(Evidence(feature.key, None, self.why, None))


class Pass(Command, frozen=True):
    """A pass on the feature's latest check or, with `manual`, on the caller's word."""

    feature: str
    observed: str
    manual: bool = False
    check: CheckRan | None = None
    # The code as it stands.
    fingerprint: str = ""
    modes: str | None = None
    touched: list[str] = []  # Files that seem to have changed since the check.
    head: str | None = None
    files: dict[str, tuple[str | None, str | None]] = {}
    # What has happened since work on the feature began.
    recent: list[CheckRan] = []
    is_idle: bool = False  # The code has not changed.
    signs: list[Doubt] = []  # What the changes to the code and its tests give away.
    attachments: list[Attachment] = []

    def is_on_this_code(self, check: CheckRan) -> bool:
        return check.fingerprint == self.fingerprint and check.modes in (None, self.modes)

    def decide(self, state: State, context: Context) -> Facts:
        observed = accept(self.observed, "--observed")
        feature = _passable(state, self.feature, context)
        session = state.session(context.session)
        base = (session and session.base_check) or state.base_check
        if context.config.base_check and base and base.red:
            raise Refused(
                f"The base check is failing ({base.outcome}), and repairing it comes first.",
                "Mend it, then run `passdown check --base`.",
                code="base-check-failing",
            )
        verify = context.config.verify_of(feature.verify)
        if self.manual and verify:
            raise _needs_verify(feature, verify, " without --manual")
        basis = None if self.manual else _basis(feature, verify, self)
        same_code = list(filter(self.is_on_this_code, self.recent))
        proof = _proof(state, feature, basis, same_code) if basis else None
        is_proved = proof is not None and proof.holds
        is_idle = self.is_idle and basis and context.actor.agent and not is_proved
        found = [
            *self.signs,
            *of_checks(feature, basis, self.recent, same_code),
            *of_held_out(feature, self.fingerprint),
            *of_settings(state, context),
            *(of_idleness(state, feature) if is_idle else ()),
        ]
        if found and context.actor.agent and (context.config.strict or "strict" in state.loosened):
            reasons = "; ".join(f"{doubt.kind}: {doubt.message}" for doubt in found[:3])
            hint = "Mend that and check again, or ask a person to pass it."
            raise Refused(
                f"`strict` allows no pass with a doubt, and {feature.id} has {reasons}.",
                hint,
                code="strict",
            )
        is_plans = verify or (basis and basis.is_project_tests)
        grade: Grade = "verified" if is_plans and is_proved and not found else "checked"
        passed = FeaturePassed(
            feature.key,
            grade if basis else "attested",
            observed,
            _visible_marks(feature),
            feature.wording,
            feature.check.event if feature.check else None,
            self.head,
            self.files,
            doubts=_few_of_each_kind(found),
            tests_run={basis.suite: basis.tests.passed if basis.tests else 0} if basis else {},
            attachments=self.attachments,
            proof=proof,
        )
        return [passed]


class ClaimPass(Command, frozen=True):
    """A tick, from a file or a script. It never replaces a better pass.

    The latest of the `runs` grades it. With none, it is a bare claim.
    """

    feature: str
    observed: str
    runs: dict[str, CheckRan] = {}  # Those on the code as it stands, by event, oldest first.
    fingerprint: str = ""
    head: str | None = None
    signs: list[Doubt] = []
    commit: str | None = None

    def is_green(self, state: State, config: Config) -> bool:
        runs = self._telling(state, config)
        return bool(runs) and not [*runs.values()][-1].is_red

    def decide(self, state: State, context: Context) -> Facts:
        feature = picking.in_plan(state, self.feature)
        runs = self._telling(state, context.config)
        if feature.passes and not (runs and _is_news(feature, [*runs.values()][-1])):
            return []
        _passable(state, self.feature, context)
        seen = _visible_marks(feature)
        claimed = FeaturePassed(
            feature.key, "claimed", self.observed, seen, feature.wording, commit=self.commit
        )
        if not runs:
            return [claimed]
        event, latest = [*runs.items()][-1]
        basis = None if latest.is_red else latest
        found = [*of_runs(feature, basis, [*runs.values()])]
        if basis:
            found += [*self.signs, *of_held_out(feature, self.fingerprint)]
            found += of_settings(state, context)
        is_barred = found and (context.config.strict or "strict" in state.loosened)
        is_counted = basis and basis.tests and not basis.partial
        graded = structs.replace(
            claimed,
            grade="checked" if basis and not is_barred else "claimed",
            check=event,
            run=Check(event, latest.command, latest.exit),
            head=self.head,
            doubts=_few_of_each_kind(found),
            tests_run={latest.suite: latest.tests.passed} if is_counted and latest.tests else {},
        )
        return [] if feature.passes and feature.check == graded.run and found else [graded]

    def _telling(self, state: State, config: Config) -> dict[str, CheckRan]:
        """The runs that bear on the feature. Where its `verify` ran, only that does."""
        if not self.runs:
            return {}
        feature = picking.in_plan(state, self.feature)
        runs = {
            event: run
            for event, run in self.runs.items()
            if run.feature in (None, feature.key) and not (run.base or run.changed_meanwhile)
            if (not is_mistyped(run) if run.is_red else run.exit == 0 and not objection(run))
        }

        def of_any(features: list[Feature]) -> dict[str, CheckRan]:
            lines = {config.verify_of(each.verify) or "" for each in features} - {""}
            return {
                event: run
                for event, run in runs.items()
                if any(is_same_command(run.command, line) for line in lines)
            }

        others = of_any(list(state.plan))
        return of_any([feature]) or {
            event: run for event, run in runs.items() if run.is_project_tests or event not in others
        }


class Fail(Command, frozen=True):
    feature: str
    why: str
    held_out_on: str = ""
    commit: str | None = None

    def decide(self, state: State, context: Context) -> Facts:
        why = accept(self.why, "--why")
        failed = set_back(picking.in_plan(state, self.feature), why, context.config)
        return [structs.replace(failed, held_out_on=self.held_out_on, commit=self.commit)]


def set_back(feature: Feature, why: str, config: Config) -> FeatureFailed:
    """A fail that supersedes every visible mark. Nothing else undoes a pass."""
    if feature.passes and not config.allow_set_back:
        raise Refused(
            f"{feature.id} passes, and `allow_set_back` in the config forbids setting it back.",
            "Record what broke with `passdown note --blocker`.",
            code="set-back-forbidden",
        )
    return FeatureFailed(feature.key, why, _visible_marks(feature))


def spent_tests(state: State, feature: Feature) -> frozenset[str]:
    """Those that prove other features."""
    others = (other for other in state.plan if other.key != feature.key)
    return frozenset(name for other in others for name in other.spent)


def has_own_verify(state: State, feature: Feature, config: Config) -> bool:
    """Whether the plan gives it a check that it shares with no other feature."""
    verify = config.verify_of(feature.verify)
    if verify and "PASSDOWN_FEATURE" in verify:
        return True
    others = {other.verify for other in state.plan if other.key != feature.key}
    lines = filter(None, map(config.verify_of, others))
    return bool(feature.verify) and not any(is_same_command(line, verify or "") for line in lines)


def _proof(
    state: State, feature: Feature, check: CheckRan, same_code: list[CheckRan]
) -> Proof | None:
    """The check's proof, less what other features have passed on since it was made."""
    proof = check.proof.without(spent_tests(state, feature)) if check.proof else None
    if proof and proof.holds and not proof.names_all_tests:
        twins = (
            state.feature(run.feature)
            for run in same_code
            if run.proof and run.proof.holds and is_same_command(run.command, check.command)
            if "PASSDOWN_FEATURE" not in run.command
        )
        if any(t and t is not feature and t.proof and t.proof.holds for t in twins):
            proof = proof.as_spent()
    if feature.grade == "verified" and feature.proof and not (proof and proof.holds):
        return feature.proof  # Its work is long done, and the same check is still green.
    return proof


def _is_news(feature: Feature, run: CheckRan) -> bool:
    """Whether a run changes an earlier tick. Fewer tests than were red do not clear it."""
    if feature.grade != "claimed":
        return False
    if not (feature.doubts and feature.check and feature.check.red):
        return True

    def operands(line: str) -> set[str]:
        return {word for word in line.split() if not word.startswith("-")}

    is_as_wide = run.is_project_tests or operands(run.command) <= operands(feature.check.command)
    return not run.is_red and (is_as_wide or is_same_command(run.command, feature.verify or ""))


def counted_ids(state: State, marks: list[str]) -> list[str]:
    """The ids of marks, with each repeat replaced by the reading that counts."""
    return sorted({state.repeats.get(mark, mark) for mark in marks})


def _is_repeat(
    state: State, feature: Feature, event: Event, edit: str, fact: FeaturePassed | FeatureFailed
) -> bool:
    """Notes a reading of a committed edit, and says whether another clone's counts in its place.

    The first one counts, unless only a later one knows the session that made the edit.
    """
    seen = counted_ids(state, fact.supersedes)
    first = feature.readings.get(edit)
    if first and first.event not in seen:
        stands = first.event in _visible_marks(feature)
        if stands and event.session and not first.has_session:
            outdone = [id for id, counted in state.repeats.items() if counted == first.event]
            state.repeats |= dict.fromkeys([*outdone, first.event], event.id)
            feature.marks = [mark for mark in feature.marks if mark.event != first.event]
        elif stands or seen == counted_ids(state, first.supersedes):
            state.repeats[event.id] = first.event
            feature.marks = [mark for mark in feature.marks if mark.event not in seen]
            return True
    feature.readings[edit] = Reading(event.id, seen, event.session is not None)
    feature.readings = dict([*feature.readings.items()][-READINGS_KEPT:])
    return False


def _mark(state: State, feature: Feature, mark: Mark, supersedes: list[str]) -> None:
    if state.repeats:
        supersedes = counted_ids(state, supersedes)
    feature.marks = [other for other in feature.marks if other.event not in supersedes] + [mark]
    feature.reviewed_by = feature.waiting_review = None
    if mark.grade or (feature.review and feature.review.outcome != "rejected"):
        feature.review = None
    feature.doubts_settled = False
    feature.red_since_pass = None
    is_checked = mark.grade in ("verified", "checked")
    feature.passed_by = feature.check.command if feature.check and is_checked else ""
    state.custody.marked(feature.id)


def _few_of_each_kind(found: list[Doubt]) -> list[Doubt]:
    kinds = dict.fromkeys(doubt.kind for doubt in found)
    groups = ([doubt for doubt in found if doubt.kind == kind] for kind in kinds)
    return [doubt for group in groups for doubt in group[:MOST_DOUBTS_OF_A_KIND]]


def _passable(state: State, name: str, context: Context) -> Feature:
    feature = picking.in_plan(state, name)
    if context.actor.agent:
        picking.require_unstuck(feature)
    return feature


def _basis(feature: Feature, verify: str | None, claim: Pass) -> CheckRan:
    """The feature's latest check, if it is evidence for the code as it stands."""
    check = claim.check
    run = f"passdown check -f {feature.argument}" + ("" if verify else " -- COMMAND")
    if check is None:
        by_hand = "" if verify else ", or pass with --manual if you followed the steps"
        raise Refused(f"{feature.id} has no check yet.", f"Run `{run}`{by_hand}.", code="no-check")
    command = f"`{one_line(check.command, 80)}`"
    if check.exit != 0:
        outcome = "timed out" if check.exit is None else f"failed (exit {check.exit})"
        cause = f"The latest check of {feature.id}, {command}, {outcome}."
        raise Refused(cause, f"Mend the code, then run `{run}`.", code="check-failed")
    if why := objection(check):
        cause = f"{command} {why}, so it proves nothing about {feature.id}."
        raise Refused(
            cause,
            f"Run `{run}` with tests that run here, and decide its exit status.",
            code="proves-nothing",
        )
    if feature.check_expired:
        cause = f"The latest check of {feature.id} has expired: it was set back or reworded since."
        raise Refused(cause, f"Run `{run}` again.", code="check-expired")
    if not claim.is_on_this_code(check):
        which = f": {some(claim.touched, 3)}" if claim.touched else ""
        cause = f"The code has changed since the latest check of {feature.id}{which}."
        raise Refused(
            cause,
            f"Run `{run}` again. If that is no code, list it under `not_code` in the config.",
            code="code-changed",
        )
    if check.changed_meanwhile:
        raise Refused(
            f"{some(check.changed_meanwhile)} changed while the check of {feature.id} ran.",
            f"Run `{run}` again, or list files that checks rewrite under `not_code` in the config.",
            code="changed-during-check",
        )
    if verify is None:
        return check
    same = check.is_verify if check.masked else is_same_command(check.command, verify)
    if check.folder != "." or not same:
        raise _needs_verify(feature, verify)
    return check


def _visible_marks(feature: Feature) -> list[str]:
    return [mark.event for mark in feature.marks]


def _needs_verify(feature: Feature, verify: str, how: str = "") -> Refused:
    return Refused(
        f"The plan says that `{one_line(verify, 80)}` proves {feature.id}.",
        f"Run `passdown check -f {feature.argument}`, then pass it{how}.",
        code="wrong-command",
    )
