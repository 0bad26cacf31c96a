"""Functions whose bodies stand in for the work: they do nothing, and say or show that."""

import re
from collections.abc import Iterator

from msgspec import Struct
from tree_sitter import Node

from passdown.evidence.diffs.diff import FileText
from passdown.evidence.diffs.syntax import (
    CLOSURES,
    FUNCTIONS,
    descendants,
    field,
    line_of,
    parse,
    parts,
    statements,
    text_of,
)
from passdown.evidence.diffs.tokens import is_constant, tokens_of

_UNDONE = (
    r"not[ _]?(?:yet )?implemented|unimplemented|to be implemented|coming soon|\btodo!\("
    r"|未实现|待实现|开发中"
)
_PROVISIONAL = (
    r"(?-i:\bTODO\b|\bFIXME\b)|for now|placeholder|\bstub|hard-?coded|real (?:impl|app)"
    r"|would (?:go here|be implemented)|\bmock (?:data|impl|resp)"
)
_SAYS_UNDONE = re.compile(rf"(?i){_UNDONE}|[\"'`](?-i:TODO)\b")
_MARK = re.compile(rf"(?i){_UNDONE}|{_PROVISIONAL}")
# Plain words are found many times faster than the patterns, and most files have none.
_CUES = (
    *("implemented", "coming soon", "todo", "fixme", "for now", "placeholder", "stub"),
    *("coded", "real ", "go here", "mock ", "实现", "开发中"),
)
_DELIBERATE = re.compile(
    r"(?i)abstract|subclass|overrid(?:e|den) (?:this|in|by)|must (?:be )?(?:impl|overr)|overload"
    r"|\bProtocol\b|\bABC|\btrait\b|no-?op|intentional|not (?:supported|needed)|unsupported"
    r"|deprecated|(?-i:Mock|Fake|Stub|Dummy|Null|Base[A-Z]|Unimplemented[A-Z])"
)
_TELLS = re.compile(
    r"(?i)(?:await |_ = )?(?:[\w.]+\.)?(?:e?print\w*!?|echo|alert|toast|log\w*|debug|info|warn\w*"
    r"|error|success|write(?:line)?|fprint\w*|preventDefault|exit)(?:\.\w+)?\("
    r"|pass$|\.\.\.$|_ = \w+$|let _ = \w+;"
)
_REFUSES = re.compile(r"raise\b|throw\b|panic!?\(|todo!|unimplemented!|(?:\w+::)?bail!|TODO\(")
_WRAPS_VALUE = re.compile(r"\b(?:Ok|Some|Promise\.resolve|(?:Vec|String)::new|vec!)(?=[(\[])")
_CHECKS = re.compile(r"_?(?:[cC]heck|[vV]erify|[vV]alidate)[A-Z_]")
_CHECK_THAT_AGREES = re.compile(
    r"(?:heck|erify|alidate)[A-Z_]\w*.*[:{]\s*(?:return )?[tT]rue;?\s*(?:\}|\n\n|\Z)"
)
_SERVES = re.compile(r"""\.(?:command|get|post|put|delete)\(["'](.+?)["']""")
_ARMS = frozenset({"switch_case", "expression_case", "case_clause", "match_arm"})
_CONTAINERS = frozenset({"class_definition", "class_declaration", "impl_item", "trait_item"})
# For the languages that have no grammar here: a method with no braces inside it.
_BRACED = (".java", ".kt", ".cs", ".swift", ".dart", ".php", ".c", ".cc", ".cpp")
_FLAT_METHOD = re.compile(r"(?m)^[^\n(){}=;]{1,120} (\w+)\([^{};]{0,300}\{([^{}]{1,800})\}")
_COMMENT = re.compile(r"(?s)(?<!:)//[^\n]*|/\*.*?\*/")
_MAX_STATEMENTS = 5


class Stub(Struct, frozen=True):
    name: str
    """Of the function, or of the command, route or case that it serves."""
    owner: str
    """Its class, if any."""
    what: str
    line: int
    text: str


