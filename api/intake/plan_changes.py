"""Turns the differences between a plan file and the plan into commands."""

from collections.abc import Iterable
from typing import Any

from msgspec import structs

from passdown.api.intake import notices, whole_files
from passdown.api.rendering import layout
from passdown.api.transaction import Transaction
from passdown.exports.plans.differences import DETAILS, KEY, Comparison, Topic, new_topic
from passdown.exports.plans.entries import Entry
from passdown.exports.plans.reader import FeatureFile, read_text
from passdown.exports.plans.rows import Row, arrange, in_order
from passdown.exports.plans.speller import Speller
from passdown.exports.plans.writer import write_list
from passdown.store.journal.journal import Journal
from passdown.store.model.config import Config
from passdown.store.model.decide import Intent
from passdown.store.model.errors import BadInput, Refused
from passdown.store.model.event import Event
from passdown.store.model.rules import plan
from passdown.store.model.rules.files import AdoptLayout
from passdown.store.model.rules.marks import ClaimPass, Fail
from passdown.store.model.rules.plan import Fields, Revise
from passdown.store.model.text import one_line, some


def projected(journal: Journal, config: Config) -> FeatureFile:
    """The list as passdown would write it now."""
    text = write_list(journal.state, layout(journal), config)
    return read_text(text, config.features, config)


class PlanChanges:
    """`by_hand` is for an edit of the view, as against another file that is imported."""

    def __init__(self, tx: Transaction, comparison: Comparison, why: str, by_hand: bool) -> None:
        self.tx = tx
        self.state = tx.state
        self.comparison = comparison
        self.why = why  # Stands as the observation of a pass, or the reason for a fail.
        self.keys = {entry: feature.key for entry, feature in comparison.features.items()}
        self.whole = not by_hand  # The file was admitted, or git has the edit already.
        self._by_hand = by_hand

    def execute(self, command: Intent) -> list[Event]:
        """What is refused is left out, since an edit must not stop the command that finds it."""
        try:
            events = self.tx.execute(command, whole=self.whole, by_hand=self._by_hand)
        except (Refused, BadInput) as refusal:
            if not self._by_hand:
                raise
            self.tx.workspace.tell(f"Part of the edit is not adopted: {refusal.cause}")
            return []
        notices.announce_proposals(self.tx.workspace, events)
        return events

    def names(self, keys: Iterable[str]) -> str:
        return some([self.state.features[key].id for key in dict.fromkeys(keys)])

    def added(self, topics: Iterable[Topic]) -> list[Entry]:
        wanted = set(topics)
        return [entry for entry in self.comparison.added if new_topic(entry.description) in wanted]

    def additions(self, entries: list[Entry]) -> dict[str, Fields]:
        """An entry keeps its id if that is free. One typed by hand keeps its spelling too."""
        taken = set(plan.taken_ids(self.state))
        wished = {whole_files.own_id(entry) for entry in entries}
        free = (name for name in plan.free_ids(self.state) if name not in wished)
        made, speller = {}, Speller(self.comparison.projection)
        for entry in entries:
            own = whole_files.own_id(entry)
            taken.add(name := own if own and own not in taken else next(free))
            extra = entry.unknown | self._words(entry)
            if self._by_hand and self.state.layout:
                extra |= speller.peculiar(entry)
            made[name] = whole_files.fields_of(entry, extra=extra)
        return made

    def add_in_place(self, entries: list[Entry]) -> None:
        """The entries count at once. Their verify commands are changes of their own."""
        order = self.comparison.file.entries
        before = dict(zip(order[1:], order, strict=False))
        for entry, (id, fields) in zip(entries, self.additions(entries).items(), strict=True):
            after = self.keys.get(before.get(entry, entry))
            after = None if after == next(reversed(self.state.features), None) else after
            addition = Revise(f"add {id}", {id: structs.replace(fields, verify=None)}, after)
            for event in self.execute(addition):
                self.keys[entry] = event.id
                if entry is order[0]:
                    self.execute(Revise(f"move {id}", move={event.id: None}))
                if entry.passes:
                    self.execute(ClaimPass(id, self.why))
                if entry.verify:
                    self.execute(self.verify(entry))

    def mark(self, key: str) -> list[Intent]:
        entry, feature = self.comparison.entries[key], self.state.features[key]
        if entry.passes:
            return [ClaimPass(feature.id, self.why)]
        commands: list[Intent] = [Fail(feature.id, self.why)] if feature.passes else []
        # The word itself is kept too: scripts tell `in_progress` from `pending`.
        if words := self._words(entry):
            commands.append(Revise("", edit={key: Fields(on_hold=entry.on_hold, extra=words)}))
        return commands

    def details(self, key: str, aspects: list[str]) -> Revise:
        """Details and unknown keys, which change nothing that a pass stands for."""
        entry = self.comparison.entries[key]
        names = [aspect.removeprefix(KEY) for aspect in aspects if aspect.startswith(KEY)]
        fields = Fields(
            extra={name: entry.raw[name] for name in names if name in entry.raw},
            dropped_keys=[name for name in names if name not in entry.raw],
            **{aspect: getattr(entry, aspect) for aspect in aspects if aspect in DETAILS},
        )
        return Revise("", edit={key: fields})

    def order(self) -> Revise:
        places = {key: place for place, key in enumerate(self.state.features)}
        keys = [self.keys[entry] for entry in self.comparison.file.entries if entry in self.keys]
        unmoved = in_order([places[key] for key in keys])
        pairs = zip(keys, [None, *keys], strict=False)
        return Revise("", move={key: after for key, after in pairs if places[key] not in unmoved})

    def wording(self, keys: list[str]) -> Revise:
        edits = {key: self._rewording(key) for key in keys}
        new = f": {one_line(edits[keys[0]].description or '', 100)}" if len(edits) == 1 else ""
        return Revise(f"reword {self.names(keys)}{new}", edit=edits)

    def verify(self, entry: Entry) -> Revise:
        """One change each, so that a person sees every command before approving it."""
        key, command = self.keys[entry], entry.verify or ""
        summary = f"verify {self.names([key])} with {f'`{command}`' if command else 'no command'}"
        return Revise(summary, edit={key: Fields(verify=command)})

    def removal(self, keys: list[str]) -> Revise:
        summary = f"retire {self.names(keys)}: deleted by hand"
        return Revise(summary, retire=dict.fromkeys(keys, self.why))

    def layout(self) -> AdoptLayout:
        """The file, with the entries as the journal has them."""
        file, features = self.comparison.file, self.state.listed
        sources = {key: entry for entry, key in self.keys.items()}
        ours = projected(self.tx.journal, self.tx.workspace.config).entries
        rows = [Row(e.raw, sources.get(f.key), f.id) for e, f in zip(ours, features, strict=True)]
        return AdoptLayout(file.name, arrange(file, rows), [feature.key for feature in features])

    def _rewording(self, key: str) -> Fields:
        entry, ours = self.comparison.entries[key], self.comparison.ours[key]
        detail, old = entry.keys.detail, ours.keys.detail
        is_new = entry.wording[1] != ours.wording[1]
        extra = {detail: entry.raw[detail]} if detail and is_new else {}
        dropped = [old] if old and old not in entry.raw else []
        return Fields(entry.description, entry.steps, extra=extra, dropped_keys=dropped)

    def _words(self, entry: Entry) -> dict[str, Any]:
        """The status words of an entry that does not pass. A list in our format has none."""
        if entry.passes or self.state.layout is None:
            return {}
        return {key: entry.raw[key] for key in entry.keys.status if type(entry.raw[key]) is str}
