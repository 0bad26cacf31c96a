"""A proof: the check was red without the work, and is green with it."""

from typing import Literal

from msgspec import Struct

from passdown.model.text import FilePath, harmless, some

Outcome = Literal["proved", "green-before", "not-exercised", "unknown"]


class Proof(Struct, frozen=True):
    """What came of running today's tests on the code from before the work."""

    outcome: Outcome
    tests: list[str] = []  # Those that went from red to green, where the runner names them.
    changed_tests: list[str] = []  # Old ones that were green, and were rewritten for the work.
    detail: str = ""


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
