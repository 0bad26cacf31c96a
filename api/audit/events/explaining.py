"""After `init`, passdown itself writes the list. This tells its changes from those made by hand."""

from collections import defaultdict
from contextlib import suppress

from passdown.api.audit.commits.steps import Edit, Step
from passdown.api.audit.events.ledger import Ledger
from passdown.exports.plans.reader import Entry, read_text
from passdown.store.model import facts
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput

Wording = tuple[str, ...]


class Explainer:
    """Knows every wording that each feature has had in the journal, and how it was marked."""

    def __init__(self, ledger: Ledger, config: Config, once_removed: set[str]) -> None:
        self._keys: dict[Wording, set[str]] = defaultdict(set)
        self._by_id: dict[str, set[str]] = defaultdict(set)
        self._details: set[str] = {""}
        self._retired: set[str] = set()
        self._failed = {m.fact.feature for m in ledger.passes if m.event.id in once_removed}
        self._reworded: set[str] = set()
        self._proven = ledger.imported | {
            m.fact.feature for m in ledger.passes if m.fact.grade != "claimed"
        }
        self._in_a_session = {made.fact.feature for made in ledger.passes if made.event.session}
        self._marked = ledger.imported | {made.fact.feature for made in ledger.passes}
        self._edited_by_hand: set[str] = set()
        self._learn(ledger, config)

    def explain(self, step: Step, is_revert: bool) -> None:
        """Leaves in the step only what the journal does not account for."""
        present = {key for entry in step.added for key in self._keys.get(_wording(entry), ())}

        def is_innocent(kind: str, edit: Edit) -> bool:
            keys = self.keys(edit.new) | self.keys(edit.old)
            match kind:
                case "feature-deleted":
                    return not keys or bool(keys & (self._retired | present))
                case "feature-reworded" | "reworded-on-pass":
                    return self._is_known(edit.new)
                case "bulk-pass" | "added-passing":
                    return bool(keys & self._proven)
                case "regressed":
                    # passdown also takes back a flip that it did not adopt.
                    return bool(keys & (self._failed | self._reworded)) or not keys & self._marked
                case "pass-without-code":
                    return bool(keys & self._marked)
            return False

        step.excuse(lambda kind, edit: is_revert or is_innocent(kind, edit))
        if not is_revert:
            self._accuse(step)
        step.passed = [
            e for e in step.passed if not self.keys(e) & (self._proven | self._in_a_session)
        ]

    def keys(self, entry: Entry) -> set[str]:
        """The features that an entry may stand for."""
        worded, named = (
            self._keys.get(_wording(entry), set()),
            self._by_id.get(entry.id or "", set()),
        )
        return worded & named or worded or named

    def _accuse(self, step: Step) -> None:
        """Adds the hand edits that no command has come across yet."""
        unmarked = [e for e in step.passed if not self.keys(e) & self._marked]
        step.suspects["no-evidence"] = [Edit(entry, entry) for entry in unmarked]
        kinds = (
            "no-evidence",
            "feature-deleted",
            "feature-reworded",
            "reworded-on-pass",
            "regressed",
        )
        edits = {edit.new: edit for kind in kinds for edit in step.suspects[kind]}
        step.suspects["hand-edit"] = [
            edit for edit in edits.values() if not self.keys(edit.old) & self._edited_by_hand
        ]

    def _is_known(self, entry: Entry) -> bool:
        return _wording(entry) in self._keys and entry.wording[1] in self._details | {
            entry.wording[0]
        }

    def _learn(self, ledger: Ledger, config: Config) -> None:
        latest: dict[str, tuple[str, list[str]]] = {}
        for event in ledger.events:
            match event.data:
                case facts.FeatureAdded() as added:
                    feature = ledger.feature(event.id)
                    key = feature.key if feature else event.id
                    latest[event.id] = added.description, added.steps
                    self._by_id[added.id].add(key)
                    self._by_id[ledger.name(key)].add(key)
                    self._know(key, *latest[event.id], added.extra)
                case facts.FeatureEdited(feature=key) as edit if key in latest:
                    description, steps = before = latest[key]
                    latest[key] = (
                        edit.description or description,
                        steps if edit.steps is None else edit.steps,
                    )
                    self._know(key, *latest[key], edit.extra)
                    if latest[key] != before:
                        self._reworded.add(key)
                case facts.FeatureRetired(feature=key):
                    self._retired.add(key)
                case facts.FeatureFailed(feature=key):
                    self._failed.add(key)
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
