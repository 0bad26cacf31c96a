"""How one version of a plan differs from another.

`match` tells which entry of one version is which entry of the next. An id alone is not identity:
many lists have none, and some give an old id to new work. On it rest `Comparison`, for a JSON list
that passdown writes, and `Drift`, for a plan file that passdown follows.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable
from functools import cached_property
from itertools import compress, starmap
from operator import is_not
from typing import Any, NamedTuple

from msgspec import structs

from passdown.model.event import Data, Event
from passdown.model.features import FeatureAdded, FeatureEdited, FeatureMoved, FeatureRetired
from passdown.model.files import ListAdopted
from passdown.model.marks import FeatureFailed, FeaturePassed
from passdown.model.masking import MASK
from passdown.model.screen import Mask
from passdown.model.state import Feature, Mark, State
from passdown.model.text import one_line
from passdown.plans.formats.entries import Entry
from passdown.plans.formats.format import PlanFile, Wanted
from passdown.plans.formats.json_reader import FeatureFile
from passdown.plans.formats.tasks import task

_SAME_ID = 0.3  # The likeness below which an id was reused for other work.
_NO_ID = 0.55
_OTHER_ID = 0.85
_MOST_COMPARISONS = 100_000
_WIDEST = 8000
_WIDEST_CONTEXT = 300

DETAILS = ("category", "depends_on", "priority")
KEY = "key "  # Before the name of a key that passdown does not know.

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


def is_successor(before: list[Entry], after: list[Entry]) -> bool:
    """Whether a finished plan has been replaced by the next, whatever ids that one uses."""
    if not (before and after and all(entry.passes for entry in before)):
        return False
    shared = {entry.wording[0] for entry in before} & {entry.wording[0] for entry in after}
    is_other_work = len(shared) * 3 <= min(len(before), len(after))
    return is_other_work and sum(entry.passes for entry in after) * 2 <= len(after)


class _Matcher:
    def __init__(self, before: list[Entry], after: list[Entry]) -> None:
        self.before = before
        self.after = after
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
            queue = waiting.get(key(new))
            if queue and (fits is None or fits(queue[0], new)):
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
        anchor = None
        distance = 0
        for entry in entries:
            distance += 1
            if entry in free:
                spots.append(((anchor, distance), entry))
            else:
                anchor = self.earlier.get(entry, entry)
                distance = 0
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


class Topic(NamedTuple):
    """Something that can differ: an aspect of a feature, of a new entry, or of the whole list."""

    aspect: str
    subject: str = ""  # A feature's key; for the aspect `new`, the entry's description.


ORDER = Topic("order")
WRAPPER = Topic("wrapper")


class Comparison:
    """How a version of the list differs from the plan, as parsed JSON: layout is no difference.

    `projection` is the list as passdown would write `plan`.
    """

    def __init__(
        self,
        plan: list[Feature],
        projection: FeatureFile,
        file: FeatureFile,
        trust_ids: bool = True,
    ) -> None:
        self.projection = projection
        self.file = file
        features = dict(zip(projection.entries, plan, strict=True))
        pairs, removed, self.added = match(projection.entries, file.entries, trust_ids=trust_ids)
        self.features = {entry: features[ours] for ours, entry in pairs}
        self.entries = {features[ours].key: entry for ours, entry in pairs}
        self.ours = {feature.key: entry for entry, feature in features.items()}

        # What the file says, on each topic where the projection says something else.
        self.values: dict[Topic, Any] = {Topic("gone", features[e].key): True for e in removed}
        self.values |= {new_topic(entry.description): True for entry in self.added}
        for ours, entry in pairs:
            if ours.raw != entry.raw:
                key = features[ours].key
                self.values |= {Topic(a, key): value for a, value in _changes(ours, entry).items()}
        if list(self.entries) != [f.key for f in plan if f.key in self.entries]:
            self.values[ORDER] = list(self.entries)
        wrapper = _wrapper(file)
        if wrapper != _wrapper(projection):
            self.values[WRAPPER] = wrapper

    def says(self, topic: Topic, value: Any) -> bool:
        if topic not in self.values:
            return False
        if topic == ORDER:  # Of the features that both versions have.
            shared = set(value).intersection(self.entries)
            return [k for k in value if k in shared] == [k for k in self.entries if k in shared]
        return bool(self.values[topic] == value)


def new_topic(description: str) -> Topic:
    return Topic("new", " ".join(description.split()))


def topics_of(event: Event, state: State) -> list[Topic]:
    """The topics on which this event changes the list."""
    feature = state.feature(getattr(event.data, "feature", event.id))
    key = feature.key if feature else ""
    match event.data:
        case ListAdopted():
            return [WRAPPER]
        case FeatureMoved():
            return [ORDER]
        case FeatureAdded(description=description):
            return [new_topic(description), Topic("gone", key), ORDER]
        case FeatureRetired() if feature:
            return [Topic("gone", key), new_topic(feature.description)]
        case FeaturePassed() | FeatureFailed():
            return [Topic("status", key)]
        case FeatureEdited() as edit:
            return [Topic(aspect, key) for aspect in _edited(edit)]
    return []


def would_write(fact: Data, topic: Topic, entry: Entry | None) -> bool:
    """Whether a fact on this topic leaves the list as the entry has it."""
    match fact:
        case FeatureAdded():
            return topic.aspect != "gone"
        case FeaturePassed() | FeatureFailed() if entry:
            return entry.passes == isinstance(fact, FeaturePassed)
        case FeatureEdited() if entry:
            names = ("description", "steps", "on_hold", *DETAILS)
            fields = all(getattr(fact, name) in (None, getattr(entry, name)) for name in names)
            keys = all(entry.raw.get(key) == value for key, value in fact.extra.items())
            return fields and keys and fact.verify in (None, entry.verify or "")
    return True


def _edited(fact: FeatureEdited) -> list[str]:
    aspects = [name for name in (*DETAILS, "verify") if getattr(fact, name) is not None]
    if fact.description is not None or fact.steps is not None:
        aspects += ["wording", "status"]
    if fact.on_hold is not None:
        aspects.append("status")
    return aspects + [KEY + name for name in (*fact.extra, *fact.dropped_keys)]


def _changes(ours: Entry, entry: Entry) -> dict[str, Any]:
    before, after = _aspects(ours), _aspects(entry)
    return {a: after.get(a) for a in before | after if before.get(a) != after.get(a)}


def _aspects(entry: Entry) -> dict[str, Any]:
    aspects = {name: getattr(entry, name) for name in ("id", "wording", "verify", *DETAILS)}
    aspects["status"] = (entry.passes, [entry.raw[key] for key in entry.keys.status])
    # Each value is in a list, so that a key set to null differs from one that was removed.
    unknown = {KEY + k: [value] for k, value in entry.unknown.items() if k != entry.keys.detail}
    return aspects | unknown


def _wrapper(file: FeatureFile) -> Any:
    """The document without its entries."""
    groups = {id(group.container): group for group in file.groups}

    def emptied(value: Any) -> Any:
        if group := groups.get(id(value)):
            return [item for item in group.values if not file.dialect.is_feature(item)]
        if type(value) is dict:
            return {key: emptied(item) for key, item in value.items()}
        return [emptied(item) for item in value] if type(value) is list else value

    return emptied(file.document)


class Drift:
    """How a followed plan file differs from the features that follow it."""

    def __init__(self, state: State, plan: str, file: PlanFile, mask: Mask) -> None:
        self.file = file
        self._all = [feature for feature in state.features.values() if feature.plan == plan]
        self._ours = {_as_entry(feature): feature for feature in self._all if not feature.retired}
        # Each entry as the journal would keep it.
        words = _StoredWords(self._all, mask)
        self.stored = {entry: _storable(entry, words) for entry in file.entries}
        theirs = {stored: entry for entry, stored in self.stored.items()}
        pairs, gone, new = match([*self._ours], [*theirs])
        self.features = {theirs[entry]: self._ours[ours] for ours, entry in pairs}
        self.gone = [self._ours[entry] for entry in gone]
        self.new = [theirs[entry] for entry in new]

    def returned(self) -> dict[Entry, Feature]:
        """The new entries that were in the plan before."""
        retired = {f.description: f for f in self._all if f.retired}
        found = {entry: retired.pop(self.stored[entry].description, None) for entry in self.new}
        return {entry: feature for entry, feature in found.items() if feature}

    def rewords(self, entry: Entry) -> bool:
        return _as_entry(self.features[entry]).wording != self.stored[entry].wording

    @property
    def is_next_plan(self) -> bool:
        return is_successor([*self._ours], [*self.stored.values()])

    @property
    def is_familiar(self) -> bool:
        """Whether the file has at least half of the plan's tasks, or is half made of them."""
        ours = Counter(feature.description for feature in self._all)
        theirs = Counter(entry.description for entry in self.stored.values())
        return (ours & theirs).total() * 2 >= max(min(ours.total(), theirs.total()), 1)

    def wanted(self, *, whole: bool, ticks: bool = True) -> Wanted:
        """What the file should hold: the features as they are, or else only their marks.

        Without `ticks`, each entry keeps the mark that it has.
        """
        if not ticks:
            return [
                (structs.replace(f, marks=_marked(e, None).marks, wording=None) if e else f, e)
                for f, e in self.wanted(whole=whole)
            ]
        entries = {feature.key: entry for entry, feature in self.features.items()}
        if not whole:
            return [(_marked(e, self.features.get(e)), e) for e in self.file.entries]
        pairs = ((feature, entries.get(feature.key)) for feature in self._ours.values())
        return [(_marked(e, f) if e and not self.rewords(e) else f, e) for f, e in pairs]


