"""Runs the checks of passing features on the present code, and sets back what broke."""

import re
from collections.abc import Callable, Sequence
from time import monotonic

from msgspec import structs

from passdown.evidence.observer import observe
from passdown.evidence.reruns import (
    FEATURE_VARIABLE,
    RecordedCommand,
    asks_for_feature,
    cannot_rerun,
    command_of,
    judge,
    unless_wrapper_is_broken,
)
from passdown.evidence.running import Job
from passdown.exports.recheck import Recheck, Rechecked, Run
from passdown.model.checks import RecordCheck
from passdown.model.errors import BadInput
from passdown.model.marks import Fail
from passdown.model.masking import MASK
from passdown.model.shell.checks import flaw
from passdown.model.state import Feature, State
from passdown.model.text import counted, one_line
from passdown.store.workspace import Workspace
from passdown.system import process
from passdown.system.git.code import Code

NO_CHECK = 125  # As for `git bisect run`.
_HELD_OUT_FAILED = (
    "a held-out check failed; make the whole feature work, and not only its visible tests"
)


def recheck(workspace: Workspace, names: Sequence[str], timeout: float | None) -> Recheck:
    return Rechecker(workspace, timeout, workspace.config.check_wrapper).check(names)


class Rechecker:
    def __init__(
        self,
        workspace: Workspace,
        timeout: float | None,
        wrapper: str,
        on_wait: Callable[[str], None] | None = None,
    ) -> None:
        self.groups: list[int] = []  # The checks' process groups, which may hold a live server.
        self._workspace = workspace
        self._wrapper = wrapper
        self._on_wait = on_wait
        self._timeout = timeout or workspace.config.check_timeout

    def check(self, names: Sequence[str], budget: float | None = None) -> Recheck:
        """In the order of `names`. No further command starts after `budget` seconds."""
        workspace = self._workspace
        began = monotonic()
        # Features often share one command, and it runs once for all that it cannot tell apart.
        due: dict[RecordedCommand | None, list[Feature]] = {}
        with workspace.journal() as journal:
            for feature in _chosen(journal.state, names):
                due.setdefault(command_of(journal, workspace.config, feature), []).append(feature)
            weakened = _weakened_checks(journal.state)
        commands = [command for command in due if command]
        if commands:
            heading = f"Running {counted(len(commands), 'command')} on the present code:"
            workspace.tell("\n  ".join([heading, *(one_line(each.text) for each in commands)]))
        turns: list[tuple[RecordedCommand, list[Feature]]] = []
        for command in commands:
            if len(due[command]) > 1 and asks_for_feature(workspace, command):
                turns += [(command, [feature]) for feature in due[command]]
            else:
                turns.append((command, due[command]))
        results: list[Rechecked] = []
        for command, features in workspace.track(turns, "Rechecking", None):
            if results and budget and monotonic() - began > budget:
                break
            run, check = self._run(command, features[0])
            why = f"recheck: `{one_line(command.text, 200)}` failed ({run.detail})"
            set_back = set()
            # A run that says nothing must not stand as the features' latest check.
            if check and run.outcome != "could not run":
                failure = why if run.outcome == "failed" else None
                set_back = _record(workspace, features, check, failure)
            results += [Rechecked(f.id, command.text, run, f.key in set_back) for f in features]
        if weakened and any(each.run.outcome == "succeeded" for each in results):
            workspace.tell("\n  ".join(["A weakened check proves little:", *weakened]))
        return Recheck(results, [feature.id for feature in due.get(None, [])])

    def _run(self, command: RecordedCommand, feature: Feature) -> tuple[Run, RecordCheck | None]:
        root = self._workspace.home.root
        timeout = self._timeout
        folder = (root / command.folder).resolve()
        if not (folder.is_relative_to(root) and folder.is_dir()):
            return Run("could not run", f"there is no folder {command.folder}"), None
        if obstacle := cannot_rerun(self._workspace, command):
            return obstacle, None
        job = Job(
            command=process.wrapped(command.text, self._wrapper),
            folder=folder,
            timeout=timeout,
            feature=feature,
            report=root / command.report if command.report else None,
        )
        ran, _, check, trouble = observe(self._workspace, job, None, self._on_wait)
        outcome = ran.process
        self.groups.append(outcome.group)
        if trouble and outcome.exit == 0:
            detail = trouble.cause.rstrip(".")
            return Run("could not run", detail, output=outcome.tail.strip()), None
        check = structs.replace(check, command=command.text)
        run = judge(outcome, timeout, check.tests)
        is_silenced = command.had_tests and check.tests is None
        fault = "no longer reports any tests" if is_silenced else flaw(command.text)
        if run.outcome == "succeeded" and fault:
            run = Run("could not run", f"it {fault}, so it proves nothing", output=run.output)
        hide = self._workspace.secrets().mask
        return unless_wrapper_is_broken(run, self._wrapper, folder, timeout, hide), check


