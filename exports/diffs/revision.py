"""A file of tests before and after a change."""

import re

from msgspec import Struct

from passdown.exports.diffs.file_text import FileText
from passdown.exports.diffs.patch import Patch
from passdown.exports.diffs.suite import Suite
from passdown.exports.diffs.suite_lines import suite_by_lines
from passdown.exports.diffs.suite_syntax import suites_by_syntax
from passdown.exports.diffs.syntax import parse

# Past this many characters in one diff, files are read by lines, and past the second, not at all.
_PARSED_BUDGET, _READ_BUDGET = 1_500_000, 4_000_000


class Revision(Struct):
    source: FileText
    old: Suite
    new: Suite
    is_collected: bool
    """Whether a runner takes the file for one of tests."""


def revisions_of(patch: Patch, sources: list[FileText]) -> list[Revision]:
    revisions, size = [], 0
    for source in sources:
        size += len(source.before) + len(source.after)
        if size > _READ_BUDGET:
            break
        if source.language != "bash":
            language = source.language if size <= _PARSED_BUDGET else ""
            old, new = suites_of([source.before, source.after], language)
            # Python and Go collect by a file's name alone. Elsewhere a folder may be enough.
            by_name = source.language in ("python", "go") or patch.roles[source.path] == "settings"
            is_collected = patch.roles[source.path] == "test" or not by_name
            revisions.append(Revision(source, old, new, is_collected))
    return revisions


def _rust_tests(text: str) -> str:
    """Empties the lines of product code that stand above a module of tests."""
    module = re.search(r"#\[cfg\(.*\)\]\s*mod \w+ \{", text)
    return "\n" * text.count("\n", 0, module.start()) + text[module.start() :] if module else text


def suites_of(texts: list[str], language: str) -> list[Suite]:
    """All are read in the same way, so that they can be compared."""
    if language == "rust":
        texts = list(map(_rust_tests, texts))
    roots = [root for text in texts if (root := parse(text, language))]
    try:
        if len(roots) == len(texts):
            return suites_by_syntax(roots, language)
    except RecursionError:
        pass
    return [suite_by_lines(text) for text in texts]
