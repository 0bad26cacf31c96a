"""Which entry of one version of a list is which entry of the next.

An id alone is not identity: many lists have none, and some give an old id to new work.
"""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from functools import cached_property
from itertools import compress, starmap
from operator import is_not
from typing import NamedTuple

from passdown.exports.plans.entries import Entry

_SAME_ID = 0.3  # The likeness below which an id was reused for other work.
_NO_ID = 0.55
_OTHER_ID = 0.85
_MOST_COMPARISONS = 100_000

_CERTAIN: tuple[Callable[[Entry], Hashable], ...] = (
    lambda entry: (entry.id, entry.wording),
    lambda entry: entry.id and (entry.id, entry.wording[0]),
    lambda entry: entry.wording,
    lambda entry: entry.wording[0],
)


class Matching(NamedTuple):
    """How a later version of a plan differs from an earlier one."""

    pairs: list[tuple[Entry, Entry]]  # Before and after, in the order of the later version.
    removed: list[Entry]
    added: list[Entry]

    @property
    def changed(self) -> list[tuple[Entry, Entry]]:
        """The pairs that may differ. A reader hands back an unchanged entry as the same object."""
        return [*compress(self.pairs, starmap(is_not, self.pairs))]


def match(before: list[Entry], after: list[Entry], *, trust_ids: bool = False) -> Matching:
    """With `trust_ids`, an entry that keeps its id is the same one however it is reworded."""
    if len(before) == len(after):  # Most edits only flip a mark.
        in_place = Matching([*zip(before, after, strict=True)], [], [])
        if all((old.id, old.wording) == (new.id, new.wording) for old, new in in_place.changed):
            return in_place
    matcher = _Matcher(before, after)
    for key in _CERTAIN:
        matcher.pair_equal(key)
    if matcher.old and matcher.new:
        matcher.pair_equal(lambda entry: entry.id, None if trust_ids else matcher.is_same_work)
        matcher.pair_alike()
    earlier = matcher.earlier
    pairs = [(earlier.get(entry, entry), entry) for entry in after if entry not in matcher.new]
    return Matching(pairs, list(matcher.old), list(matcher.new))


class _Matcher:
    def __init__(self, before: list[Entry], after: list[Entry]) -> None:
        self.before, self.after = before, after
        shared = set(before).intersection(after)
        # Those still unpaired, as ordered sets.
        self.old = dict.fromkeys([entry for entry in before if entry not in shared])
        self.new = dict.fromkeys([entry for entry in after if entry not in shared])
        self.earlier: dict[Entry, Entry] = {}
        self._words: dict[Entry, tuple[set[str], set[str]]] = {}

    def pair(self, old: Entry, new: Entry) -> None:
        self.earlier[new] = old
        del self.old[old], self.new[new]

    def pair_equal(
        self, key: Callable[[Entry], Hashable], fits: Callable[[Entry, Entry], bool] | None = None
    ) -> None:
        waiting: dict[Hashable, deque[Entry]] = defaultdict(deque)
        for old in self.old:
            if value := key(old):
                waiting[value].append(old)
        for new in list(self.new):
            if (queue := waiting.get(key(new))) and (fits is None or fits(queue[0], new)):
                self.pair(queue.popleft(), new)

    def is_same_work(self, old: Entry, new: Entry) -> bool:
        if not (old.steps or new.steps) and self._lone_change:
            return True  # A description alone is too little to tell new work from new words.
        return max(self._likeness(old, new)) >= _SAME_ID

    @cached_property
    def _lone_change(self) -> bool:
        return len(self.old) == 1

    def pair_alike(self) -> None:
        in_place = self._in_place()
        few = len(self.old) * len(self.new) <= _MOST_COMPARISONS
        options = [(old, new) for old in self.old for new in self.new] if few else list(in_place)
        scored = [(self._score(old, new, (old, new) in in_place), old, new) for old, new in options]
        for score, old, new in sorted(scored, key=lambda option: -option[0]):
            if score and old in self.old and new in self.new:
                self.pair(old, new)

    def _score(self, old: Entry, new: Entry, in_place: bool) -> float:
        said, steps = self._likeness(old, new)
        score = 0.7 * said + 0.3 * steps if old.steps or new.steps else said
        if old.id and new.id:
            return score if score >= _OTHER_ID else 0
        if in_place and (said >= 0.4 or steps >= 0.8):
            return score + 0.1
        return score if score >= _NO_ID else 0

    def _in_place(self) -> dict[tuple[Entry, Entry], None]:
        """The unpaired entries that stand equally far behind the same paired one."""
        spots = dict(self._spots(self.before, self.old))
        later = self._spots(self.after, self.new)
        return {(spots[spot], new): None for spot, new in later if spot in spots}

    def _spots(self, entries: list[Entry], free: dict[Entry, None]) -> list[tuple[Hashable, Entry]]:
        spots: list[tuple[Hashable, Entry]] = []
        anchor, distance = None, 0
        for entry in entries:
            distance += 1
            if entry in free:
                spots.append(((anchor, distance), entry))
            else:
                anchor, distance = self.earlier.get(entry, entry), 0
        return spots

    def _likeness(self, old: Entry, new: Entry) -> tuple[float, float]:
        """How alike the descriptions are, and the steps, from 0 to 1."""
        for entry in (old, new):
            if entry not in self._words:
                self._words[entry] = _words(entry.wording[:2]), _words(entry.wording[2:])
        (old_said, old_steps), (new_said, new_steps) = self._words[old], self._words[new]
        return _overlap(old_said, new_said), _overlap(old_steps, new_steps)


def _words(texts: tuple[str, ...]) -> set[str]:
    # Chinese and Japanese have no spaces, so there each character counts as a word.
    return set(re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{2,}|\d", " ".join(texts).casefold()))


def _overlap(one: set[str], other: set[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other)) if one and other else 0


def is_successor(before: list[Entry], after: list[Entry]) -> bool:
    """Whether a finished plan has been replaced by the next, whatever ids that one uses."""
    if not (before and after and all(entry.passes for entry in before)):
        return False
    shared = {entry.wording[0] for entry in before} & {entry.wording[0] for entry in after}
    is_other_work = len(shared) * 3 <= min(len(before), len(after))
    return is_other_work and sum(entry.passes for entry in after) * 2 <= len(after)
