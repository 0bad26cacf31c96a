"""New definitions that lie among the product's, but only feed a test of other code.

Such a test fails when its input is changed, though all that it asserts may have held before. A
function that works something out from its arguments is never taken for an input.
"""

import re

from tree_sitter import Node

from passdown.evidence.diffs.diff import Diff, FileText, words_in
from passdown.evidence.diffs.patch import DEFINES, Patch, role
from passdown.evidence.diffs.revision import suites_of
from passdown.evidence.diffs.syntax import CLOSURES, FUNCTIONS, field, parts, statements, text_of

Definition = tuple[FileText, str, Node]

_DATA = re.compile(
    r"return_statement|expression_list|(?:\w+_)?identifier|list|tuple|set|dictionary|pair|array"
    r"|object|(?:array|tuple)_expression|\w+_literal\w*|literal_\w+|keyed_element|\w+_type"
    r"|string\w*|escape_sequence|integer|float|number|true|false|none|null|nil"
)
_EXPORTS = re.compile(r"(?m)^(?:(?:module\.exports|__all__) =|export (?=\{)) ?[\[{(][\w\s,'\"]*.")


def only_for_tests(diff: Diff, new: list[Definition]) -> list[Definition]:
    """Those that are data, that the product does not use, and that no test is about."""
    patch = Patch(diff)
    tests = [one for one in patch.changed("test", "helper") if one.language]
    said = "\n".join(one.gained for one in tests)
    data = [one for one in new if _is_data(one[2], one[0].is_new)]
    names = {name for _, name, _ in data}
    if names.isdisjoint(words_in(said)):
        return []
    paths = [path for path in [*patch.sources, *patch.unchanged] if role(path) == "product"]
    product = {path: patch.source(path).after for path in paths}
    for source, _, node in data:
        product[source.path] = product.get(source.path, "").replace(text_of(node), "")
    functions = {name for text in product.values() for name in re.findall(DEFINES, text)} - names
    if functions.isdisjoint(re.findall(r"(\w+)\(", said)):
        return []
    subjects = _asserted_alone(tests, functions)
    words = {path: words_in(_EXPORTS.sub("", text)) for path, text in product.items()}

    def is_used(source: FileText, name: str) -> bool:
        needs_import = source.is_new and source.language != "go"
        return any(
            name in each and (source.stem in each or path in patch.sources or not needs_import)
            for path, each in words.items()
        )

    return [
        (source, name, node)
        for source, name, node in data
        if name not in subjects and not is_used(source, name)
        # In an old file, or under a decorator, a framework may find it by itself.
        if name in words_in(said) or (source.is_new and node.type not in FUNCTIONS)
    ]


def _is_data(definition: Node, is_in_new_file: bool) -> bool:
    """A value, or a function that only gives one."""
    function = field(definition, "value", "right") or definition
    if function.type not in FUNCTIONS | CLOSURES:
        return not re.search(r"=>|\b(?:function|func|class|lambda)\b|\) \{", text_of(function))
    if definition.parent and definition.parent.type == "decorated_definition":
        return False
    body = statements(field(function, "body"))
    takes_nothing = not (parts(field(function, "parameters")) or field(function, "parameter"))
    if is_in_new_file and takes_nothing and body and body[-1].type == "return_statement":
        return True
    return bool(body) and all(map(_is_spelled_out, body))


def _is_spelled_out(node: Node) -> bool:
    is_data = node.type == "expression_statement" or _DATA.fullmatch(node.type)
    return bool(is_data) and all(map(_is_spelled_out, parts(node)))


def _asserted_alone(tests: list[FileText], functions: set[str]) -> set[str]:
    """The words of the assertions that use none of the product's other functions.

    One that only makes sure that there are cases says nothing about them.
    """
    suites = (suite for one in tests for suite in suites_of([one.after], one.language))
    assertions = (one.assertion for suite in suites for one in suite.expectations)
    said = (
        {*one.subject, *one.expected} for one in assertions if len(one.subject + one.expected) > 1
    )
    return {
        word for each in said if each.isdisjoint({*functions, "len", "length"}) for word in each
    }
