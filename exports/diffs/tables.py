"""The rows of a table of test cases."""

from collections.abc import Iterator

from passdown.exports.diffs.assertion import Assertion
from passdown.exports.diffs.tokens import TRUE, Tokens, literals, outermost, spelled, split

_LABELS = {"name", "id", "desc", "description", "title", "label", "msg", "reason"}
_SKIPS = {"skip", "skipif", "xfail"}


def rows_of(table: Tokens) -> Iterator[tuple[Assertion, str, bool]]:
    """Each row, with its text and whether it is turned off. A row's label is not part of it."""
    if table[-4:] == (".", "items", "(", ")") or table[-2:] == ("as", "const"):
        table = table[: -4 if table[-1] == ")" else -2]
    opened = [at for at, token in outermost(table) if token in ("(", "[", "{")]
    # Go spells out the rows' type first. Elsewhere, what stands before the bracket may filter.
    is_typed = table[:2] in (("[", "]"), ("map", "[")) and table[-1] == "}"
    if not opened or not (is_typed or opened == [0]):
        return
    starts_with_label = is_typed and table[2:4] == ("struct", "{") and table[4] in _LABELS
    for row in split(table[opened[-1] + 1 : -1]):
        start = next((at for at, token in enumerate(row) if token in ("(", "[", "{")), None)
        cells = [row] if start is None else split(row[start + 1 : -1])
        if start is not None and not is_typed and ":" in row[:start]:
            cells.insert(0, row[:start])
        if starts_with_label and cells[0][1:2] != (":",):
            cells = cells[1:]
        marks = [cell for cell in cells if cell[:1] == ("marks",) or cell[:2] == ("skip", ":")]
        kept = [cell for cell in cells if cell not in marks and not _is_label(cell)]
        tokens = tuple(token for cell in kept for token in (*cell, ","))[:-1]
        is_off = any(mark[-1] == TRUE or _SKIPS & set(mark[1:]) for mark in marks)
        if literals(tokens):
            yield Assertion(tokens, "row"), spelled(row), is_off


def _is_label(cell: Tokens) -> bool:
    return len(cell) == 3 and cell[0] in _LABELS
