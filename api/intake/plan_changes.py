"""Turns the differences between a list and the plan into events."""

from collections.abc import Iterable
from typing import Any

from msgspec import structs

from passdown.api import views
from passdown.api.intake import whole_files
from passdown.api.transaction import Transaction
from passdown.exports.plans.differences import DETAILS, KEY, Comparison, Topic, new_topic
from passdown.exports.plans.entries import Entry
from passdown.exports.plans.reader import FeatureFile, read_text
from passdown.exports.plans.rows import Row, arrange, in_order
from passdown.exports.plans.speller import Speller
from passdown.exports.plans.writer import write_list
from passdown.store.journal.journal import Journal
from passdown.store.model import facts
from passdown.store.model.config import Config
from passdown.store.model.facts import FeatureAdded, FeatureEdited, PlanProposed
from passdown.store.model.rules import marks, plan
from passdown.store.model.text import one_line, some


def projected(journal: Journal, config: Config) -> FeatureFile:
    """The list as passdown would write it now."""
    text = write_list(journal.state, views.layout(journal), config)
    return read_text(text, config.features, config)


class ListChanges:
    def __init__(self, tx: Transaction, comparison: Comparison, why: str) -> None:
        self.tx = tx
        self.state = tx.state
        self.comparison = comparison
        self.why = why  # Stands as the observation of a pass, or the reason for a fail.
        self.keys = {entry: feature.key for entry, feature in comparison.features.items()}

    def names(self, keys: Iterable[str]) -> str:
        return some([self.state.features[key].id for key in dict.fromkeys(keys)])

    def added(self, topics: Iterable[Topic]) -> list[Entry]:
        wanted = set(topics)
        return [entry for entry in self.comparison.added if new_topic(entry.description) in wanted]

    def additions(self, entries: list[Entry], *, as_typed: bool = False) -> list[FeatureAdded]:
        """An entry keeps its id if that is free."""
        taken = {added.id for p in self.state.proposals.values() for added in p.add}
        taken.update(self.state.keys)
        wished = {whole_files.own_id(entry) for entry in entries}
        free = (name for name in plan.free_ids(self.state) if name not in wished)
        made, speller = [], Speller(self.comparison.projection)
        for entry in entries:
            own = whole_files.own_id(entry)
            taken.add(name := own if own and own not in taken else next(free))
            extra = entry.unknown | self._words(entry)
            if as_typed and self.state.layout:
                extra |= speller.peculiar(entry)
            made.append(whole_files.addition(entry, name, extra=extra))
        return made

    def add(self, entries: list[Entry], *, by_hand: bool) -> None:
        """An entry typed `by_hand` keeps its place and spelling, and its verify command waits."""
        order = self.comparison.file.entries
        before = dict(zip(order[1:], order, strict=False))
        for entry, fact in zip(entries, self.additions(entries, as_typed=by_hand), strict=True):
            after = self.keys.get(before.get(entry, entry)) if by_hand else None
            after = None if after == next(reversed(self.state.features), None) else after
            fact = structs.replace(fact, after=after, verify=None if by_hand else fact.verify)
            self.keys[entry] = key = self.tx.record(fact).id
            if by_hand and entry is order[0]:
                self.tx.record(facts.FeatureMoved(key))
            if entry.passes:
                whole_files.claim(self.tx, key, self.why)
        if by_hand:
            self.propose_verify([entry for entry in entries if entry.verify])

    def mark(self, key: str) -> None:
        entry, feature = self.comparison.entries[key], self.state.features[key]
        if entry.passes and not feature.passes:
            whole_files.claim(self.tx, key, self.why)
            return
        if feature.passes and not entry.passes:
            self.tx.record(marks.failed(feature, self.why))
        # The word itself is kept too: scripts tell `in_progress` from `pending`.
        if words := self._words(entry):
            self.tx.record(FeatureEdited(key, on_hold=entry.on_hold, extra=words))

    def edit(self, key: str, aspects: list[str]) -> None:
        """Takes on details and unknown keys, which change nothing that a pass stands for."""
        entry = self.comparison.entries[key]
        names = [aspect.removeprefix(KEY) for aspect in aspects if aspect.startswith(KEY)]
        fact = FeatureEdited(
            key,
            extra={name: entry.raw[name] for name in names if name in entry.raw},
            dropped_keys=[name for name in names if name not in entry.raw],
            **{aspect: getattr(entry, aspect) for aspect in aspects if aspect in DETAILS},
        )
        self.tx.record(fact)

    def reorder(self) -> None:
        places = {key: place for place, key in enumerate(self.state.features)}
        keys = [self.keys[entry] for entry in self.comparison.file.entries if entry in self.keys]
        unmoved = in_order([places[key] for key in keys])
        for after, key in zip([None, *keys], keys, strict=False):
            if places[key] not in unmoved:
                self.tx.record(facts.FeatureMoved(key, after))

    def take_wrapper(self) -> None:
        """The file becomes the layout, with the entries as the journal has them."""
        file, features = self.comparison.file, self.state.plan
        config = self.tx.workspace.config
        sources = {key: entry for entry, key in self.keys.items()}
        rows = [
            Row(ours.raw, sources.get(feature.key), feature.id)
            for ours, feature in zip(
                projected(self.tx.journal, config).entries, features, strict=True
            )
        ]
        keys = [feature.key for feature in features]
        self.tx.record(facts.ListAdopted(file.name, arrange(file, rows), keys))

    def propose_wording(self, keys: list[str]) -> None:
        edits = [self._rewording(key) for key in keys]
        if edits:
            new = f": {one_line(edits[0].description or '', 100)}" if len(edits) == 1 else ""
            self.propose(PlanProposed(f"reword {self.names(keys)}{new}", edit=edits))

    def propose_verify(self, entries: list[Entry]) -> None:
        # One each, so that a human sees every command before approving it.
        for entry in entries:
            key, command = self.keys[entry], entry.verify or ""
            summary = (
                f"verify {self.names([key])} with {f'`{command}`' if command else 'no command'}"
            )
            self.propose(PlanProposed(summary, edit=[FeatureEdited(key, verify=command)]))

    def propose_retiring(self, keys: list[str]) -> None:
        if retire := [facts.FeatureRetired(key, self.why) for key in keys]:
            self.propose(PlanProposed(f"retire {self.names(keys)}: deleted by hand", retire=retire))

    def propose(self, change: PlanProposed) -> None:
        if self.tx.workspace.config.plan_changes == "anyone":
            for fact in plan.apply(self.state, change):
                self.tx.record(fact)
        elif change not in self.state.proposals.values():
            name = self.tx.record(change).id[:7]
            self.tx.workspace.tell(
                f"Proposal {name} waits for a human: {change.summary}."
                f" See `passdown approve {name}` and `passdown reject`."
            )

    def _rewording(self, key: str) -> FeatureEdited:
        entry, ours = self.comparison.entries[key], self.comparison.ours[key]
        detail, old = entry.keys.detail, ours.keys.detail
        extra = (
            {detail: entry.raw[detail]} if detail and entry.wording[1] != ours.wording[1] else {}
        )
        dropped = [old] if old and old not in entry.raw else []
        return FeatureEdited(key, entry.description, entry.steps, extra=extra, dropped_keys=dropped)

    def _words(self, entry: Entry) -> dict[str, Any]:
        """The status words of an entry that does not pass. A list in our format has none."""
        if entry.passes or self.state.layout is None:
            return {}
        return {key: entry.raw[key] for key in entry.keys.status if type(entry.raw[key]) is str}
