"""When a feature may be marked, and with which grade."""

from itertools import islice

from msgspec import structs

from passdown.store.model.config import Config
from passdown.store.model.decide import Context, Facts, Intent
from passdown.store.model.errors import Refused
from passdown.store.model.facts import CheckRan, FeatureFailed, FeaturePassed
from passdown.store.model.masking import MASK, mask
from passdown.store.model.rules import picking
from passdown.store.model.rules.shell import can_fail, is_same_command
from passdown.store.model.state import Feature, Grade, State
from passdown.store.model.text import accept, one_line, some

MOST_FILES = 200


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

    def decide(self, state: State, context: Context) -> Facts:
        verify = feature.verify if (feature := state.feature(self.feature)) else None
        ran = CheckRan(
            **structs.asdict(self),
            worktree=context.worktree,
            masked=MASK in mask(self.command),
            is_verify=verify is not None and is_same_command(self.command, verify),
            cannot_fail=not can_fail(self.command),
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
    touched: list[str] = []  # Files that seem to have changed since the check.
    head: str | None = None
    files: dict[str, tuple[str | None, str | None]] = {}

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
        if self.manual and feature.verify is not None:
            raise _needs_verify(feature)
        grade = "attested" if self.manual else _grade(feature, self)
        check = feature.check.event if feature.check else None
        files = dict(islice(self.files.items(), MOST_FILES))
        seen, wording = _seen(feature), feature.wording
        return [FeaturePassed(feature.key, grade, observed, seen, wording, check, self.head, files)]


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


def _passable(state: State, name: str, context: Context) -> Feature:
    feature = picking.in_plan(state, name)
    if context.actor.agent:
        picking.require_unstuck(feature)
    return feature


def _grade(feature: Feature, claim: Pass) -> Grade:
    """The grade that the feature's latest check earns on the code as it stands."""
    check, fingerprint, touched = claim.check, claim.fingerprint, claim.touched
    run = f"passdown check -f {feature.id}" + ("" if feature.verify else " -- COMMAND")
    if check is None:
        by_hand = "" if feature.verify else ", or pass with --manual if you followed the steps"
        raise Refused(f"{feature.id} has no check yet.", f"Run `{run}`{by_hand}.")
    command = f"`{one_line(check.command, 80)}`"
    if check.exit != 0:
        outcome = "timed out" if check.exit is None else f"failed (exit {check.exit})"
        cause = f"The latest check of {feature.id}, {command}, {outcome}."
        raise Refused(cause, f"Mend the code, then run `{run}`.")
    if not can_fail(check.command):
        cause = f"{command} cannot fail, so it proves nothing about {feature.id}."
        raise Refused(cause, f"Run `{run}` with a command whose own exit status decides.")
    if check.fingerprint != fingerprint:
        which = f": {some(touched, 3)}" if touched else ""
        cause = f"The code has changed since the latest check of {feature.id}{which}."
        raise Refused(cause, f"Run `{run}` again. If that is no code, have git ignore it.")
    if check.changed_meanwhile:
        raise Refused(
            f"{some(check.changed_meanwhile)} changed while the check of {feature.id} ran.",
            f"Run `{run}` again, or list files that checks rewrite under `not_code` in the config.",
        )
    if feature.verify is None:
        return "checked"
    same = check.is_verify if check.masked else is_same_command(check.command, feature.verify)
    if check.folder != "." or not same:
        raise _needs_verify(feature)
    return "verified"


def _seen(feature: Feature) -> list[str]:
    return [mark.event for mark in feature.marks]


def _needs_verify(feature: Feature) -> Refused:
    return Refused(
        f"The plan says that `{one_line(feature.verify or '', 80)}` proves {feature.id}.",
        f"Run `passdown check -f {feature.id}`, then pass it without --manual.",
    )
