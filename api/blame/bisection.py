"""Finds the commit at which a check began to fail."""

from collections.abc import Callable
from functools import cache

from passdown.exports.recheck import Run
from passdown.store.git.history import Commit, History
from passdown.store.model.text import some

CONFIRMATIONS = 2  # Further runs on each side of the break.


class Inconclusive(Exception):
    """No commit can be named."""

    def __init__(self, detail: str, run: Run, *, flaky: bool = False) -> None:
        self.detail, self.run, self.flaky = detail, run, flaky


class Bisection:
    def __init__(self, history: History, run: Callable[[str], Run]) -> None:
        self._history, self._run = history, run
        self.at = cache(run)

    def succeeds(self, commit: str) -> bool:
        return self.at(commit).outcome == "succeeded"

    def confirm(self, commit: str, times: int = CONFIRMATIONS) -> None:
        first = self.at(commit)
        for _ in range(times):
            if (again := self._run(commit)).outcome != first.outcome:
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
                    good, suspects = middle.id, suspects[after:]
                case "failed":
                    suspects = suspects[:after]
                case _:
                    skipped.append(middle)
        if len(suspects) > 1:
            run, names = self.at(suspects[0].id), some([commit.id[:7] for commit in suspects])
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
