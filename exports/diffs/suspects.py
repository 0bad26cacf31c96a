"""New lines that may give a fixed answer, found without a parser."""

import re
from collections.abc import Iterator
from itertools import pairwise

from passdown.exports.diffs.file_text import MAX_LINE, FileText

_VALUE = re.compile(r""""([^"]+)"|'([^']+)'|`([^`]+)`|\b(\d+(?:\.\d*[1-9])?)""")
# The others are compiled when a line first needs them, which most passes never do.
_CHOOSES = (
    r"""[=!]=|; *then|"""
    r"""\bcase\b|\bif\b.* in |(?:includes|[sS]tarts[wW]ith|Equal|Contains|eplace\w*)\(|^[\d"].*=>"""
)
_GIVES = r"""(?:return|=>|[?:]|print\(|log\(|echo|\w =) *(?:[-"'`\[({\d]|\[\]|\w+\{)"""
_ENTRY = r"""["'\d)\]}] *: *[-"'`\[({\dtTfF]|^[(\[{].*, |[=(] *[\[{(]+[-"'\d].*, |\]\w+\{"""
_TACKED_ON = (
    r"""(?: or | and |\|\| |&& )\w+ [=!]==? ["'\d]|^return \w+ [=!]==? \S+ (?:or|and|\|\||&&)"""
)
_SIGNATURE = r"\b(\w+)\((?!\)).*(?:[:{]\n|[:{] *return)|(\w+) = .*=>"


def suspects_in(source: FileText) -> Iterator[list[str]]:
    """For each such line, the terms that a test of it would have to hold."""
    lines = source.after.split("\n") if source.added else []
    for number, line in source.added.items():
        values = _values(line)
        is_verdict = line.startswith(("raise ", "throw ")) or "rue" in line or "alse" in line
        is_verdict = is_verdict or bool(line.startswith("return") and re.search(_TACKED_ON, line))
        if not (values or is_verdict) or line.startswith(("#", "//", "import ", '"""')):
            continue
        earlier = [text.strip()[:MAX_LINE] for text in lines[max(number - 3, 0) : number - 1]]
        above = next(filter(None, reversed(earlier)), "")
        if re.search(_CHOOSES, line):
            yield from _choice(line, values, is_verdict)
        elif re.search(_CHOOSES, above):
            answer = [] if is_verdict else values[:1]
            yield from _choice(f"{above} {line}", _values(above) + answer, is_verdict)
        elif re.search(_ENTRY, line):
            yield from map(list, pairwise(values)) if len(values) > 1 else [values] * len(values)
        elif ("return" in line or "=>" in line) and (is_verdict or re.search(_GIVES, line)):
            named = re.search(_SIGNATURE, f"{above}\n{line}")
            yield from [[f"{named[1] or named[2]}(", *values[:1]]] if named else []


def _choice(code: str, values: list[str], is_verdict: bool) -> Iterator[list[str]]:
    telling = [value for value in values if value not in ("0", "1", "2")]
    if is_verdict or len(values) == 1:
        yield from (
            [value] for value in telling if is_verdict or ("return" in code and " in " in code)
        )
    elif telling and re.search(r"\blen\(|\bsum\(|\.length\b", code) and re.search(_GIVES, code):
        yield from ([value] for value in telling if value[0].isdigit())  # A measure of the input.
    elif telling:
        yield from ([a.partition(",")[0], b] for a, b in pairwise(values))


def _values(line: str) -> list[str]:
    return ["".join(groups) for groups in _VALUE.findall(re.sub(r'"\$\w+"', "", line))]
