"""How a version of the list differs from the plan, as parsed JSON: layout is no difference."""

from typing import Any, NamedTuple

from passdown.exports.plans.entries import Entry
from passdown.exports.plans.pairs import match
from passdown.exports.plans.reader import FeatureFile
from passdown.store.model import facts
from passdown.store.model.event import Data, Event
from passdown.store.model.state import Feature, State

DETAILS = ("category", "depends_on", "priority")
KEY = "key "  # Before the name of a key that passdown does not know.


class Topic(NamedTuple):
    """Something that can differ: an aspect of a feature, of a new entry, or of the whole list."""

    aspect: str
    subject: str = ""  # A feature's key; for the aspect `new`, the entry's description.


ORDER = Topic("order")
WRAPPER = Topic("wrapper")


class Comparison:
    """`projection` is the list as passdown would write `plan`."""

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
        if (wrapper := _wrapper(file)) != _wrapper(projection):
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
        case facts.ListAdopted():
            return [WRAPPER]
        case facts.FeatureMoved():
            return [ORDER]
        case facts.FeatureAdded(description=description):
            return [new_topic(description), Topic("gone", key), ORDER]
        case facts.FeatureRetired() if feature:
            return [Topic("gone", key), new_topic(feature.description)]
        case facts.FeaturePassed() | facts.FeatureFailed():
            return [Topic("status", key)]
        case facts.FeatureEdited() as edit:
            return [Topic(aspect, key) for aspect in _edited(edit)]
    return []


def would_write(fact: Data, topic: Topic, entry: Entry | None) -> bool:
    """Whether a fact on this topic leaves the list as the entry has it."""
    match fact:
        case facts.FeatureAdded():
            return topic.aspect != "gone"
        case facts.FeaturePassed() | facts.FeatureFailed() if entry:
            return entry.passes == isinstance(fact, facts.FeaturePassed)
        case facts.FeatureEdited() if entry:
            names = ("description", "steps", "on_hold", *DETAILS)
            fields = all(getattr(fact, name) in (None, getattr(entry, name)) for name in names)
            keys = all(entry.raw.get(key) == value for key, value in fact.extra.items())
            return fields and keys and fact.verify in (None, entry.verify or "")
    return True


def _edited(fact: facts.FeatureEdited) -> list[str]:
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
