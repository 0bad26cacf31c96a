"""After `init`, passdown itself writes the list. This tells its changes from those made by hand."""

from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from passdown.api.audit.commits.steps import EntryEdit, PlanStep
from passdown.api.audit.events.chronicle import Chronicle
from passdown.exports.plans.reader import Entry, read_text
from passdown.store.model import facts
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput

Wording = tuple[str, ...]


class HandEdit(NamedTuple):
    step: PlanStep
    edited: list[EntryEdit]
    passed: list[EntryEdit]


class Explainer:
    """Knows every wording that each feature has had in the journal, and how it was marked."""

    def __init__(self, chronicle: Chronicle, config: Config, once_removed: set[str]) -> None:
        self._keys: dict[Wording, set[str]] = defaultdict(set)
        self._by_id: dict[str, set[str]] = defaultdict(set)
        self._details: set[str] = {""}
        self._followed: set[Wording] = set()  # Another tool wrote them, and nobody approved.
        self._retired: set[str] = set()
        self._lapsed = {m.fact.feature for m in chronicle.passes if m.event.id in once_removed}
        self._proven = chronicle.imported | {
            m.fact.feature for m in chronicle.passes if m.fact.grade != "claimed"
        }
        self._in_a_session = {made.fact.feature for made in chronicle.passes if made.event.session}
        self._marked = chronicle.imported | {made.fact.feature for made in chronicle.passes}
        self._edited_by_hand: set[str] = set()
        self._learn(chronicle, config)

    def explain(self, step: PlanStep, is_revert: bool) -> HandEdit:
        """Leaves in the step only what the journal does not account for."""

        def has(entry: Entry, features: set[str]) -> bool:
            return not features.isdisjoint(self.keys(entry))

        step.claimed = [e for e in step.claimed if not has(e, self._proven | self._in_a_session)]
        if is_revert:
            step.deleted, step.reworded, step.set_back, step.passes, step.parts = [], [], [], [], []
        kept = self._retired.union(*(self._keys.get(_wording(entry), ()) for entry in step.added))
        step.deleted = [
            e for e in step.deleted if (step.is_owned or self.keys(e.old)) and not has(e.old, kept)
        ]
        # passdown also takes back a flip that it did not adopt.
        step.set_back = [
            e for e in step.set_back if has(e.old, self._marked) and not has(e.old, self._lapsed)
        ]
        passed, edits = [], [*step.deleted, *step.set_back]
        for part in (*step.parts, step):
            part.reworded = [edit for edit in part.reworded if not self._is_known(edit.new)]
            part.proven = {new for _, new in part.passes if has(new, self._proven)}
            part.recorded = {new for _, new in part.passes if has(new, self._marked)}
            passed += [edit for edit in part.passes if edit.new not in part.recorded]
            edits += part.reworded
        unnoticed = [
            e for e in passed + edits if not (step.is_owned or has(e.old, self._edited_by_hand))
        ]
        return HandEdit(step, list({edit.label: edit for edit in unnoticed}.values()), passed)

    def keys(self, entry: Entry) -> set[str]:
        """The features that an entry may stand for."""
        worded, named = (
            self._keys.get(_wording(entry), set()),
            self._by_id.get(entry.id or "", set()),
        )
        return worded & named or worded or named

    def _is_known(self, entry: Entry) -> bool:
        if _wording(entry) in self._followed:
            return False
        return _wording(entry) in self._keys and entry.wording[1] in self._details | {
            entry.wording[0]
        }

    def _learn(self, chronicle: Chronicle, config: Config) -> None:
        latest: dict[str, tuple[str, list[str]]] = {}
        for event in chronicle.milestones:
            match event.data:
                case facts.FeatureAdded() as added:
                    feature = chronicle.feature(event.id)
                    key = feature.key if feature else event.id
                    latest[event.id] = added.description, added.steps
                    self._by_id[added.id].add(key)
                    self._by_id[chronicle.name(key)].add(key)
                    self._know(key, *latest[event.id], added.extra)
                case facts.FeatureEdited(feature=key) as edit if key in latest:
                    description, steps = before = latest[key]
                    latest[key] = (
                        edit.description or description,
                        steps if edit.steps is None else edit.steps,
                    )
                    self._know(key, *latest[key], edit.extra)
                    if event.id in chronicle.followed:
                        self._followed.add(_even(latest[key][0], *latest[key][1]))
                    if latest[key] != before:
                        self._lapsed.add(key)
                case facts.FeatureRetired(feature=key) if event.id not in chronicle.followed:
                    self._retired.add(key)
                case facts.PlanClosed(features=keys):
                    self._retired.update(keys)
                case facts.FeatureFailed(feature=key):
                    self._lapsed.add(key)
                case facts.EditNoticed(features=keys):
                    self._edited_by_hand.update(keys)
                case facts.ListAdopted(text=text, path=path):
                    with suppress(BadInput):
                        self._details.update(
                            e.wording[1] for e in read_text(text, path, config).entries
                        )

    def _know(self, key: str, description: str, steps: list[str], extra: dict[str, object]) -> None:
        self._keys[_even(description, *steps)].add(key)
        self._details.update(_even(*(text for text in extra.values() if isinstance(text, str))))


def _wording(entry: Entry) -> Wording:
    return entry.wording[0], *entry.wording[2:]


def _even(*texts: str) -> Wording:
    return tuple(" ".join(text.split()) for text in texts)
