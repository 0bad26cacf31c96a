"""Which names a test imports, and which it replaces with a mock."""

import re

from tree_sitter import Node

from passdown.exports.diffs.syntax import field, parts, text_of

_REPLACES = re.compile(
    r"(?:^|\.)(?:patch|patch\.object|setattr|setitem|stub|replace|replaceProperty|mock\.method)$"
)
_REPLACES_MODULE = re.compile(r"(?:jest|vi)\.(?:mock|doMock|unstable_mockModule)$|mock\.module$")
_SPY_ANSWERS = re.compile(r"""spyOn\([^,]+, *["'](\w+)["']\)\s*\.(?:mock(?:Ret|Impl|Res)|and\.)""")


def mocked(callee: str, call: Node) -> list[str]:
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
    return [
        f"module {_module(texts[0])}"
        if _REPLACES_MODULE.search(callee)
        else texts[0].rpartition(".")[2]
    ]


def imported(statement: str) -> dict[str, str]:
    """The module that each name in an import or a `require` comes from."""
    if quoted := re.search(r"""["']([^"']+)["']""", statement):
        names, module = statement[: quoted.start()], _module(quoted[1])
    elif origin := re.match(r"from +(\S+)", statement):
        names, module = statement[origin.end() :], origin[1]
    else:
        names, module = statement, "".join(statement.split()[1:2])
    words = set(re.findall(r"[\w$]+", names)) - {"import", "from", "as", "require", "type"}
    return dict.fromkeys(words, module)


def _module(specifier: str) -> str:
    return re.sub(r"^[./]+|\.[cm]?[jt]sx?$", "", specifier)
