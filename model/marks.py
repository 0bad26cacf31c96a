"""How many tests a check ran."""

import re
from collections.abc import Callable, Iterator
from hashlib import sha256
from typing import Any

from msgspec import Struct, structs

from passdown.model import picking
from passdown.model.config import Config, describe_change
from passdown.model.decide import Context, Facts, Intent
from passdown.model.errors import Refused
from passdown.model.event import Event, Fact
from passdown.model.masking import MASK, mask
from passdown.model.shell.checks import flaw, is_same_command
from passdown.model.state import Check, Doubt, Evidence, Feature, Grade, Mark, Outset, State
from passdown.model.text import accept, counted, how_it_ended, one_line, some


class Tests(Struct, frozen=True):
    """What a test runner reported. An error counts as failed, an expected failure as skipped."""

    passed: int
    failed: int
    skipped: int

    def __add__(self, other: "Tests") -> "Tests":
        return Tests(
            self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped
        )

    @property
    def objection(self) -> str | None:
        """Why a run with these results is no evidence, whatever its exit status."""
        if self.failed:
            return f"{counted(self.failed, 'test')} failed"
        return None if self.passed else "no test passed"


# A check runs, and a feature passes or fails.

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


# The settings that guard the evidence, and what counts as loosening each.

_Test = Callable[[Any, Any], bool]


def _differs(old: Any, new: Any) -> bool:
    return bool(old != new)


def _gains(old: list[str], new: list[str]) -> bool:
    return not set(new) <= set(old)


_IS_LOOSENED: dict[str, _Test] = {
    "strict": lambda old, new: old and not new,
    "plan_changes": lambda old, new: old != new and (new == "anyone" or old == "human"),
    "hand_edits": lambda old, new: (old, new) == ("restore", "adopt"),
    "base_check": lambda old, new: bool(old) and old != new,
    "base_check_timeout": lambda old, new: new < old,  # A time-out blocks nothing.
    **dict.fromkeys(("not_code", "passing_words"), _gains),
    # Switched off, `allow_set_back` keeps a broken feature passing. A view's path is no code.
    **dict.fromkeys(("allow_set_back", "default_verify", "check_wrapper", "rerun_setup"), _differs),
    **dict.fromkeys(("status_key", "features", "progress", "handoff"), _differs),
}
_DEFAULTS = {key: getattr(Config(), key) for key in _IS_LOOSENED}


class NoticeSettings(Intent, frozen=True):
    """Compares the config with what the context's session, if it is an agent's, found."""

    def decide(self, state: State, context: Context) -> Facts:
        session = state.session(context.session)
        if session is None or session.settings is None:
            return []
        now, found = _DEFAULTS | guarded(context.config), _DEFAULTS | session.settings
        trusted = found | {key: old for key, (old, _) in state.loosened.items()}
        changes = {
            key: (trusted[key], new)
            for key, new in now.items()
            if new != found[key] and _IS_LOOSENED[key](trusted[key], new)
        }
        restored = {key: now[key] for key in state.loosened.keys() - still_loose(state, now).keys()}
        if not state.features:  # Whoever writes the first plan says where it is.
            changes.pop("features", None)
        return [ConfigLoosened(changes, restored)] if changes or restored else []


def guarded(config: Config) -> dict[str, Any]:
    """The guarded settings that are not at their default, as the journal would store them."""
    values = {key: getattr(config, key) for key in _DEFAULTS}
    return {k: mask(v) if type(v) is str else v for k, v in values.items() if v != _DEFAULTS[k]}


