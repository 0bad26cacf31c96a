"""Runs a feature's check again: which command that is, where it runs, and what the result says."""

import os
import re
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from passdown.evidence.observer import other_checkout
from passdown.evidence.runners.registry import MAX_REPORT_BYTES, Tally, read_report
from passdown.exports.recheck import Run
from passdown.model.checks import CheckRan, Tests
from passdown.model.config import Config
from passdown.model.errors import BadInput, PassdownError
from passdown.model.marks import FeaturePassed
from passdown.model.masking import MASK
from passdown.model.screen import Mask
from passdown.model.shell.checks import is_same_command
from passdown.model.state import Feature
from passdown.model.text import one_line
from passdown.store.journal import Journal
from passdown.store.secrets.known import KnownSecrets
from passdown.store.workspace import Workspace
from passdown.system import process
from passdown.system.git.history import History
from passdown.system.git.scratch import temporary_checkout

MASKED = Run("could not run", "a secret was masked out of its command")

FEATURE_VARIABLE = "PASSDOWN_FEATURE"
_SCRIPT_BYTES = 2**20


class RecordedCommand(NamedTuple):
    text: str
    folder: str = "."
    report: str | None = None  # From the root.
    is_verify: bool = False
    had_tests: bool = False  # A test runner reported on it then.


class RerunJob(NamedTuple):
    commit: str
    folder: str
    command: str
    feature: str
    report: str | None = None  # From the root.


def judge(outcome: process.Outcome, timeout: float, tests: Tests | None = None) -> Run:
    """Tells a check that failed from one that timed out or could not start."""
    output = outcome.tail.strip()
    if outcome.exit is None:
        return Run("could not run", f"timed out after {timeout:g} s", output=output)
    if outcome.exit in (126, 127):
        cause = "not executable" if outcome.exit == 126 else "not found"
        return Run("could not run", f"exit {outcome.exit}: a command was {cause}", output=output)
    if outcome.exit == 0 and tests and tests.objection:
        return Run("failed", f"exit 0, but {tests.objection}", output=output)
    return Run("failed" if outcome.exit else "succeeded", f"exit {outcome.exit}", output=output)


def unless_wrapper_is_broken(
    run: Run, wrapper: str, folder: Path, timeout: float, hide: Mask
) -> Run:
    """A sandbox that does not start fails every check, and that says nothing about them."""
    if wrapper and run.outcome == "failed":
        trial = process.run(process.wrapped("true", wrapper), folder, timeout, hide=hide)
        if trial.exit != 0:
            cause = f"the `check_wrapper`, `{one_line(wrapper, 80)}`, does not work"
            return Run("could not run", cause, output=trial.tail.strip())
    return run


def command_of(journal: Journal, config: Config, feature: Feature) -> RecordedCommand | None:
    """The plan's command, or the check behind the pass, or the latest if it does not pass."""
    event = journal.events.get(feature.best_pass.event) if feature.best_pass else None
    passed = event.data if event and isinstance(event.data, FeaturePassed) else None
    return command_behind(journal, config, feature, passed)


def command_behind(
    journal: Journal, config: Config, feature: Feature, passed: FeaturePassed | None
) -> RecordedCommand | None:
    check = feature.check.event if feature.check else None
    if passed:
        check = passed.check if passed.grade in ("verified", "checked") else None
    event = journal.events.get(check)
    ran = event.data if event and isinstance(event.data, CheckRan) else None
    verify = config.verify_of(feature.verify)
    if verify and not (ran and is_same_command(ran.command, verify)):
        return RecordedCommand(verify, is_verify=True)
    if ran is None:
        return None
    text, folder = (verify, ".") if verify else (ran.command, ran.folder)
    return RecordedCommand(text, folder, ran.report, bool(verify), ran.tests is not None)


def asks_for_feature(workspace: Workspace, command: RecordedCommand) -> bool:
    """Whether the line, a script that it names or any of the code reads the feature's id."""
    folder = workspace.home.root / command.folder
    name = FEATURE_VARIABLE
    for word in command.text.split():
        with suppress(OSError, ValueError):
            path = folder / os.path.expanduser(word.strip("'\";"))
            if path.is_file():
                with open(path, "rb") as file:
                    if name.encode() in file.read(_SCRIPT_BYTES):
                        return True
    prose = (".passdown", "*.md", *workspace.config.views)
    return name in command.text or workspace.git.work_tree_mentions(name, outside=prose)


def cannot_rerun(workspace: Workspace, command: RecordedCommand) -> Run | None:
    """Why running it would say nothing about this checkout."""
    if MASK in command.text:
        return MASKED
    folder = workspace.home.root / command.folder
    path = None if command.is_verify else other_checkout(workspace, command.text, folder)
    if path:
        return Run("could not run", f"it runs in another checkout, {path}")
    return None


def run_at(
    history: History,
    config: Config,
    job: RerunJob,
    timeout: float,
    borrowed: dict[str, Path] | None = None,
) -> Run:
    """Runs the set-up and the command in a temporary checkout, and stops what they leave.

    `borrowed` has the folders that the checkout gets links to, by their path in it.
    """
    hide = KnownSecrets(str(history.root), config.mask).for_command(job.command).mask

    def run(command: str, folder: Path, report: Path | None = None) -> Run:
        # A command that spells out the user's tree must not reach it.
        line = re.sub(re.escape(str(history.root)) + r"(?![\w.-])", lambda _: str(tree), command)
        tally = Tally()
        wrapper = config.check_wrapper
        line = process.wrapped(line, wrapper)
        variables = {FEATURE_VARIABLE: job.feature}
        outcome = process.run(line, folder, timeout, tally.feed, variables=variables, hide=hide)
        cleanup.callback(process.end_group, outcome.group)
        tests = _reported(report) if report and outcome.exit == 0 else tally.result(outcome.exit)
        result = unless_wrapper_is_broken(
            judge(outcome, timeout, tests), wrapper, folder, timeout, hide
        )
        return structs.replace(result, commit=job.commit)

    try:
        with temporary_checkout(history, job.commit) as tree, ExitStack() as cleanup:
            for path, source in (borrowed or {}).items():
                with suppress(OSError):  # That commit has no such place, or has its own.
                    (tree / path).symlink_to(source)
            ready = run(config.rerun_setup, tree) if config.rerun_setup else None
            if ready and ready.outcome != "succeeded":
                cause = f"the set-up failed: {ready.detail}"
                return Run("could not run", cause, job.commit, ready.output)
            folder = (tree / job.folder).resolve()
            if not (folder.is_relative_to(tree) and folder.is_dir()):
                return Run("could not run", f"that commit has no folder {job.folder}", job.commit)
            report = (tree / job.report).resolve() if job.report else None
            if report and report.is_relative_to(tree) and report.is_file():
                report.unlink()  # It was committed, and speaks of another run.
            return run(job.command, folder, report)
    except PassdownError as error:
        return Run("could not run", error.cause, job.commit)


def _reported(report: Path) -> Tests:
    if not report.is_file():
        raise BadInput(f"The command did not write {report.name}.")
    with open(report, "rb") as file:
        return read_report(file.read(MAX_REPORT_BYTES + 1), report.name)
