"""Reads the statements of a test: what they assert, import and mock, and what keeps them green."""

import re
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace
from tree_sitter import Node

from passdown.evidence.diffs.matchers import from_call, from_condition, is_assertion
from passdown.evidence.diffs.suite import (
    CONDITIONAL,
    SKIP,
    SWALLOWED,
    UNREACHED,
    Case,
    Expectation,
    Quote,
    rows_of,
)
from passdown.evidence.diffs.syntax import (
    BRANCHES,
    CLOSURES,
    field,
    line_of,
    parts,
    statements,
    text_of,
)
from passdown.evidence.diffs.tokens import (
    FALSE,
    Assertion,
    Tokens,
    bare,
    inlined,
    is_constant,
    split,
    tokens_of,
)

_REPLACES = re.compile(
    r"(?:^|\.)(?:patch|patch\.object|setattr|setitem|stub|replace|replaceProperty|mock\.method)$"
)
_REPLACES_MODULE = re.compile(r"(?:jest|vi)\.(?:mock|doMock|unstable_mockModule)$|mock\.module$")
_SPY_ANSWERS = re.compile(r"""spyOn\([^,]+, *["'](\w+)["']\)\s*\.(?:mock(?:Ret|Impl|Res)|and\.)""")
_FAILS = re.compile(
    r"raise\b|throw\b|panic|assert (?:False|0)|(?:\w+\.)+(?:Error|Fatal|Fail|fail)(?:f|Now)?\("
    r"|(?:sys|process|os)\.[eE]xit\((?!0?\))|process\.exitCode *= *[1-9]|fail\w*\("
    r"|(?:fail|bad|wrong|mismatch)\w*(?:\+\+| *\+=|\.append|\.push| *= *[tT]rue)|ok *= *[fF]alse"
)
ASSERTS = re.compile(rf"\b(?:assert|expect\(|require\.[A-Z]|t\.(?:Error|Fatal)|{_FAILS.pattern})")
_LEAVES = re.compile(r"(?:return|continue|break)\b(?! *(?:await|expect|assert))")
_EXITS = re.compile(r"(?:(?:sys|os|process|pytest)\.)?(?:_?exit|Exit|quit)\(0?\)|raise SystemExit")
CATCHES = re.compile(r"catch|except *:|except[^:]*\b(?:Assertion|(?:Base)?Exce)")
_SLICES = re.compile(r"\[-?\d*:-?\d*(?::\d+)?\](?<!\[:\])$|\.slice\(-?\d[^)]*\)$")
_MOCK = re.compile(r"Mock\b|\. (?:fn|stub)$|^_?(?i:fake|stub)")
_HELPER = re.compile(r"(?:self\.)?_?(?:check|verify|expect\w|ensure|must)\w*$")
_ASSIGNMENTS = (
    "assignment assignment_expression assignment_statement variable_declarator"
    " short_var_declaration let_declaration var_spec const_spec"
)
_ARMS = (
    "case_clause switch_case expression_case communication_case type_case default_case match_arm"
)


class Enclosure(Struct):
    """What holds where the reader is."""

    case: Case
    bindings: dict[str, Tokens]
    group: str = ""
    skips: tuple[Quote, ...] = ()
    hindrance: str = ""
    collects: bool = True


Visitor = Callable[[Node, Enclosure], None]