def still_loose(state: State, settings: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    """What agents have loosened, and nobody has put back or approved."""
    now = _DEFAULTS | settings
    return {
        key: (old, now[key])
        for key, (old, _) in state.loosened.items()
        if key in now and _IS_LOOSENED[key](old, now[key])
    }


# The doubts that the checks since work on a feature began raise about its pass.

# How shells, runners and build tools say that they were asked for something that is not there.
_NO_SUCH_THING = (
    r"(?i)not found|no such|can(no|')t (open|find)|no module named|missing script|no rule to make"
    r"|unknown (command|option|flag)|unrecogni[sz]ed|(invalid|bad|illegal) (option|choice)"
    r"|does not exist|could not find|unexpected argument|is not in std"
)


def of_checks(
    feature: Feature, proof: CheckRan | None, recent: list[CheckRan], same_code: list[CheckRan]
) -> Iterator[Doubt]:
    """`proof` is what the pass rests on. `same_code` has those of the `recent` that ran on it."""
    decided = [check for check in same_code if check.exit is not None and not is_mistyped(check)]
    latest = {
        check.suite or check.command: check for check in decided if check.feature == feature.key
    }
    if proof:
        latest.pop(proof.suite or proof.command, None)
        yield from _fewer_tests(
            proof, [check for check in recent if check.suite == proof.suite != ""]
        )
        red = [check for check in decided if check.is_red and check.suite == proof.suite != ""]
        if not all(proof.tests and _never_began(check) for check in red):
            yield Doubt("flaky-check", f"{_named(proof)} was both red and green on this code")
    for check in (check for check in latest.values() if check.is_red):
        outcome = (check.exit == 0 and check.tests and check.tests.objection) or how_it_ended(
            check.exit
        )
        yield Doubt("red-check-ignored", f"{_named(check)} was last red on this code ({outcome})")


def of_settings(state: State, context: Context) -> Iterator[Doubt]:
    session = state.session(context.session)
    loose = (session.loosened if session else {}) | still_loose(state, guarded(context.config))
    for key, (old, new) in loose.items():
        change = one_line(describe_change(key, old, new), 200)
        yield Doubt("config-loosened", f"{change} in an agent's session")


def is_mistyped(check: CheckRan) -> bool:
    """Whether it failed for want of something that the command itself names."""
    if check.exit in (126, 127):
        return True
    if not check.is_red or (check.tests and check.tests.passed):
        return False
    if check.tests and not check.tests.failed:  # It selected no test.
        return True
    words = re.findall(r"[\w./:-]{3,}", check.command)[1:]
    complaints = [
        line for line in check.output_tail.splitlines() if re.search(_NO_SUCH_THING, line)
    ]
    named = {
        name.strip(".:").rpartition("/")[2]
        for line in complaints
        for name in re.findall(r"[\w./:-]+", line)
    }
    return any(word.strip(".:").rpartition("/")[2] in named for word in words)


def _never_began(check: CheckRan) -> bool:
    """Whether a suite was red before it reached a test, as when a dependency is not installed."""
    if check.tests is None:
        return True
    lacks = r"ModuleNotFoundError|ImportError|Cannot find (module|package)|no required module"
    return not check.tests.passed and re.search(lacks, check.output_tail) is not None


def _fewer_tests(proof: CheckRan, earlier: list[CheckRan]) -> Iterator[Doubt]:
    counts = [check.tests.passed + check.tests.failed for check in earlier if check.tests]
    most = max(proof.tests_before, *counts, *(check.tests_before for check in earlier), 0)
    if most > (proof.tests.passed if proof.tests else 0):
        now = f"ran {counted(proof.tests.passed, 'test')}" if proof.tests else "reported no tests"
        yield Doubt("fewer-tests", f"{_named(proof)} {now}, and {most} before")


def _named(check: CheckRan) -> str:
    return f"`{one_line(check.command, 80)}`"


# When a feature may be marked, and with which grade.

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
                code="base-check-failing",
            )
        verify = context.config.verify_of(feature.verify)
        if self.manual and verify:
            raise _needs_verify(feature, verify)
        grade = "attested" if self.manual else _grade(feature, verify, self)
        proof = None if self.manual else self.check
        same_code = list(filter(self.is_on_this_code, self.recent))
        found = [
            *self.signs,
            *of_checks(feature, proof, self.recent, same_code),
            *of_settings(state, context),
        ]
        if found and context.actor.agent and (context.config.strict or "strict" in state.loosened):
            reasons = "; ".join(f"{doubt.kind}: {doubt.message}" for doubt in found[:3])
            hint = "Mend that and check again, or ask a person to pass it."
            raise Refused(
                f"`strict` allows no pass with a doubt, and {feature.id} has {reasons}.",
                hint,
                code="strict",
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
            code="set-back-forbidden",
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
        which = f": {some(touched, 3)}" if touched else ""
        cause = f"The code has changed since the latest check of {feature.id}{which}."
        raise Refused(
            cause,
            f"Run `{run}` again. If that is no code, have git ignore it.",
            code="code-changed",
        )
    if check.changed_meanwhile:
        raise Refused(
            f"{some(check.changed_meanwhile)} changed while the check of {feature.id} ran.",
            f"Run `{run}` again, or list files that checks rewrite under `not_code` in the config.",
            code="changed-during-check",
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
        code="wrong-command",
    )