class HeldOut:
    """The owner's own check. Its command and output are not recorded, so no agent reads them."""

    def __init__(self, workspace: Workspace, command: str, timeout: float | None = None) -> None:
        if not command.strip():
            raise BadInput("The held-out command is empty.", "Give a shell line.")
        _require_program(workspace, command)
        self._workspace = workspace
        self._command = command
        self._timeout = timeout

    def check(self, names: Sequence[str], on_wait: Callable[[str], None] | None = None) -> Recheck:
        """For these features, or for all that pass."""
        with self._workspace.journal() as journal:
            features = _chosen(journal.state, names)
        done = Recheck([], [])
        for feature in self._workspace.track(features, "Rechecking", None):
            run = self._run(feature, on_wait)
            if run is None:
                done.without_check.append(feature.id)
                continue
            set_back = run.outcome == "failed" and self._set_back(feature)
            done.results.append(Rechecked(feature.id, "the held-out command", run, set_back))
        return done

    def _set_back(self, feature: Feature) -> bool:
        """A red check with no content is recorded, so that a pass on this code is doubted."""
        code = Code(self._workspace.git, self._workspace.config)
        red = RecordCheck(
            command=f"held-out check {MASK}", exit=1, fingerprint=code.fingerprint, modes=code.modes
        )
        return bool(_record(self._workspace, [feature], red, _HELD_OUT_FAILED))

    def _run(self, feature: Feature, on_wait: Callable[[str], None] | None) -> Run | None:
        timeout = self._timeout or self._workspace.config.check_timeout
        root = self._workspace.home.root
        variables = {FEATURE_VARIABLE: feature.id}
        hide = self._workspace.secrets().for_command(self._command).mask
        outcome = process.run(self._command, root, timeout, None, on_wait, variables, hide=hide)
        process.end_group(outcome.group)
        if outcome.exit == NO_CHECK:
            return None
        detail = (
            f"timed out after {timeout:g} s" if outcome.exit is None else f"exit {outcome.exit}"
        )
        return Run(
            "succeeded" if outcome.exit == 0 else "failed", detail, output=outcome.tail.strip()
        )


def _weakened_checks(state: State) -> list[str]:
    """Features often share a script or a suite, so one pass's doubt bears on all the rechecks."""
    return [
        f"{feature.id}: {doubt.message}"
        for feature in state.plan
        if feature.is_in_doubt
        for doubt in feature.doubts
        if doubt.kind == "check-changed"
    ]


def _chosen(state: State, names: Sequence[str]) -> list[Feature]:
    """The named features, or else all that pass."""
    named = {feature.key: feature for feature in map(state.find, names)}
    return list(named.values()) or [feature for feature in state.plan if feature.passes]


def _record(
    workspace: Workspace, features: list[Feature], check: RecordCheck, failure: str | None
) -> set[str]:
    """Returns the keys of the features that were set back, with `failure` as the reason."""
    set_back = set()
    with workspace.transaction(thorough=True) as tx:
        tx.join_session()
        for feature in filter(None, (tx.state.feature(old.key) for old in features)):
            tx.execute(structs.replace(check, feature=feature.key))
            if failure and feature.passes and not tx.objection(Fail(feature.id, failure)):
                tx.execute(Fail(feature.id, failure))
                tx.publish()
                set_back.add(feature.key)
    if failure and not workspace.config.allow_set_back:
        workspace.tell("`allow_set_back` in the config is off, so nothing was set back.")
    return set_back


def _require_program(workspace: Workspace, command: str) -> None:
    """A mistyped command fails for every feature, and would set the whole plan back."""
    program = re.match(r"\s*([\w.~/][\w.~/-]*)(?:\s|$)", command)
    root, hide = workspace.home.root, workspace.secrets().mask
    if program and process.run(f"command -v {program[1]}", root, 10, hide=hide).exit:
        cause = f"`{program[1]}` is not a command that can be run here."
        raise BadInput(cause, "Check its name; a path counts from the project's root.")