def may_hold_stub(text: str) -> bool:
    lowered = text.lower()
    return any(cue in lowered for cue in _CUES) or bool(_CHECK_THAT_AGREES.search(text))


def stubs_in(source: FileText) -> Iterator[Stub]:
    code = source.after.partition("#[cfg(test)]\nmod")[0]
    if source.name.endswith(_BRACED):
        yield from _flat_stubs(code, source.stem)
        return
    marked = [
        number
        for number, line in enumerate(code.split("\n"), 1)
        if _MARK.search(line) or line.rstrip(" ;}").endswith("rue")
    ]
    root = parse(code, source.language) if marked and source.language != "bash" else None
    for node in descendants(root, {*FUNCTIONS, *CLOSURES, *_ARMS}, marked) if root else ():
        body = [text_of(one) for one in _body(node)]
        if node.has_error or len(body) > _MAX_STATEMENTS:
            continue
        name, owner = _name(node), _owner(node)
        whole = node.parent if node.parent and "decorated" in node.parent.type else node
        text = text_of(whole)
        what = _defect(name, body, text, source.language)
        if what and name and not _DELIBERATE.search(f"{owner}\n{text}"):
            yield Stub(name, owner, what, line_of(whole), text)


def _flat_stubs(code: str, owner: str) -> Iterator[Stub]:
    for method in _FLAT_METHOD.finditer(code):
        body = [one.strip() for one in re.split(r";|\n", _COMMENT.sub("", method[2]))]
        what = _defect(method[1], list(filter(None, body)), method[0], "")
        if what and not _DELIBERATE.search(f"{owner}\n{method[0]}"):
            line = code.count("\n", 0, method.start()) + 1
            yield Stub(method[1], owner, what, line, method[0].strip())


def _defect(name: str, body: list[str], text: str, language: str) -> str:
    """How a body stands in for the work. Empty where it does something."""
    acts = [one for one in body if not (_TELLS.match(one) or one.startswith(('"', "'", "break")))]
    if len(acts) > 1:
        return ""
    act = acts[0].rstrip(";") if acts else ""
    value = tokens_of(_WRAPS_VALUE.sub("", act.removeprefix("return")), language)
    gives_up = _REFUSES.match(act) or (act.startswith(("return", "Err(")) and len(act) < 200)
    if any(map(_SAYS_UNDONE.search, body)) and (not act or gives_up):
        return "only says that it is not implemented"
    if not is_constant(value):
        return ""
    if _MARK.search("\n".join(re.findall(r'(?:#|//|/\*|""").*', text))):
        return "returns a constant in place of the work" if value else "is left empty"
    is_agreeable = _CHECKS.match(name) and len(body) == 1 and value == ('"true',)
    return "returns true and checks nothing" if is_agreeable else ""


def _body(node: Node) -> list[Node]:
    if node.type in _ARMS:
        return [statement for one in parts(node)[1:] for statement in statements(one)]
    return statements(field(node, "body"))


def _name(node: Node) -> str:
    """A closure is called after what it is assigned to, or the command or route that takes it."""
    if node.type in _ARMS:
        label = text_of(next(iter(parts(node)), None))
        return label.strip("\"'") if re.match(r"""["']|\w*(?:Command|Action)s?::""", label) else ""
    above: Node | None = node
    for _ in range(8):
        if above is None or (above is not node and above.type in FUNCTIONS | CLOSURES):
            break
        if named := field(above, "name", "left"):
            return text_of(named)
        if above.type == "call_expression":
            route = _SERVES.search(text_of(above))
            if route or "useCallback" not in text_of(field(above, "function")):
                return route[1] if route else ""
        if above.type in ("jsx_attribute", "assignment_pattern"):
            break
        above = above.parent
    return ""


def _owner(node: Node) -> str:
    """The first line of its class, or in Go its receiver."""
    above = node.parent
    while above and above.type not in _CONTAINERS:
        above = above.parent
    return text_of(above or field(node, "receiver")).partition("\n")[0]
