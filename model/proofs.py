"""A proof: the check was red without the work, and is green with it."""

from collections.abc import Container
from typing import Literal

from msgspec import Struct, structs

from passdown.model.text import FilePath, harmless, one_line, some

Outcome = Literal["proved", "green-before", "not-exercised", "unknown"]

MOST_TESTS = 100  # A proof names no more.
SPENT = "what is red without the work already proves another feature"

_ADVICE: dict[Outcome, str] = {
    "green-before": " To prove it, add a test that fails without the work.",
    "not-exercised": " To prove it, add a test that calls the new code and checks the result.",
}


class Proof(Struct, frozen=True):
    """What came of running today's tests on the code from before the work."""

    outcome: Outcome
    tests: list[str] = []  # Those that went from red to green, where the runner names them.
    changed_tests: list[str] = []  # Old ones that were green, and were rewritten for the work.
    detail: str = ""

    @property
    def holds(self) -> bool:
        return self.outcome == "proved"

    @property
    def names_all_tests(self) -> bool:
        return 0 < len(self.tests) < MOST_TESTS

    def without(self, spent: Container[str]) -> "Proof":
        """A test proves one feature only."""
        left = [name for name in self.tests if name not in spent]
        return self.as_spent() if self.tests and not left else structs.replace(self, tests=left)

    def as_spent(self) -> "Proof":
        return structs.replace(self, outcome="green-before", tests=[], detail=SPENT)

    def summary(self) -> str:
        tests = f" ({some([one_line(name, 100) for name in self.tests], 2)})" if self.tests else ""
        return f"{self.outcome}: {self.detail}{tests}"

    def line(self) -> str:
        """For the agent, with what would prove the feature."""
        return f"Proof, {self.summary()}.{_ADVICE.get(self.outcome, '')}"


class AboutFile(Struct, frozen=True):
    path: FilePath
    text: str


class OldTests(Struct, frozen=True):
    """What came of running the tests that the work changed, as they were before it."""

    changed: list[str] = []  # Green before the work, and rewritten for it.
    diffs: list[AboutFile] = []  # Of the files that hold those.
    doubts: list[AboutFile] = []

    def describe(self) -> str:
        return f"Old tests rewritten for it: {some(self.changed)}"

    def diff_lines(self) -> list[str]:
        lines = (line for diff in self.diffs for line in (diff.path, *diff.text.splitlines()))
        return [harmless(line) for line in lines]
