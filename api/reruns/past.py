"""Runs a check on an old commit, away from the user's files."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from passdown.api.reruns.verdict import judge, unless_wrapper_is_broken
from passdown.exports.recheck import Run
from passdown.exports.runners.tally import Tally
from passdown.store import process
from passdown.store.git.history import History
from passdown.store.git.worktrees import temporary_checkout
from passdown.store.model.config import Config
from passdown.store.model.errors import PassdownError


class RerunJob(NamedTuple):
    commit: str
    folder: str
    command: str


def run_at(history: History, config: Config, job: RerunJob, timeout: float) -> Run:
    """Runs the set-up and the command in a temporary checkout, and stops what they leave."""

    def run(command: str, folder: Path) -> Run:
        # A command that spells out the user's tree must not reach it.
        line = re.sub(re.escape(str(history.root)) + r"(?![\w.-])", lambda _: str(tree), command)
        tally, wrapper = Tally(), config.check_wrapper
        outcome = process.run(process.wrapped(line, wrapper), folder, timeout, tally.feed)
        cleanup.callback(process.end_group, outcome.group)
        verdict = judge(outcome, timeout, tally.result(outcome.exit))
        return structs.replace(
            unless_wrapper_is_broken(verdict, wrapper, folder, timeout), commit=job.commit
        )

    try:
        with temporary_checkout(history, job.commit) as tree, ExitStack() as cleanup:
            if (
                config.rerun_setup
                and (ready := run(config.rerun_setup, tree)).outcome != "succeeded"
            ):
                cause = f"the set-up failed: {ready.detail}"
                return Run("could not run", cause, job.commit, ready.output)
            folder = (tree / job.folder).resolve()
            if not (folder.is_relative_to(tree) and folder.is_dir()):
                return Run("could not run", f"that commit has no folder {job.folder}", job.commit)
            return run(job.command, folder)
    except PassdownError as error:
        return Run("could not run", error.cause, job.commit)
