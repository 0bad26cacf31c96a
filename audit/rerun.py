"""Runs the checks behind passes again, on their own code and on the code before it."""

import re
from collections.abc import Callable

from passdown.audit.journal.replay import RecordedPass
from passdown.evidence.reruns import MASKED, RerunJob, run_at
from passdown.exports.recheck import Run
from passdown.model.checks import CheckRan
from passdown.model.config import Config
from passdown.model.text import counted, one_line
from passdown.system.git.history import History
from passdown.system.progress import Track

_MISSING_PACKAGE = re.compile(
    r"""No module named '?(\w+)|Cannot find (?:module|package) '([\w@][^']*)'"""
)


class Rerunner:
    def __init__(self, history: History, config: Config, timeout: float | None) -> None:
        self._history, self._config, self._setup = history, config, config.rerun_setup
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
        job = RerunJob(commit, check.folder, check.command, made.claim.feature, check.report)
        if job not in self._runs:
            self._runs[job] = run_at(self._history, self._config, job, self._timeout)
        run = self._runs[job]
        if run.outcome == "failed" and (package := self._missing_package(run.output, made)):
            hint = "set `rerun_setup` in the config"
            return Run(
                "could not run", f"{package} is not installed there; {hint}", commit, run.output
            )
        return run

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
