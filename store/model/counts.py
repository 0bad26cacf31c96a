"""How many tests a check ran."""

from msgspec import Struct

from passdown.store.model.text import counted


class Tests(Struct, frozen=True):
    """What a test runner reported. An error counts as failed, an expected failure as skipped."""

    passed: int
    failed: int
    skipped: int

    def __add__(self, other: "Tests") -> "Tests":
        return Tests(
            self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped
        )

    @property
    def objection(self) -> str | None:
        """Why a run with these results is no evidence, whatever its exit status."""
        if self.failed:
            return f"{counted(self.failed, 'test')} failed"
        return None if self.passed else "no test passed"
