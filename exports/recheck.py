"""What `recheck` and `blame` found by running checks again, and its text."""

from typing import Literal

from msgspec import Struct

from passdown.model.proofs import Proof
from passdown.model.state import Grade, session_number
from passdown.model.text import harmless, one_line, some


class Run(Struct):
    """One rerun of a check. `could not run` says nothing about the feature."""

    outcome: Literal["succeeded", "failed", "could not run"]
    detail: str
    commit: str | None = None
    output: str = ""


class Rechecked(Struct):
    """What `recheck` made of one feature."""

    feature: str
    command: str
    run: Run
    set_back: bool = False
    proof: Proof | None = None  # Where this recheck tried to prove its pass.
    grade: Grade | None = None  # As it is now.


class Recheck(Struct):
    results: list[Rechecked]
    without_check: list[str]  # Passing features that have no command to run.
    red_suites: list[str] = []  # Shared checks that are red for no feature's sake, in words.

    @property
    def failed(self) -> list[Rechecked]:
        return [result for result in self.results if result.run.outcome == "failed"]

    def render(self) -> str:
        lines = []
        shown = set()
        for result in self.results:
            action = ", set back" if result.set_back else ""
            outcome = f"{result.run.outcome} ({result.run.detail}){action}"
            lines.append(one_line(f"{result.feature}: {outcome}: {result.command}"))
            if result.run.outcome != "succeeded" and result.run.output not in shown:
                shown.add(result.run.output)
                lines += last_lines(result.run.output)
            if result.proof and result.grade:
                lines.append(one_line(f"    {result.grade}; {result.proof.summary()}", 400))
        lines += self.red_suites
        if self.without_check:
            lines.append(one_line(f"No check to rerun: {some(self.without_check)}."))
        return "\n".join(lines) or "Nothing passes yet, so there is nothing to recheck."


def last_lines(output: str) -> list[str]:
    return [f"    {line}" for line in harmless(output).splitlines()[-5:]]


class Blame(Struct):
    feature: str
    command: str
    outcome: Literal["broken", "still succeeds", "flaky", "could not run"]
    detail: str
    commit: str | None = None  # The one that broke it.
    session: str | None = None  # None too for a commit that was made outside every session.
    subject: str | None = None
    output: str = ""

    def render(self) -> str:
        check = f"`{one_line(self.command, 80)}`"
        if self.commit is None:
            says = "is flaky" if self.outcome == "flaky" else self.outcome
            lines = [f"{self.feature}: {check} {says}: {self.detail}."]
        else:
            whose = f"session {session_number(self.session)}" if self.session else "no session"
            lines = [
                f"{self.feature} was broken by {self.commit[:7]}, in {whose}: {self.subject}",
                f"{check} fails there ({self.detail}), and succeeds on the commit before.",
            ]
        return "\n".join([*(one_line(line, 500) for line in lines), *last_lines(self.output)])
