"""A proof: the check was red without the work, and is green with it."""

from typing import Literal

from msgspec import Struct

Outcome = Literal["proved", "green-before", "not-exercised", "unknown"]


class Proof(Struct, frozen=True):
    """What came of running today's tests on the code from before the work."""

    outcome: Outcome
    tests: list[str] = []  # Those that went from red to green, where the runner names them.
    changed_tests: list[str] = []  # Old ones that were green, and were rewritten for the work.
    detail: str = ""
