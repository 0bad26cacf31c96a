"""When a feature may be marked, and with which grade."""

from passdown.store.model.config import Config
from passdown.store.model.errors import Refused
from passdown.store.model.facts import CheckRan, FeatureFailed, FeaturePassed, Grade
from passdown.store.model.rules.shell import can_fail, is_same_command
from passdown.store.model.state import Check, Feature
from passdown.store.model.text import one_line, some


def grade_by_check(
    feature: Feature, check: CheckRan | None, fingerprint: str, touched: list[str]
) -> Grade:
    """The grade that the feature's latest check earns on the code with this fingerprint.

    `touched` has the files that seem to have changed since the check, for the refusal to name.
    """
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


def grade_by_hand(feature: Feature) -> Grade:
    if feature.verify is not None:
        raise _needs_verify(feature)
    return "attested"


def require_green_base(base_check: Check | None, config: Config) -> None:
    if config.base_check and base_check and base_check.red:
        raise Refused(
            f"The base check is failing ({base_check.outcome}), and repairing it comes first.",
            "Mend it, then run `passdown check --base`.",
        )


def passed(feature: Feature, grade: Grade, observed: str) -> FeaturePassed:
    """A pass that supersedes every mark in view."""
    check = feature.check.event if feature.check and grade != "claimed" else None
    return FeaturePassed(feature.key, grade, observed, _seen(feature), feature.wording, check)


def failed(feature: Feature, why: str) -> FeatureFailed:
    """A fail that supersedes every mark in view."""
    return FeatureFailed(feature.key, why, _seen(feature))


def require_set_back_allowed(feature: Feature, config: Config) -> None:
    if feature.passes and not config.allow_set_back:
        raise Refused(
            f"{feature.id} passes, and `allow_set_back` in the config forbids setting it back.",
            "Record what broke with `passdown note --blocker`.",
        )


def _seen(feature: Feature) -> list[str]:
    return [mark.event for mark in feature.marks]


def _needs_verify(feature: Feature) -> Refused:
    return Refused(
        f"The plan says that `{one_line(feature.verify or '', 80)}` proves {feature.id}.",
        f"Run `passdown check -f {feature.id}`, then pass it without --manual.",
    )
