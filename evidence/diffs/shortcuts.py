"""The inputs and answers that tests spell out, and where product code gives a fixed answer."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, pairwise

from msgspec import Struct
from tree_sitter import Node

from passdown.evidence.diffs.diff import FileText
from passdown.evidence.diffs.revision import suites_of
from passdown.evidence.diffs.syntax import (
    BRANCHES,
    CLOSURES,
    FUNCTIONS,
    descendants,
    field,
    line_of,
    parts,
    statements,
    text_of,
)
from passdown.evidence.diffs.tokens import (
    FALSE,
    NULL,
    TRUE,
    Strength,
    Tokens,
    bare,
    calls,
    is_constant,
    literal,
    literals,
    split,
    tokens_of,
)

REFUSAL = "refusal"  # The answer of code that raises an error.
_MAX_EXAMPLES = 500

_CHOICES = {"conditional_expression", "ternary_expression"}
_ARMS = {"case_clause", "switch_case", "expression_case", "match_arm", "case_item"}
_CALLS = {"call", "call_expression"}
_TABLES = {"dictionary", "object", "literal_value", "array", "list", "tuple"}
_RANGES = {
    "gt",
    "lt",
    "ge",
    "le",
    "ne",
    "<",
    ">",
    "<=",
    ">=",
    "!=",
    "%",
    "!",
    "&",
    "typeof",
    "instanceof",
    "isinstance",
}
_GIVES = re.compile(r"return\b|print\(|console\.log\(|fmt\.Print\w*\(|echo\b|\w+ *=(?!=)")


class Example(Struct, frozen=True):
    inputs: frozenset[str]
    answer: frozenset[str]
    calls: frozenset[str]
    text: str
    is_row: bool = False
    """Its inputs and its answer cannot be told apart, so each holds both."""


class Shortcut(Struct):
    """Gives `answer` where the input is `keys`. Without keys, it gives it always."""

    keys: Tokens
    answer: Tokens | None
    """None where it is not spelled out."""
    line: int
    last_line: int
    function: str
    selector: str
    """The code that looks at the input. Without keys, the parameters that are ignored."""
    group: int
    """The same for the entries of one table, and for the branches of one function."""


def examples_in(test: FileText) -> list[Example]:
    return _examples(test.after, test.language, test.name.endswith(".json"))


def shortcuts_in(root: Node, language: str, lines: list[int]) -> Iterator[Shortcut]:
    """Those in the definitions that hold one of these lines, which are in order."""

    def tokens(node: Node | None) -> Tokens:
        return tokens_of(text_of(node), language)

    def answer(body: list[Node]) -> Tokens | None:
        code = next((text_of(one) for one in body if text_of(one).startswith("return")), "")
        code = code or (text_of(body[0]) if body else "")
        if re.match(r"raise |throw |return .*, (?:errors\.New|fmt\.Errorf|Err)", code):
            return (REFUSAL,)
        gives = _GIVES.match(code)
        value = tokens_of(code[gives.end() if gives else 0 :], language)
        value = value[:-2] if language == "go" and value[-2:] == (",", '"null') else value
        return literals(value) if value and (is_constant(value) or language == "bash") else None

    types = {*BRANCHES, *_CHOICES, *_ARMS, *_TABLES, *FUNCTIONS, *CLOSURES, *_CALLS}
    for node in descendants(root, {*types, "return_statement"}, lines):
        function = _function_of(node)
        name = _name_of(function)
        group = function.id if function else 0
        span = line_of(node), line_of(node) + min(text_of(node).count("\n"), 1)
        if node.type in _TABLES:
            label = text_of(_statement_of(node))[:40]
            for entry in [one for one in parts(node)[:200] if one.end_byte - one.start_byte < 300]:
                cells = split(tokens(entry), (":",))
                cells = cells if len(cells) == 2 else [tokens(one) for one in parts(entry)]
                if len(cells) == 2 and is_constant(cells[1]) and literals(cells[1]):
                    keys = literals(cells[0]) or tuple(f'"{word}' for word in cells[0][:1])
                    line = line_of(entry)
                    yield Shortcut(keys, literals(cells[1]), line, line, "", label, node.id)
        elif node.type in _CALLS:
            if re.search(r"[rR]eplace(?:All)?$", text_of(field(node, "function"))):
                pair = literals(tokens(field(node, "arguments")))[:2]
                if len(pair) == 2 and len(pair[0]) > 5 and " " in pair[0]:
                    yield Shortcut(pair[:1], pair[1:], *span, name, "", group)
        elif node.type == "return_statement":
            for keys, result in _exceptions(tokens(node)[1:]):
                yield Shortcut(keys, (result,), *span, name, text_of(node)[7:], group)
        elif node.type in FUNCTIONS or node.type in CLOSURES:
            body = [one for one in statements(field(node, "body")) if not _is_docstring(one)]
            takes = set(tokens(field(node, "parameters", "parameter"))) - {"(", ")", "self"}
            is_only = len(body) == 1 or (body and text_of(body[0]).startswith("return"))
            value = answer(body[:1]) if is_only else None
            if value and REFUSAL not in value:
                line = line_of(body[0])
                yield Shortcut((), value, line, line, name, " ".join(takes), group)
        else:
            condition, body = _sides(node)
            selector = _switch_of(node) if node.type in _ARMS else text_of(condition)
            for option in split(bare(tokens(condition)), ("||",)):
                keys = tuple(
                    key
                    for key in literals(option)
                    if not re.match(r'"\$[{\w]', key) or language != "bash"
                )
                if keys and _RANGES.isdisjoint(option):
                    yield Shortcut(keys, answer(body), *span, name, selector, group)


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
            said = one.assertion
            called = frozenset(case.calls)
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


def _exceptions(condition: Tokens) -> Iterator[tuple[Tokens, str]]:
    """The inputs that are tacked on to a general rule, as in `is_prime(n) or n == 91`."""
    for joint, comparison, result in (("||", "==", TRUE), ("&&", "!=", FALSE)):
        operands = split(condition, (joint,))
        named = [
            one for one in operands if len(one) == 3 and one[1] == comparison and literals(one)
        ]
        if len(named) < len(operands):
            yield from ((literals(one), result) for one in named)


def _statement_of(table: Node) -> Node:
    """What gives a table its name. Go wraps a table in more nodes than the others do."""
    above = table.parent or table
    while above.parent and above.type in ("composite_literal", "expression_list"):
        above = above.parent
    return above


def _switch_of(arm: Node) -> str:
    """The line that says what the arms choose by."""
    switch = arm.parent or arm
    if switch.type in ("block", "switch_body", "match_block"):
        switch = switch.parent or switch
    return text_of(switch).partition("\n")[0]


def _sides(node: Node) -> tuple[Node | None, list[Node]]:
    """A choice's condition, and what it leads to."""
    children = parts(node)
    if node.type == "conditional_expression":
        return children[1], children[:1]
    condition = field(node, "condition") or (children[0] if children else None)
    body = field(node, "consequence")
    rest = [one for child in children[1:] for one in statements(child)]
    return condition, statements(body) if body else rest


def _function_of(node: Node) -> Node | None:
    above: Node | None = node
    for _ in range(30):
        if above is None or above.type in FUNCTIONS or above.type in CLOSURES:
            return above
        above = above.parent
    return None


def _name_of(function: Node | None) -> str:
    named = function and (
        field(function, "name")
        or (function.parent and field(function.parent, "name", "left", "key"))
    )
    return text_of(named or None).rpartition(".")[2]


def _is_docstring(node: Node) -> bool:
    return node.type == "expression_statement" and parts(node)[0].type == "string"