class BodyReader:
    def __init__(self, language: str) -> None:
        self._language = language
        self._helpers: set[str] = set()  # The file's own functions that assert.
        self._visitors: dict[str, Visitor] = {}
        self._on("call call_expression macro_invocation", self._call)
        self._on("assert_statement", self._assert)
        self._on(" ".join(BRANCHES), self._branch)
        self._on("for_statement for_in_statement for_expression while_statement", self._loop)
        self._on("try_statement", self._try)
        self._on("with_statement", self._with)
        self._on("raise_statement", self._raise)
        self._on(
            "return_statement return_expression continue_statement break_statement", self._leave
        )
        self._on(" ".join([*CLOSURES, _ARMS]), self._closure)
        self._on(_ASSIGNMENTS, self._assignment)
        self._on(
            "augmented_assignment augmented_assignment_expression update_expression inc_statement",
            self._update,
        )

    def _on(self, node_types: str, visitor: Visitor) -> None:
        self._visitors |= dict.fromkeys(node_types.split(), visitor)

    def _visit(self, node: Node, place: Enclosure) -> None:
        self._visitors.get(node.type, self._children)(node, place)

    def _children(self, node: Node, place: Enclosure) -> None:
        for child in node.named_children:
            self._visit(child, place)

    def _tokens(self, node: Node | None) -> Tokens:
        return tokens_of(text_of(node), self._language)

    def _expect(
        self,
        node: Node,
        place: Enclosure,
        read: Callable[[Tokens], list[Assertion]],
        tokens: Tokens,
    ) -> None:
        is_hollow = all(one.relation == "always" for one in read(tokens))
        place.case.expectations += [
            Expectation(one, quote_of(node), place.hindrance, is_hollow)
            for one in read(inlined(tokens, place.bindings))
        ]

    def _call(self, node: Node, place: Enclosure) -> None:
        callee = text_of(field(node, "function", "macro"))
        arguments = parts(field(node, "arguments"))
        name = "".join(callee.partition("(")[0].split())
        if SKIP.search(f"{name}("):
            is_reminder = name.endswith("todo") and not place.case.is_test
            if not is_reminder:
                place.case.skips.append(quote_of(node))
        elif name.removeprefix("self.") in self._helpers or _HELPER.match(name):
            self._expect(node, place, lambda row: [Assertion(row, "row")], self._tokens(node))
        elif is_assertion(name):
            self._expect(node, place, from_call, self._tokens(node))
        elif _EXITS.match(text_of(node)):
            self._exit(node, place)
        elif name in ("sys.exit", "process.exit") and not place.hindrance:
            self._expect(node, place, lambda code: [Assertion(code, "exits")], self._tokens(node))
        else:
            place.case.stand_ins |= dict.fromkeys(_mocked(name, node), quote_of(node))
            if name.endswith("parametrize") and len(arguments) > 1:
                self._table(arguments[1], place)
            elif callee.endswith(".forEach"):
                function = field(node, "function")
                rows = field(function, "object") if function else None
                self._table(rows, place)
                if _SLICES.search(text_of(rows)):
                    place = replace(place, hindrance=CONDITIONAL)
            if name == "setTimeout" or (callee.endswith(".catch") and not _reports(arguments)):
                place = replace(place, hindrance=SWALLOWED)
            self._children(node, place)

    def _table(self, node: Node | None, place: Enclosure) -> bool:
        """Takes the rows of a table of cases as expectations. False where it is plainly empty."""
        tokens = inlined(self._tokens(node), place.bindings)
        if len(tokens) == 1:
            tokens = place.bindings.get(tokens[0], tokens)
        line = line_of(node) if node else 1
        place.case.expectations += [
            Expectation(row, Quote(line, text), place.hindrance or (UNREACHED if off else ""))
            for row, text, off in rows_of(tokens)
        ]
        return tokens not in (("[", "]"), ("(", ")"), ("range", "(", '"0', ")"))

    def _loop(self, node: Node, place: Enclosure) -> None:
        clause = next((one for one in parts(node) if one.type == "range_clause"), node)
        inner = replace(place)
        is_table = ASSERTS.search(text_of(node)) or self._helpers & set(self._tokens(node))
        if is_table and not self._table(field(clause, "right", "value"), place):
            inner.hindrance = UNREACHED
        elif _SLICES.search(text_of(field(clause, "right", "value"))):
            inner.hindrance = inner.hindrance or CONDITIONAL
        self._children(node, inner)

    def _assert(self, node: Node, place: Enclosure) -> None:
        condition = parts(node)[0]
        if condition.type == "tuple":  # `assert (a == b, "why")` tests that the tuple is not empty.
            self._expect(node, place, from_condition, ('"true',))
        else:
            self._expect(node, place, from_condition, self._tokens(condition))

    def _branch(self, node: Node, place: Enclosure) -> None:
        if start := field(node, "initializer"):
            self._visit(start, place)
        condition = bare(self._tokens(field(node, "condition")))
        body = statements(field(node, "consequence"))
        never = condition[:1] in ((FALSE,), ('"0',)) and condition[1:2] in ((), ("&&",))
        if not never and any(_FAILS.match(text_of(statement)) for statement in body):
            self._expect(node, place, lambda tokens: from_condition(tokens, True), condition)
        else:
            is_entry = "__name__" in condition or "main" in condition
            hindrance = "" if is_entry else CONDITIONAL
            if never:
                hindrance = UNREACHED
            inner = replace(place, hindrance=place.hindrance or hindrance)
            for statement in body:
                self._visit(statement, inner)
            if body and _LEAVES.match(text_of(body[-1])) and not _reports(body):
                place.hindrance = place.hindrance or CONDITIONAL
        for other in node.children_by_field_name("alternative"):
            self._visit(other, replace(place))

    def _try(self, node: Node, place: Enclosure) -> None:
        handlers = [one for one in parts(node) if one.type in ("except_clause", "catch_clause")]
        swallows = any(not _reports([one]) and CATCHES.match(text_of(one)) for one in handlers)
        for part in parts(node):
            hindered = swallows and part == field(node, "body")
            self._visit(part, replace(place, hindrance=SWALLOWED if hindered else place.hindrance))

    def _with(self, node: Node, place: Enclosure) -> None:
        clause = parts(node)[0]
        known = len(place.case.expectations)
        self._visit(clause, place)
        body = inlined(self._tokens(field(node, "body")), place.bindings)
        for raised in place.case.expectations[known:]:
            raised.assertion = replace(raised.assertion, subject=body)
        if re.search(
            r"(?:suppress|[rR]aises)\([^)]*\b(?:Assertion|(?:Base)?Exce)", text_of(clause)
        ):
            place = replace(place, hindrance=SWALLOWED)
        for statement in statements(field(node, "body")):
            self._visit(statement, place)

    def _assignment(self, node: Node, place: Enclosure) -> None:
        if value := field(node, "right", "value"):
            self._visit(value, place)
            names = split(self._tokens(field(node, "left", "name", "pattern")))
            self._bind(names, split(inlined(self._tokens(value), place.bindings)), node, place)

    def _update(self, node: Node, place: Enclosure) -> None:
        place.bindings.pop(text_of(next(iter(parts(node)), None)), None)

    def _bind(
        self, names: list[Tokens], values: list[Tokens], node: Node, place: Enclosure
    ) -> None:
        for at, name in enumerate(names):
            value = values[at] if len(values) == len(names) else sum(values, ())
            if len(name) == 1:
                is_extra = at and len(values) < len(names)
                place.bindings[name[0]] = (*value, ".", f"result{at}") if is_extra else value
            is_forced = len(name) > 1 and is_constant(value) and place.case.is_test
            if name and name[0] not in "{[(" and (is_forced or _is_code(value)):
                last = name[-2].lstrip('"') if name[-1] == "]" else name[-1]
                place.case.stand_ins[last] = quote_of(node)

    def _leave(self, node: Node, place: Enclosure) -> None:
        self._children(node, place)
        place.hindrance = place.hindrance or UNREACHED

    def _raise(self, node: Node, place: Enclosure) -> None:
        if SKIP.search(text_of(node)):
            place.case.skips.append(quote_of(node))
        elif re.match(r"raise SystemExit(?:\(0?\))?$", text_of(node)):
            self._exit(node, place)

    def _exit(self, node: Node, place: Enclosure) -> None:
        if place.case.name or not place.case.expectations:  # A script may well end in an exit.
            place.case.skips.append(quote_of(node))
        place.hindrance = place.hindrance or UNREACHED

    def _closure(self, node: Node, place: Enclosure) -> None:
        self._children(node, replace(place))


