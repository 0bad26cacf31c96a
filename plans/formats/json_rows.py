"""Puts entries into a list's text: changed, added, left out or in another order."""

from bisect import bisect_left
from itertools import count
from typing import Any, NamedTuple

from passdown.plans.formats.entries import Entry
from passdown.plans.formats.json_reader import FeatureFile
from passdown.plans.jsonc import Member, Patcher, Piece, locate, members


class Row(NamedTuple):
    """An entry as it should be written, and the entry of the text that it comes from, if any."""

    raw: dict[str, Any]
    source: Entry | None
    id: str


class _Container(NamedTuple):
    start: int
    members: list[Member]
    end: int


def arrange(file: FeatureFile, rows: list[Row]) -> str:
    """The file's text, holding these rows in this order."""
    if [row.source for row in rows] == file.entries and all(
        row.source and row.raw is row.source.raw for row in rows
    ):
        return file.text
    return _Arranger(file).text(rows)


def in_order(positions: list[int]) -> set[int]:
    """The most positions that can stay as they are. The rest are the ones that moved."""
    tails: list[int] = []
    before: dict[int, int | None] = {}
    for position in positions:
        length = bisect_left(tails, position)
        before[position] = tails[length - 1] if length else None
        tails[length : length + 1] = [position]
    kept = set()
    last = tails[-1] if tails else None
    while last is not None:
        kept.add(last)
        last = before[last]
    return kept


class _Arranger:
    def __init__(self, file: FeatureFile) -> None:
        self.file = file
        self.patcher = Patcher(file.text, file.strict)
        starts = locate(file.strict, [group.route for group in file.groups])
        self.containers = [_Container(start, *members(file.strict, start)) for start in starts]
        self.places: dict[Entry, tuple[int, int]] = {}  # Which container, and which member.
        entries = iter(file.entries)
        for number, (group, container) in enumerate(zip(file.groups, self.containers, strict=True)):
            indexes = {member.key: index for index, member in enumerate(container.members)}
            keys = group.container if type(group.container) is dict else range(len(indexes))
            for key in keys:
                if file.dialect.is_feature(group.container[key]):
                    self.places[next(entries)] = number, indexes[key]

    def text(self, rows: list[Row]) -> str:
        shares = self._shares(rows)
        parts = []
        at = 0
        for number, container in sorted(enumerate(self.containers), key=lambda c: c[1].start):
            pieces = self._pieces(number, shares[number])
            parts += [self.file.text[at : container.start], self.patcher.joined(*container, pieces)]
            at = container.end
        return "".join([*parts, self.file.text[at:]])

    def _shares(self, rows: list[Row]) -> list[list[Row]]:
        """Each container's rows. A new or moved row joins the one before it."""
        positions = {entry: index for index, entry in enumerate(self.file.entries)}
        unmoved = in_order([positions[row.source] for row in rows if row.source])
        shares: list[list[Row]] = [[] for _ in self.containers]
        number = 0
        for row in rows:
            if row.source and positions[row.source] in unmoved:
                number = self.places[row.source][0]
            shares[number].append(row)
        return shares

    def _pieces(self, number: int, rows: list[Row]) -> list[Piece]:
        old = self.containers[number].members
        taken = {member.key for member in old}
        pieces = [self._piece(number, row, taken) for row in rows]
        for index, member in enumerate(old):
            if not self.file.dialect.is_feature(member.value):
                pieces.insert(index, Piece(self.file.text[member.start : member.end], index))
        return pieces

    def _piece(self, number: int, row: Row, taken: set[str | int]) -> Piece:
        container = self.containers[number]
        patcher = self.patcher
        if row.source and self.places[row.source][0] == number:
            index = self.places[row.source][1]
            return Piece(patcher.patched(container.members[index], row.raw), index)
        label = ""
        if self.file.strict[container.start] == "{":
            numbered = bool(taken) and all(str(key).isdecimal() for key in taken)
            names = (str(n) if numbered else f"{row.id}-{n}" for n in count(len(taken)))
            key = row.id
            while key in taken or (numbered and not key.isdecimal()):
                key = next(names)
            taken.add(key)
            label = patcher.label(key)
        if not container.members:
            margin = patcher.margin(container.start) + patcher.unit
            return Piece(label + patcher.dumped(row.raw, margin, spread=True))
        last = container.members[-1]
        return Piece(
            label + patcher.dumped(row.raw, patcher.margin(last.start), patcher.is_spread(last))
        )
