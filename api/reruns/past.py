"""Runs a check on an old commit, away from the user's files."""

import re
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from passdown.api.reruns.commands import FEATURE_VARIABLE
from passdown.api.reruns.verdict import judge, unless_wrapper_is_broken
from passdown.exports.recheck import Run
from passdown.exports.runners.report import MAX_REPORT_BYTES, read_report
from passdown.exports.runners.tally import Tally
from passdown.store import process
from passdown.store.git.history import History
from passdown.store.git.worktrees import temporary_checkout
from passdown.store.model.config import Config
from passdown.store.model.counts import Tests
from passdown.store.model.errors import BadInput, PassdownError


class RerunJob(NamedTuple):
    commit: str
    folder: str
    command: str
    feature: str
    report: str | None = None  # From the root.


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

    def run(command: str, folder: Path, report: Path | None = None) -> Run:
        # A command that spells out the user's tree must not reach it.
        line = re.sub(re.escape(str(history.root)) + r"(?![\w.-])", lambda _: str(tree), command)
        tally, wrapper = Tally(), config.check_wrapper
        line, variables = process.wrapped(line, wrapper), {FEATURE_VARIABLE: job.feature}
        outcome = process.run(line, folder, timeout, tally.feed, variables=variables)
        cleanup.callback(process.end_group, outcome.group)
        tests = _reported(report) if report and outcome.exit == 0 else tally.result(outcome.exit)
        verdict = judge(outcome, timeout, tests)
        return structs.replace(
            unless_wrapper_is_broken(verdict, wrapper, folder, timeout), commit=job.commit
        )

    try:
        with temporary_checkout(history, job.commit) as tree, ExitStack() as cleanup:
            for path, source in (borrowed or {}).items():
                with suppress(OSError):  # That commit has no such place, or has its own.
                    (tree / path).symlink_to(source)
            if (
                config.rerun_setup
                and (ready := run(config.rerun_setup, tree)).outcome != "succeeded"
            ):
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