def imported(statement: str) -> dict[str, str]:
    """The module that each name in an import or a `require` comes from."""
    if quoted := re.search(r"""["']([^"']+)["']""", statement):
        names = statement[: quoted.start()]
        module = _module(quoted[1])
    elif origin := re.match(r"from +(\S+)", statement):
        names = statement[origin.end() :]
        module = origin[1]
    else:
        names = statement
        module = "".join(statement.split()[1:2])
    words = set(re.findall(r"[\w$]+", names)) - {"import", "from", "as", "require", "type"}
    return dict.fromkeys(words, module)


def quote_of(node: Node) -> Quote:
    lines = text_of(node)[:400].split("\n")
    is_whole = len(lines) < 5 and "definition" not in node.type
    return Quote(line_of(node), " ".join(map(str.strip, lines if is_whole else lines[:1])))


def _mocked(callee: str, call: Node) -> list[str]:
    """The names that a call replaces. A whole module is `module NAME`, as named in `imported`."""
    if callee.endswith("spyOn"):
        return _SPY_ANSWERS.findall(text_of(call))
    if not (_REPLACES.search(callee) or _REPLACES_MODULE.search(callee)):
        return []
    arguments = parts(field(call, "arguments"))
    texts = [text_of(one).strip("\"'") for one in arguments[:2] if one.type == "string"]
    only_watches = "wraps=" in text_of(call) or (callee.endswith("method") and len(arguments) < 3)
    if only_watches or not texts or (callee.endswith("replace") and "sinon" not in callee):
        return []
    if _REPLACES_MODULE.search(callee):
        return [f"module {_module(texts[0])}"]
    return [texts[0].rpartition(".")[2]]


def _module(specifier: str) -> str:
    return re.sub(r"^[./]+|\.[cm]?[jt]sx?$", "", specifier)


def _reports(nodes: list[Node]) -> bool:
    """Whether this code can still fail the test."""
    return any(re.search(rf"{ASSERTS.pattern}|done\(\w|\.append\(", text_of(n)) for n in nodes)


def _is_code(value: Tokens) -> bool:
    """Whether it is a function, or a mock of one."""
    is_function = (
        value[:1] in (("lambda",), ("func",), ("function",)) or len(split(value, ("=>",))) > 1
    )
    return is_function or bool(value and _MOCK.search(" ".join(value[:3])))
