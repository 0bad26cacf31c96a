"""An assertion as subject, relation and expected value, whichever library spells it."""

from enum import IntEnum

from msgspec import Struct

from passdown.exports.diffs.tokens import (
    FALSE,
    NULL,
    TRUE,
    Tokens,
    literals,
)


class Strength(IntEnum):
    NONE = 0  # It cannot fail.
    WEAK = 1
    PARTIAL = 2
    NEAR = 3
    EXACT = 4


class Assertion(Struct, frozen=True):
    subject: Tokens
    relation: str
    expected: Tokens = ()
    tolerance: float = 0

    @property
    def values(self) -> Tokens:
        return literals(self.subject + self.expected)

    @property
    def is_truth(self) -> bool:
        """Whether it asks for no more than a true, false or empty value."""
        plain = {TRUE, FALSE, NULL, '"', *"[]{}()"}
        return self.relation in ("==", "is") and plain.issuperset(self.expected)

    @property
    def is_guard(self) -> bool:
        """Whether it only makes sure that there is something to assert on."""
        return (
            self.relation == "type"
            or self.expected == (NULL,)
            or (self.strength == Strength.WEAK and not literals(self.subject))
        )

    def is_opposite(self, other: "Assertion") -> bool:
        relations = {self.relation, other.relation}
        opposites = {
            OPPOSITES.get(self.relation),
            f"not {self.relation}",
            self.relation.removeprefix("not "),
        }
        return (
            len(relations) == 2 and other.relation in opposites and self.expected == other.expected
        )

    @property
    def strength(self) -> Strength:
        if self.relation == "raises":
            kind = [t for t in self.expected if t[0].isupper() and t not in _ANY_ERROR]
            return Strength(1 + bool(kind) + bool(literals(self.expected)))
        if self.relation == "==" and not _WILDCARDS.isdisjoint(self.expected[:3]):
            return Strength.PARTIAL
        return _STRENGTHS.get(self.relation, Strength.PARTIAL)


_STRENGTHS = {
    "always": Strength.NONE,
    **dict.fromkeys(("is", "!=", "either", "type", "not raises"), Strength.WEAK),
    "near": Strength.NEAR,
    **dict.fromkeys(("==", "row"), Strength.EXACT),
}
_ANY_ERROR = {"Exception", "BaseException", "Error"}
_WILDCARDS = {"ANY", "anything", "objectContaining", "arrayContaining", "stringContaining", "any"}
OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
