"""`passdown blame`: bisects the commits since a feature's last pass, to find what broke it."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from passdown.evidence.reruns import RecordedCommand, RerunJob, cannot_rerun, command_behind, run_at
from passdown.exports.recheck import Blame, Run
from passdown.model.errors import Refused
from passdown.model.marks import FeaturePassed
from passdown.model.sessions import CommitRecorded
from passdown.model.shell.checks import flaw
from passdown.model.text import one_line, some
from passdown.store.workspace import Workspace
from passdown.system.git.code import Code
from passdown.system.git.history import Commit, History

_PACKAGE_FOLDERS = ("node_modules", ".venv", "venv", "vendor", ".bundle")

CONFIRMATIONS = 2  # Further runs on each side of the break.


class Inconclusive(Exception):
    """No commit can be named."""

    def __init__(self, detail: str, run: Run, *, flaky: bool = False) -> None:
        self.detail = detail
        self.run = run
        self.flaky = flaky


class Bisection:
    """Finds the commit at which a check began to fail."""

    def __init__(self, history: History, run: Callable[[str], Run]) -> None:
        self._history = history
        self._run = run
        self.at = cache(run)

    def succeeds(self, commit: str) -> bool:
        return self.at(commit).outcome == "succeeded"

    def confirm(self, commit: str, times: int = CONFIRMATIONS) -> None:
        first = self.at(commit)
        for _ in range(times):
            again = self._run(commit)
            if again.outcome != first.outcome:
                detail = f"at {commit[:7]} it {first.outcome}, and then it {again.outcome}"
                raise Inconclusive(detail, again if self.succeeds(commit) else first, flaky=True)

    def culprit(self, good: str, suspects: list[Commit]) -> Commit:
        """`suspects` follow `good` in one line, and the check fails on the last."""
        skipped: list[Commit] = []
        while open_ones := [commit for commit in suspects[:-1] if commit not in skipped]:
            middle = open_ones[len(open_ones) // 2]
            after = suspects.index(middle) + 1
            match self.at(middle.id).outcome:
                case "succeeded":
                    good = middle.id
                    suspects = suspects[after:]
                case "failed":
                    suspects = suspects[:after]
                case _:
                    skipped.append(middle)
        if len(suspects) > 1:
            run = self.at(suspects[0].id)
            names = some([commit.id[:7] for commit in suspects])
            raise Inconclusive(f"one of {names} broke it, and only the last can be tried", run)
        if inner := self._culprit_behind(suspects[0]):
            return inner
        self.confirm(good)
        self.confirm(suspects[0].id)
        return suspects[0]

    def _culprit_behind(self, merge: Commit) -> Commit | None:
        """A merge only brought the fault if the check went from good to bad on its branch."""
        for tip in merge.parents[1:]:
            branch = self._history.commits(f"{merge.parents[0]}..{tip}")
            fork = branch[0].parents[0] if branch and branch[0].parents else None
            if fork and self.at(tip).outcome == "failed" and self.succeeds(fork):
                return self.culprit(fork, branch)
        return None


def blame(workspace: Workspace, name: str, timeout: float | None) -> Blame:
    feature, passed, command = _last_pass(workspace, name)
    found = partial(Blame, feature, command.text)
    if run := cannot_rerun(workspace, command):
        return found("could not run", run.detail)
    with History(workspace.home.root) as history, _copied_packages(workspace) as packages:
        line = _since_pass(history, passed)
        if not line:
            return found("could not run", "there is no commit to run it on")
        workspace.tell(f"Running `{one_line(command.text)}` in temporary checkouts.")
        expected_runs = len(line).bit_length() + 3 + 2 * CONFIRMATIONS
        steps = iter(workspace.track(range(expected_runs), "Bisecting", None))

        def run_on(commit: str) -> Run:
            next(steps, None)
            job = RerunJob(commit, command.folder, command.text, feature, command.report)
            config = workspace.config
            return run_at(history, config, job, timeout or config.check_timeout, packages)

        bisection = Bisection(history, run_on)
        try:
            culprit = _culprit(bisection, line)
        except Inconclusive as end:
            return found(
                "flaky" if end.flaky else "could not run", end.detail, output=end.run.output
            )
        finally:
            list(steps)  # The bar goes when its steps are used up.
        if culprit is None:
            if fault := flaw(command.text):
                return found("could not run", f"it {fault}, so its success says nothing")
            detail = f"at {line[-1].id[:7]}, the last commit; uncommitted changes were not tried"
            return found("still succeeds", detail)
        run = bisection.at(culprit.id)
        session = _session_of(workspace, history, culprit)
    return found("broken", run.detail, culprit.id, session, culprit.subject, run.output)


def _last_pass(workspace: Workspace, name: str) -> tuple[str, FeaturePassed, RecordedCommand]:
    """A later claim says nothing of the code, so a pass with a check goes first."""
    with workspace.journal() as journal:
        feature = journal.state.find(name)
        passes = [
            event.data
            for event in journal.events.select(FeaturePassed, newest_first=True)
            if isinstance(event.data, FeaturePassed)
            and journal.state.feature(event.data.feature) is feature
        ]
        if not passes:
            cause = f"{feature.id} has never passed, so nothing broke it."
            raise Refused(cause, f"See `passdown feature show {feature.id}`.", code="never-passed")
        passed = next((p for p in passes if p.grade in ("verified", "checked")), passes[0])
        command = command_behind(journal, workspace.config, feature, passed)
        if command is None:
            cause = f"{feature.id} passed without a check, so there is nothing to run."
            raise Refused(
                cause,
                f"Give it one: `passdown feature edit {feature.id} --verify CMD`.",
                code="no-check",
            )
    return feature.id, passed, command


def _since_pass(history: History, passed: FeaturePassed) -> list[Commit]:
    """The main line, from the first commit that holds as much as any of the code that passed.

    Work is mostly committed after its pass, and may have been rebased since.
    """
    if history.commit_id("HEAD") is None:
        return []
    head = history.commit_id(passed.head) if passed.head else None
    line = history.commits("HEAD", *([f"^{head}^@"] if head else [])) or history.commits("HEAD")
    wanted = {path: after for path, (_, after) in passed.files.items()}
    lacking = {path for path in wanted if history.blob_at(line[0].id, path) != wanted[path]}
    gaps = []
    for commit in line:
        for path in wanted.keys() & commit.changes.keys():
            if commit.changes[path].after == wanted[path]:
                lacking.discard(path)
            else:
                lacking.add(path)
        gaps.append(len(lacking))
    return line[gaps.index(min(gaps)) :]


def _culprit(bisection: Bisection, line: list[Commit]) -> Commit | None:
    first, last = line[0], line[-1]
    now = bisection.at(last.id)
    if now.outcome == "could not run":
        raise Inconclusive(f"at {last.id[:7]}, {now.detail}", now)
    bisection.confirm(last.id, 1)
    if now.outcome == "succeeded":
        return None
    if bisection.succeeds(first.id):
        return bisection.culprit(first.id, line[1:])
    bisection.confirm(first.id)
    # The code that passed may be on a branch that this commit merged.
    if good := next(filter(bisection.succeeds, first.parents), None):
        return bisection.culprit(good, [first])
    detail = f"even at {first.id[:7]}, where it passed, it does not succeed in a fresh checkout"
    remedy = "if it needs files that git ignores, set `rerun_setup` in the config"
    raise Inconclusive(f"{detail}; {remedy}", bisection.at(first.id))


def _session_of(workspace: Workspace, history: History, commit: Commit) -> str | None:
    with workspace.journal() as journal:
        for event in journal.events.select(CommitRecorded, everything=True):
            if isinstance(event.data, CommitRecorded) and event.data.commit == commit.id:
                return event.session
        open_ones = list(journal.state.sessions.values())
    # What plain git commits is recorded only at the session's next pass, or at its end.
    made = datetime.fromisoformat(commit.at)
    for session in open_ones:
        began = datetime.fromisoformat(session.started_at).replace(microsecond=0)
        is_new = not (
            session.head
            and history.commit_id(session.head)
            and history.is_ancestor(commit.id, session.head)
        )
        if session.worktree == workspace.home.worktree and began <= made and is_new:
            return session.id
    return None


@contextmanager
def _copied_packages(workspace: Workspace) -> Iterator[dict[str, Path]]:
    """The installed packages that a check needs and no commit holds, by their path from the root.

    They are copies, so that no check can write to the user's own.
    """
    has_none = workspace.config.rerun_setup or not workspace.git.usable
    ignored = [] if has_none else Code(workspace.git, workspace.config).ignored()
    with TemporaryDirectory(prefix="passdown-blame-", ignore_cleanup_errors=True) as folder:
        copies = {
            path: Path(folder, path) for path in ignored if Path(path).name in _PACKAGE_FOLDERS
        }
        for path, copy in copies.items():
            with suppress(OSError):  # The check will say what it lacks.
                shutil.copytree(workspace.home.root / path, copy, symlinks=True)
        yield copies
