"""Merges three JSON texts member by member, and keeps their layout and their comments."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple, TypeVar

from msgspec import structs

from passdown.plans import jsonc
from passdown.plans.comparison import compare
from passdown.plans.formats.entries import Dialect, Entry, read_entry
from passdown.plans.formats.json_rows import in_order
from passdown.plans.formats.tasks import Spot

T = TypeVar("T")

_TIME = re.compile(r'"\d{4}-\d\d-\d\dT[\d:.]+Z"')
_REST_OF_LINE = re.compile(r"[ \t]*(?://[^\r\n]*|/\*[^\r\n]*?\*/(?=[ \t]*[\r\n]))")


class Versions(NamedTuple):
    base: str
    ours: str
    theirs: str


def chosen(base: T, ours: T, theirs: T) -> T | None:
    """The side that changed, or None if both did, each in its own way."""
    if theirs in (base, ours):
        return ours
    return theirs if ours == base else None


class _Node(NamedTuple):
    """A value, and the text around it that belongs to it."""

    key: str | int
    value: Any
    lead: str  # Spacing, the comments above it, and its key.
    text: str
    strict: str  # `text`, with comments blanked out.
    trail: str  # The comment on the rest of its line.

    @property
    def whole(self) -> str:
        return (self.lead + self.text + self.trail).strip()


class JsonMerge:
    """With `renumbers`, the ids are passdown's, and its next publish tells equal ones apart."""

    def __init__(self, name: str, dialect: Dialect, *, renumbers: bool) -> None:
        self._name = name
        self._dialect = dialect
        self._renumbers = renumbers

    def marks(self, text: str) -> dict[Entry, dict[str, Spot]]:
        """Every task at any depth, so that those of Task Master's other tags merge too."""
        if not text:
            return {}
        _, strict = jsonc.parse(text, self._name)
        return dict(self._marks_in(strict, jsonc.locate(strict, [()])[0], "", []))

    def merged(self, versions: Versions) -> Versions:
        base = self._document(versions.base) if versions.base else None
        ours, theirs = map(self._document, versions[1:])
        return Versions(*map("".join, self._member(base, ours, theirs)))

    def _marks_in(
        self, strict: str, start: int, label: str, context: list[str]
    ) -> Iterator[tuple[Entry, dict[str, Spot]]]:
        members = jsonc.members(strict, start)[0] if strict[start] in "[{" else []
        if strict[start] == "{":
            entry = read_entry({str(m.key): m.value for m in members}, self._dialect, label)
            spots = {
                str(m.key): Spot(m.value_start, m.end)
                for m in members
                if m.key in entry.keys.status and type(m.value) not in (dict, list)
            }
            if spots:
                yield structs.replace(entry, context=context), spots
            context = [*context, entry.description]
        for key, value, _, value_start, _ in members:
            if type(value) is dict or (type(value) is list and dict in map(type, value)):
                name = key if isinstance(key, str) else ""
                yield from self._marks_in(strict, value_start, name, context)

    def _document(self, text: str) -> _Node:
        value, strict = jsonc.parse(text, self._name)
        jsonc.check_nesting(value, self._name)
        start, end = len(strict) - len(strict.lstrip()), len(strict.rstrip())
        return _Node("", value, text[:start], text[start:end], strict[start:end], text[end:])

    def _member(self, base: _Node | None, ours: _Node, theirs: _Node) -> list[tuple[str, ...]]:
        """Its lead, its text and its trail, in each version."""
        old = base or _Node("", None, "", "", "", "")
        leads = _layout(old.lead, ours.lead, theirs.lead)
        trails = _layout(old.trail, ours.trail, theirs.trail)
        return [*zip(leads, self._value(old, ours, theirs), trails, strict=True)]

    def _value(self, base: _Node, ours: _Node, theirs: _Node) -> Versions:
        versions = Versions(base.text, ours.text, theirs.text)
        settled = chosen(*versions)
        if settled is None and self._has_members(base, ours, theirs):
            return self._container(base, ours, theirs)
        if settled is None and all(map(_TIME.fullmatch, versions[1:])):
            settled = max(versions[1:])  # Tools stamp each change with its time.
        if settled is None and all(node.text == node.strict for node in (ours, theirs)):
            spellings = {repr(node.value): node.text for node in (theirs, ours)}
            meant = chosen(*(repr(node.value) for node in (base, ours, theirs)))
            settled = spellings[meant] if meant else None
        return versions if settled is None else Versions(settled, settled, settled)

    def _has_members(self, base: _Node, ours: _Node, theirs: _Node) -> bool:
        """A list of steps merges as lines do. Two tasks that only share an id do not merge."""
        values = [node.value for node in (base, ours, theirs) if node.text]
        if all(type(value) is list for value in values):
            return all(type(item) is dict for value in values for item in value)
        if not all(type(value) is dict for value in values):
            return False
        return bool(base.text) or self._entry(ours).wording == self._entry(theirs).wording

    def _container(self, *nodes: _Node) -> Versions:
        members, closings = zip(*map(_split, nodes), strict=True)
        base, ours, theirs = self._identified(members)
        id_key = self._entry(nodes[1]).keys.id if self._renumbers else None
        merged: list[list[tuple[str, ...]]] = [[], [], []]
        for key in _merged_order([*base], [*ours], [*theirs]):
            sides = [side.get(key) for side in (base, ours, theirs)]
            old, our, their = sides
            if our and their:
                parts = self._member(old, our, their)
                parts = [parts[1]] * 3 if our.key == id_key and parts[1] != parts[2] else parts
                for result, part in zip(merged, parts, strict=True):
                    result.append(part)
                continue
            kept = our or their
            if kept and not (old and old.whole.split() == kept.whole.split()):
                # It is new, or else one side changed it and the other removed it.
                for result, node in zip(merged, sides if old else [kept] * 3, strict=True):
                    result += [(node.lead, node.text, node.trail)] if node else []
        opening = nodes[1].text[0]
        return Versions(*map(_joined, [opening] * 3, merged, _layout(*closings)))

    def _identified(self, members: tuple[list[_Node], ...]) -> list[dict[Hashable, _Node]]:
        """Each version's members, under a key that is the same in all three."""
        if any(isinstance(node.key, str) for nodes in members for node in nodes[:1]):
            return [_numbered([(node.key, node) for node in nodes]) for nodes in members]
        base, *sides = ({self._entry(node): node for node in nodes} for nodes in members)
        changes = [compare([*base], [*side]) for side in sides]
        replaced = set.intersection(*({entry.id for entry in c.removed} for c in changes))
        found = [_numbered([*base.items()])]
        for side, change in zip(sides, changes, strict=True):
            keys: dict[Entry, Hashable] = {new: old for old, new in change.pairs}
            for entry in change.added:
                may_clash = entry.id and (entry.id in replaced or not self._renumbers)
                keys[entry] = entry.id if may_clash else entry.wording
            found.append(_numbered([(keys[entry], node) for entry, node in side.items()]))
        return found

    def _entry(self, node: _Node) -> Entry:
        return read_entry(node.value if type(node.value) is dict else {}, self._dialect)


