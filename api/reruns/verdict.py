"""What a check that was run again has to say."""

from pathlib import Path

from passdown.exports.recheck import Run
from passdown.store import process
from passdown.store.model.counts import Tests
from passdown.store.model.text import one_line

MASKED = Run("could not run", "a secret was masked out of its command")


def judge(outcome: process.Outcome, timeout: float, tests: Tests | None = None) -> Run:
    """Tells a check that said no from one that never got to say anything."""
    output = outcome.tail.strip()
    if outcome.exit is None:
        return Run("could not run", f"timed out after {timeout:g} s", output=output)
    if outcome.exit in (126, 127):
        cause = "not executable" if outcome.exit == 126 else "not found"
        return Run("could not run", f"exit {outcome.exit}: a command was {cause}", output=output)
    if outcome.exit == 0 and tests and tests.objection:
        return Run("failed", f"exit 0, but {tests.objection}", output=output)
    return Run("failed" if outcome.exit else "succeeded", f"exit {outcome.exit}", output=output)


def unless_wrapper_is_broken(run: Run, wrapper: str, folder: Path, timeout: float) -> Run:
    """A sandbox that does not start fails every check, and that says nothing about them."""
    if wrapper and run.outcome == "failed":
        trial = process.run(process.wrapped("true", wrapper), folder, timeout)
        if trial.exit != 0:
            cause = f"the `check_wrapper`, `{one_line(wrapper, 80)}`, does not work"
            return Run("could not run", cause, output=trial.tail.strip())
    return run
