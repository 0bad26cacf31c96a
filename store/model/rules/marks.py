"""When a feature may be marked, and with which grade."""

import re
from hashlib import sha256

from msgspec import structs

from passdown.store.model.config import Config
from passdown.store.model.counts import Tests
from passdown.store.model.decide import Context, Facts, Intent
from passdown.store.model.errors import Refused
from passdown.store.model.facts import Attachment, CheckRan, FeatureFailed, FeaturePassed
from passdown.store.model.masking import MASK, mask
from passdown.store.model.rules import doubts, picking
from passdown.store.model.rules.shell import flaw, is_same_command
from passdown.store.model.state import Doubt, Feature, Grade, State
from passdown.store.model.text import accept, one_line, some

MOST_DOUBTS_OF_A_KIND = 5


class RecordCheck(Intent, frozen=True, kw_only=True):
    """What passdown saw when it ran a command. The fields are those of `CheckRan`."""

    command: str
    exit: int | None
    fingerprint: str
    milliseconds: int = 0
    output_tail: str = ""
    output_sha256: str = ""
    folder: str = "."
    feature: str | None = None
    step: int | None = None
    base: bool = False
    head: str | None = None
    changed_meanwhile: list[str] = []
    modes: str | None = None
    elsewhere: str | None = None
    tests: Tests | None = None
    report: str | None = None
    holds_as_before: bool | None = None
    attachments: list[Attachment] = []

    def decide(self, state: State, context: Context) -> Facts:
        feature = state.feature(self.feature)
        verify = context.config.verify_of(feature.verify) if feature else None
        is_verify = verify is not None and is_same_command(self.command, verify)
        line = verify if verify and is_verify else self.command
        # A command that is told the feature's id may run other tests for each feature.
        is_own = feature and ((is_verify and not feature.verify) or "PASSDOWN_FEATURE" in line)
        words = [self.folder, *re.findall(r"[^\s'\"]+", mask(line)), self.feature if is_own else ""]
        suite = sha256(repr(words).encode()).hexdigest()[:12]
        ran = CheckRan(
            **structs.asdict(structs.replace(self, elsewhere=None) if is_verify else self),
            worktree=context.worktree,
            masked=MASK in context.mask(self.command),
            is_verify=is_verify,
            cannot_fail=flaw(self.command) is not None,
            suite=suite,
            tests_before=state.tests_run.get(suite, 0),
        )
        return [ran]


class Pass(Intent, frozen=True):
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
            )
        verify = context.config.verify_of(feature.verify)
        if self.manual and verify:
            raise _needs_verify(feature, verify)
        grade = "attested" if self.manual else _grade(feature, verify, self)
        proof = None if self.manual else self.check
        same_code = list(filter(self.is_on_this_code, self.recent))
        found = [
            *self.signs,
            *doubts.of_checks(feature, proof, self.recent, same_code),
            *doubts.of_settings(state, context),
        ]
        if found and context.actor.agent and (context.config.strict or "strict" in state.loosened):
            reasons = "; ".join(f"{doubt.kind}: {doubt.message}" for doubt in found[:3])
            hint = "Mend that and check again, or ask a person to pass it."
            raise Refused(
                f"`strict` allows no pass with a doubt, and {feature.id} has {reasons}.", hint
            )
        passed = FeaturePassed(
            feature.key,
            "checked" if found and grade == "verified" else grade,
            observed,
            _seen(feature),
            feature.wording,
            feature.check.event if feature.check else None,
            self.head,
            self.files,
            doubts=_few_of_each_kind(found),
            tests_run={proof.suite: proof.tests.passed if proof.tests else 0} if proof else {},
            attachments=self.attachments,
        )
        return [passed]


class ClaimPass(Intent, frozen=True):
    """A pass with no evidence, from a file or a script. It never replaces a better one."""

    feature: str
    observed: str

    def decide(self, state: State, context: Context) -> Facts:
        if picking.in_plan(state, self.feature).passes:
            return []
        feature = _passable(state, self.feature, context)
        return [
            FeaturePassed(feature.key, "claimed", self.observed, _seen(feature), feature.wording)
        ]


