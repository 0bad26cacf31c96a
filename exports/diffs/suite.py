"""What a file of tests holds, in the same terms for every language."""

import re

from msgspec import Struct

from passdown.exports.diffs.assertion import Assertion, Strength
from passdown.exports.diffs.diff import Weight
from passdown.exports.diffs.tokens import Tokens, calls

SWALLOWED, UNREACHED, CONDITIONAL = "has its failure swallowed", "is never run", "may not be run"
OUTSIDE = ""  # The name of the case that holds what is in no function.
SKIP = re.compile(
    r"\b(?:mark|pytest|unittest)\.(?:skip|xfail|expectedFailure|importorskip)|\bSkipTest\b"
    r"|^@(?:skip|xfail|expectedFailure|Disabled|Ignore)|\.skipTest\(|\b[tb]\.(?:[sS]kip|todo)"
    r"|\b(?:it|test|describe|suite|context|this|ctx)(?:\.\w+)?\.(?:skip|todo|fixme|fail|runIf)"
    r"|^x(?:it|test|describe)\b|^#\[(?:ignore|should_panic\]|cfg\((?:any\(\)|not\(test|false))"
    r"""|\bSkip *= *"|\bmarkTestSkipped|^skip(?:$| +["'])|\b__test__ *= *False"""
    r"|^// ?(?:go:|\+)build\b"
)


_PLATFORM = re.compile(r"(?i)platform|os\.name|GOOS|\bwin|version_info|pypy|build !?\w+\.|Short")


class Quote(Struct, frozen=True):
    line: int
    text: str

    @property
    def weight(self) -> Weight:
        """As a skip. One that is for another platform may leave the test running here."""
        if _PLATFORM.search(self.text):
            return "possible" if re.search(r"(?i)\bwin|darwin|\bnt\b|pypy", self.text) else "likely"
        return "certain"


class Expectation(Struct):
    """An assertion where it stands. A row of a table of cases is one too."""

    assertion: Assertion
    quote: Quote
    hindrance: str = ""
    """Why it may not get to fail, if so."""
    is_hollow: bool = False
    """It cannot fail as it is written, whatever its variables hold."""


class Case(Struct):
    """A test, a helper, or all that is outside them."""

    name: str
    quote: Quote
    is_test: bool = False
    expectations: list[Expectation] = []
    skips: list[Quote] = []
    stand_ins: dict[str, Quote] = {}
    """The names that it defines, overwrites or mocks."""
    tokens: set[str] = set()
    calls: set[str] = set()

    def asserts_the_same_as(self, other: "Case") -> bool:
        own, others = ([(e.assertion, e.hindrance) for e in c.expectations] for c in (self, other))
        return own == others

    @property
    def tested(self) -> set[str]:
        """The functions and attributes whose results it asserts on."""
        subjects = [one.assertion.subject for one in self.expectations]
        ends = [subject[-1] for subject in subjects if subject[-2:-1] == (".",)]
        return {*ends, *(name for subject in subjects for name in calls(subject))}

    @property
    def shared_values(self) -> Tokens:
        """The literals that hold for every row of its table."""
        assertions = [one.assertion for one in self.expectations]
        return tuple(v for one in assertions if one.relation != "row" for v in one.values)

    @property
    def strength(self) -> Strength:
        """That of its best assertion. A row is as strong as what is asserted of it."""
        assertions = [one.assertion for one in self.expectations]
        stated = [one.strength for one in assertions if one.relation != "row"]
        return max(stated, default=Strength.EXACT if assertions else Strength.NONE)


class Suite(Struct):
    cases: dict[str, Case]
    focus: list[Quote] = []
    """Marks such as `it.only`, which turn every other test off."""
    imports: dict[str, str] = {}
    """The module that each name comes from."""

    @property
    def expectations(self) -> list[Expectation]:
        return [one for case in self.cases.values() for one in case.expectations]

    @property
    def tests(self) -> dict[str, Case]:
        return {key: case for key, case in self.cases.items() if case.is_test}
