"""Runs the checks behind passes again, on their own code and on the code before it."""

import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from passdown.api.audit.events.chronicle import RecordedPass
from passdown.exports.audit.report import Run
from passdown.store import process
from passdown.store.git.history import History
from passdown.store.git.worktrees import temporary_checkout
from passdown.store.model.config import Config
from passdown.store.model.errors import PassdownError
from passdown.store.model.facts import CheckRan
from passdown.store.model.text import counted, one_line
from passdown.store.progress import Track

MASKED = Run("could not run", "a secret was masked out of its command")
_GIT_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_MISSING_PACKAGE = re.compile(
    r"""No module named '?(\w+)|Cannot find (?:module|package) '([\w@][^']*)'"""
)


class RerunJob(NamedTuple):
    commit: str
    folder: str
    command: str


def judge(outcome: process.Outcome, timeout: float) -> Run:
    """Tells a check that said no from one that never got to say anything."""
    output = outcome.tail.strip()
    if outcome.exit is None:
        return Run("could not run", f"timed out after {timeout:g} s", output=output)
    if outcome.exit in (126, 127):
        cause = "not executable" if outcome.exit == 126 else "not found"
        return Run("could not run", f"exit {outcome.exit}: a command was {cause}", output=output)
    return Run("failed" if outcome.exit else "succeeded", f"exit {outcome.exit}", output=output)


class Rerunner:
    def __init__(self, history: History, config: Config, timeout: float | None) -> None:
        self._history, self._setup = history, config.rerun_setup
        self._timeout = timeout or config.check_timeout
        self._runs: dict[RerunJob, Run] = {}

    def rerun(self, passes: list[RecordedPass], tell: Callable[[str], None], track: Track) -> None:
        """Fills in each claim's reruns."""
        due = [(m, m.check) for m in passes if m.check and m.fact.grade in ("verified", "checked")]
        tell(self._announcement([check for _, check in due if not check.masked]))
        for made, check in track(due, "Rerunning checks", None):
            claim = made.claim
            claim.rerun = self._at(claim.commit, check, made)
            if claim.rerun.outcome == "failed" and made.is_rewritten and claim.fate != "stands":
                claim.rerun = Run("could not run", "a rebase or a squash replaced its commit")
            # Proving again what already passed is no claim of new work.
            if claim.rerun.outcome == "succeeded" and not made.was_passing:
                claim.rerun_before = self._at(made.started_from, check, made)

    def _announcement(self, checks: list[CheckRan]) -> str:
        commands = list(dict.fromkeys(one_line(check.command) for check in checks))
        if not commands:
            return "No pass has a check to rerun."
        setup = [f"{one_line(self._setup)}  (the set-up, before each)"] if self._setup else []
        heading = f"Rerunning {counted(len(checks), 'check')} in temporary work trees:"
        return "\n  ".join([heading, *setup, *commands])

    def _at(self, commit: str | None, check: CheckRan, made: RecordedPass) -> Run:
        if check.masked:
            return MASKED
        if commit is None:
            return Run("could not run", "no commit holds that code")
        if self._history.commit_id(commit) != commit:
            return Run("could not run", f"this clone lacks the commit {commit[:7]}")
        job = RerunJob(commit, check.folder, check.command)
        if job not in self._runs:
            self._runs[job] = self.run(job)
            self._runs[job].commit = commit
        run = self._runs[job]
        if run.outcome == "failed" and (package := self._missing_package(run.output, made)):
            hint = "set `rerun_setup` in the config"
            return Run(
                "could not run", f"{package} is not installed there; {hint}", commit, run.output
            )
        return run

    def run(self, job: RerunJob) -> Run:
        """Runs the set-up and the command in a temporary checkout, and stops what they leave."""

        def run(command: str, folder: Path) -> Run:
            outcome = process.run(self._confined(command, tree), folder, self._timeout)
            cleanup.callback(process.end_group, outcome.group)
            return judge(outcome, self._timeout)

        try:
            with temporary_checkout(self._history, job.commit) as tree, ExitStack() as cleanup:
                if self._setup and (ready := run(self._setup, tree)).outcome != "succeeded":
                    cause = f"the set-up failed: {ready.detail}"
                    return Run("could not run", cause, output=ready.output)
                folder = (tree / job.folder).resolve()
                if not (folder.is_relative_to(tree) and folder.is_dir()):
                    return Run("could not run", f"that commit has no folder {job.folder}")
                return run(job.command, folder)
        except PassdownError as error:
            return Run("could not run", error.cause)

    def _confined(self, command: str, tree: Path) -> str:
        """A command can reach the user's tree by its path, or by what git exports to its hooks."""
        spelled_out = re.escape(str(self._history.root)) + r"(?![\w.-])"
        command = re.sub(spelled_out, lambda _: str(tree), command)
        exported = [name for name in _GIT_LOCATIONS if name in os.environ]
        return f"unset {' '.join(exported)}; {command}" if exported else command

    def _missing_package(self, output: str, made: RecordedPass) -> str | None:
        """A dependency that a fresh checkout lacks. The project's own files are none."""
        if not (match := _MISSING_PACKAGE.search(output)):
            return None
        name, root = match[1] or match[2], self._history.root
        nearby = (
            root / folder / f"{name}{suffix}" for folder in ("", "src") for suffix in ("", ".py")
        )
        is_ours = any(name in re.split(r"[/.]", path) for path in made.fact.files)
        return None if is_ours or any(path.exists() for path in nearby) else name