def _as_entry(feature: Feature) -> Entry:
    name = None if feature.made_up_id else feature.own_id
    return task(name, feature.description, feature.passes, feature.steps)


class _StoredWords:
    """Whether a text is masked can depend on a variable that only some commands have.

    So words that the journal has already, masked or not, stand as they are: they are no rewording.
    """

    def __init__(self, features: list[Feature], mask: Mask) -> None:
        self._mask = mask
        self._known = {text for f in features for text in (f.description, *f.steps, *f.context)}
        self._masked = {
            text: re.compile(r"\S{6,}".join(map(re.escape, text.split(MASK))))
            for text in sorted(self._known)
            if MASK in text
        }

    def of(self, words: str, width: int = _WIDEST) -> str:
        line = one_line(words, width)
        if line in self._known:
            return line
        masked = one_line(self._mask(words), width)  # Before the cut, which could halve a secret.
        if masked in self._known:
            return masked
        return next((text for text, form in self._masked.items() if form.fullmatch(line)), masked)


def _storable(entry: Entry, words: _StoredWords) -> Entry:
    text = words.of
    title = text(entry.description)
    steps = [text(step) for step in entry.steps]
    return structs.replace(
        entry,
        id=entry.id and text(entry.id, 200),
        description=title,
        steps=steps,
        wording=(title, "", *steps),
        context=[text(line, _WIDEST_CONTEXT) for line in entry.context],
        depends_on=[text(name, 200) for name in entry.depends_on],
    )


def _marked(entry: Entry, feature: Feature | None) -> Feature:
    """The entry in its own words, with the feature's marks."""
    names = ("description", "steps", "category", "verify", "depends_on", "priority", "on_hold")
    words = {name: getattr(entry, name) for name in names}
    if feature:
        return structs.replace(feature, **words)
    marks = [Mark("", 0, "claimed")] if entry.passes else []
    return Feature("", "", marks=marks, **words)
