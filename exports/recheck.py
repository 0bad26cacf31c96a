"""What comes of running checks again, and its text."""

from typing import Literal

from msgspec import Struct

from passdown.store.model.text import harmless, one_line, some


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


class Recheck(Struct):
    results: list[Rechecked]
    without_check: list[str]  # Passing features that have no command to run.

    @property
    def failed(self) -> list[Rechecked]:
        return [result for result in self.results if result.run.outcome == "failed"]


def render_recheck(recheck: Recheck) -> str:
    lines = []
    for result in recheck.results:
        action = ", set back" if result.set_back else ""
        outcome = f"{result.run.outcome} ({result.run.detail}){action}"
        lines.append(one_line(f"{result.feature}: {outcome}: {result.command}"))
        if result.run.outcome != "succeeded":
            lines += last_lines(result.run.output)
    if recheck.without_check:
        lines.append(one_line(f"No check to rerun: {some(recheck.without_check)}."))
    return "\n".join(lines) or "Nothing passes yet, so there is nothing to recheck."


def last_lines(output: str) -> list[str]:
    return [f"    {line}" for line in harmless(output).splitlines()[-5:]]
