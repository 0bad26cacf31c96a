"""How a followed plan file stands to the features that follow it."""

from collections import Counter

from msgspec import structs

from passdown.exports.plans.entries import Entry
from passdown.exports.plans.format import PlanFile, Wanted
from passdown.exports.plans.owned.tasks import task
from passdown.exports.plans.pairs import is_successor, match
from passdown.store.model.masking import mask
from passdown.store.model.state import Feature, Mark, State
from passdown.store.model.text import one_line

_WIDEST = 8000
_WIDEST_CONTEXT = 300


class Drift:
    def __init__(self, state: State, plan: str, file: PlanFile) -> None:
        self.file = file
        self._all = [feature for feature in state.features.values() if feature.plan == plan]
        self._ours = {_as_entry(feature): feature for feature in self._all if not feature.retired}
        # Each entry as the journal would keep it.
        self.stored = {entry: _storable(entry) for entry in file.entries}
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


def _storable(entry: Entry) -> Entry:
    def text(words: str, width: int = _WIDEST) -> str:
        return one_line(mask(words), width)

    title, steps = text(entry.description), [text(step) for step in entry.steps]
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
    return Feature("", "", marks=[Mark("", 0, "claimed")] * entry.passes, **words)