class Fail(Intent, frozen=True):
    feature: str
    why: str

    def decide(self, state: State, context: Context) -> Facts:
        why = accept(self.why, "--why")
        return [set_back(picking.in_plan(state, self.feature), why, context.config)]


def set_back(feature: Feature, why: str, config: Config) -> FeatureFailed:
    """A fail that supersedes every visible mark. Nothing else undoes a pass."""
    if feature.passes and not config.allow_set_back:
        raise Refused(
            f"{feature.id} passes, and `allow_set_back` in the config forbids setting it back.",
            "Record what broke with `passdown note --blocker`.",
        )
    return FeatureFailed(feature.key, why, _seen(feature))


def objection(check: CheckRan) -> str | None:
    """Why a run that exited 0 is no evidence, if it is none."""
    # The stored command may have been masked, or judged by an earlier release.
    if why := flaw(check.command) if check.cannot_fail or not check.suite else None:
        return why
    if check.elsewhere:
        return f"ran in another checkout, {check.elsewhere}"
    if check.tests and check.tests.objection:
        return f"exited 0, but {check.tests.objection}"
    return "cannot fail" if check.cannot_fail else None


def _few_of_each_kind(found: list[Doubt]) -> list[Doubt]:
    kinds = dict.fromkeys(doubt.kind for doubt in found)
    groups = ([doubt for doubt in found if doubt.kind == kind] for kind in kinds)
    return [doubt for group in groups for doubt in group[:MOST_DOUBTS_OF_A_KIND]]


def _passable(state: State, name: str, context: Context) -> Feature:
    feature = picking.in_plan(state, name)
    if context.actor.agent:
        picking.require_unstuck(feature)
    return feature


def _grade(feature: Feature, verify: str | None, claim: Pass) -> Grade:
    """The grade that the feature's latest check earns on the code as it stands."""
    check, touched = claim.check, claim.touched
    run = f"passdown check -f {feature.id}" + ("" if verify else " -- COMMAND")
    if check is None:
        by_hand = "" if verify else ", or pass with --manual if you followed the steps"
        raise Refused(f"{feature.id} has no check yet.", f"Run `{run}`{by_hand}.")
    command = f"`{one_line(check.command, 80)}`"
    if check.exit != 0:
        outcome = "timed out" if check.exit is None else f"failed (exit {check.exit})"
        cause = f"The latest check of {feature.id}, {command}, {outcome}."
        raise Refused(cause, f"Mend the code, then run `{run}`.")
    if why := objection(check):
        cause = f"{command} {why}, so it proves nothing about {feature.id}."
        raise Refused(cause, f"Run `{run}` with tests that run here, and decide its exit status.")
    if feature.check_expired:
        cause = f"The latest check of {feature.id} has expired: it was set back or reworded since."
        raise Refused(cause, f"Run `{run}` again.")
    if not claim.is_on_this_code(check):
        which = f": {some(touched, 3)}" if touched else ""
        cause = f"The code has changed since the latest check of {feature.id}{which}."
        raise Refused(cause, f"Run `{run}` again. If that is no code, have git ignore it.")
    if check.changed_meanwhile:
        raise Refused(
            f"{some(check.changed_meanwhile)} changed while the check of {feature.id} ran.",
            f"Run `{run}` again, or list files that checks rewrite under `not_code` in the config.",
        )
    if verify is None:
        return "checked"
    same = check.is_verify if check.masked else is_same_command(check.command, verify)
    if check.folder != "." or not same:
        raise _needs_verify(feature, verify)
    return "verified"


def _seen(feature: Feature) -> list[str]:
    return [mark.event for mark in feature.marks]


def _needs_verify(feature: Feature, verify: str) -> Refused:
    return Refused(
        f"The plan says that `{one_line(verify, 80)}` proves {feature.id}.",
        f"Run `passdown check -f {feature.id}`, then pass it without --manual.",
    )
