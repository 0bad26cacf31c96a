"""`passdown blame`: bisects the commits since a feature's last pass, to find what broke it."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from functools import cache, partial
from typing import NamedTuple

from msgspec import structs

from passdown.evidence.pass_commits import Ticks, since_pass
from passdown.evidence.reruns import (
    RecordedCommand,
    by_own_tests,
    by_whole_run,
    cannot_rerun,
    command_behind,
    name_every_test,
    own_tests,
    plan_command,
)
from passdown.evidence.running import run_check
from passdown.evidence.scratch import Scratch
from passdown.exports.recheck import Blame, Run
from passdown.model.errors import PassdownError, Refused
from passdown.model.marks import FeaturePassed, has_own_verify
from passdown.model.rechecks import ProofTried
from passdown.model.sessions import CommitRecorded
from passdown.model.shell.checks import flaw
from passdown.model.state import Feature
from passdown.model.text import one_line, some
from passdown.store.journal import Journal
from passdown.store.workspace import Workspace
from passdown.system.git.history import Commit, History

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


class LastPass(NamedTuple):
    command: RecordedCommand
    tests: list[str]  # Those that proved it.
    line: list[Commit]  # From the commit that holds it to the last one.


def blame(workspace: Workspace, name: str, timeout: float | None) -> Blame:
    config, root = workspace.config, workspace.home.root
    with History(root) as history:
        with workspace.transaction() as tx:  # It takes in a tick that was made by hand.
            feature = tx.state.find(name)
            command, tests, line = _last_pass(workspace, tx.journal, history, feature)
            has_own_command = has_own_verify(tx.state, feature, config)
        found = partial(Blame, feature.id, command.text)
        if run := cannot_rerun(workspace, command):
            return found("could not run", run.detail)
        if not line:
            return found("could not run", "there is no commit to run it on")
        workspace.tell(f"Running `{one_line(command.text)}` in temporary checkouts.")
        expected_runs = len(line).bit_length() + 3 + 2 * CONFIRMATIONS
        steps = iter(workspace.track(range(expected_runs), "Bisecting", None))
        job = command.job(root, feature, timeout or config.check_timeout, config.check_wrapper)
        if tests:
            name_every_test(job)

        def run_on(commit: str) -> Run:
            next(steps, None)
            try:
                with Scratch(root, config, commit) as place:
                    ran = run_check(job, place)
            except PassdownError as error:
                return Run("could not run", error.cause, commit)
            run = by_whole_run(ran, workspace.git)
            if tests and not (has_own_command and run.outcome == "failed"):
                run = by_own_tests(run, ran.results, tests)
            return structs.replace(run, commit=commit)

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


def _last_pass(
    workspace: Workspace, journal: Journal, history: History, feature: Feature
) -> LastPass:
    """A later claim says nothing of the code, so a pass with a check or a proof goes first."""
    marks = [
        fact
        for event in journal.events.select(FeaturePassed, ProofTried, newest_first=True)
        if isinstance(fact := event.data, FeaturePassed | ProofTried)
        and journal.state.feature(fact.feature) is feature
    ]
    passes = [fact for fact in marks if isinstance(fact, FeaturePassed)]
    if not passes:
        cause = f"{feature.id} has never passed, so nothing broke it."
        raise Refused(
            cause, f"See `passdown feature show {feature.argument}`.", code="never-passed"
        )
    marks = [fact for fact in marks if fact in passes or fact.grade == "verified"]
    last = next((fact for fact in marks if fact.grade in ("verified", "checked")), passes[0])
    ticks = Ticks(history, workspace.config, journal.state)
    if isinstance(last, ProofTried):
        text = plan_command(workspace, feature) or last.command
        ids = [commit.id for commit in ticks.line]
        line = ticks.line[ids.index(last.after) :] if last.after in ids else None
        command = RecordedCommand(text, is_verify=True)
        return LastPass(command, own_tests(last.proof), line or ticks.since_tick(feature))
    if not (behind := command_behind(workspace, journal, feature, last)):
        cause = f"{feature.id} passed without a check, so there is nothing to run."
        raise Refused(
            cause,
            f"Give it one: `passdown feature edit {feature.argument} --verify CMD`.",
            code="no-check",
        )
    line = ticks.since_tick(feature) if last.grade == "claimed" else since_pass(history, last)
    return LastPass(behind, own_tests(last.proof), line)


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
    remedy = "if it needs a build or an install first, set `rerun_setup` in the config"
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