def _numbered(members: list[tuple[Hashable, _Node]]) -> dict[Hashable, _Node]:
    """Members with one key stay apart."""
    seen: Counter[Hashable] = Counter()
    found: dict[Hashable, _Node] = {}
    for key, node in members:
        seen[key] += 1
        found[key, seen[key]] = node
    return found


def _merged_order(
    base: list[Hashable], ours: list[Hashable], theirs: list[Hashable]
) -> list[Hashable]:
    """Our order. What they added or moved follows what it follows there, after our additions."""
    places, our_keys = {key: place for place, key in enumerate(base)}, set(ours)
    unmoved = in_order([places[key] for key in theirs if key in places and key in our_keys])
    following: dict[Hashable, list[Hashable]] = defaultdict(list)
    last = None
    for key in theirs:
        if places.get(key) in unmoved:
            last = key
        elif key in places or key not in our_keys:
            following[last].append(key)
    placed = {key for keys in following.values() for key in keys}
    order, waiting = [], following[None]
    for key in ours:
        if key in places and key not in placed:
            order += waiting
            waiting = following[key]
        if key not in placed:
            order.append(key)
    return order + waiting


def _split(container: _Node) -> tuple[list[_Node], str]:
    """Its members, and the text after the last one."""
    text, strict = container.text, container.strict
    nodes = []
    at = 1
    for key, value, _, start, end in jsonc.members(strict, 0)[0] if text else []:
        lead = text[at:start]
        comma = jsonc.comma_after(text, end)
        rest = end if comma is None else comma + 1
        comment = _REST_OF_LINE.match(text, rest)
        at = comment.end() if comment else rest
        trail = text[end : comma or end] + text[rest:at]
        nodes.append(_Node(key, value, lead, text[start:end], strict[start:end], trail))
    return nodes, text[at:]


def _joined(opening: str, members: list[tuple[str, ...]], closing: str) -> str:
    parts = [opening]
    for place, (lead, text, trail) in enumerate(members, 1):
        is_last = place == len(members)
        after = closing if is_last else members[place][0]
        ends_its_line = "//" not in trail or after.lstrip(" \t").startswith(("\r", "\n"))
        parts += [lead, text, "" if is_last else ",", trail, "" if ends_its_line else "\n"]
    return "".join([*parts, closing])


def _layout(base: str, ours: str, theirs: str) -> Versions:
    """Spacing is no conflict. Comments can be."""
    settled = chosen(base, ours, theirs)
    if settled is None:
        words = chosen(base.split(), ours.split(), theirs.split())
        settled = None if words is None else ours if words == ours.split() else theirs
    return Versions(base, ours, theirs) if settled is None else Versions(settled, settled, settled)
