"""The inputs and answers that tests spell out."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, pairwise

from msgspec import Struct

from passdown.exports.diffs.assertion import Strength
from passdown.exports.diffs.file_text import FileText
from passdown.exports.diffs.revision import suites_of
from passdown.exports.diffs.tokens import NULL, calls, literal, literals, tokens_of

REFUSAL = "refusal"  # The answer of code that raises an error.
_MAX_EXAMPLES = 500


class Example(Struct, frozen=True):
    inputs: frozenset[str]
    answer: frozenset[str]
    calls: frozenset[str]
    text: str
    is_row: bool = False
    """Its inputs and its answer cannot be told apart, so each holds both."""


def examples_in(test: FileText) -> list[Example]:
    return _examples(test.after, test.language, test.name.endswith(".json"))


@lru_cache(maxsize=64)  # The audit meets the same tests at commit after commit.
def _examples(text: str, language: str, is_json: bool) -> list[Example]:
    is_code = language not in ("", "bash")
    found = _asserted(text, language) if is_code else _listed(text, language, is_json)
    return list(islice(found, _MAX_EXAMPLES))


def _asserted(text: str, language: str) -> Iterator[Example]:
    [suite] = suites_of([text], language)
    set_up = {token for case in suite.cases.values() if not case.is_test for token in case.tokens}
    for case in suite.cases.values():
        for one in case.expectations:
            said, called = one.assertion, frozenset(case.calls)
            if said.relation == "row":
                values = frozenset(said.values + case.shared_values)
                yield Example(values, values, called, one.quote.text, is_row=True)
            elif said.strength >= Strength.NEAR or said.relation in ("is", "raises", "!="):
                inputs = literals(said.subject) or literals(tuple(case.tokens - {*said.expected}))
                inputs = inputs or literals(tuple(set_up))
                called = frozenset(calls(said.subject)) or called
                refuses = said.relation == "raises" or (
                    (said.relation, said.expected) == ("!=", (NULL,))
                    and said.subject[-1:] == ("result1",)
                )
                answer = frozenset([REFUSAL] if refuses else literals(said.expected))
                yield Example(frozenset(inputs), answer, called, one.quote.text)


def _listed(text: str, language: str, is_json: bool) -> Iterator[Example]:
    """From a script or a file of data: each line is one, or in JSON, each object."""
    records = re.findall(r"\{[^{}]*\}", text) if is_json else []
    lines = text.split("\n")
    if language:  # A script often runs on one line, and compares on the next.
        lines = [f"{line}\n{following}" for line, following in pairwise([*lines, ""])]
    for record in records or lines:
        words = re.findall(r"""[^\s,"'()\[\]{};:]+""", record[:500])
        values = frozenset([*literals(tokens_of(record[:500])), *map(literal, words)])
        if len(values) > 1:
            yield Example(values, values, frozenset(), " ".join(record.split()), is_row=True)
