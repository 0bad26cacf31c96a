"""Turns the differences between a plan file and the plan into commands."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import json, structs

from passdown.model import plan
from passdown.model.config import Config
from passdown.model.decide import Command
from passdown.model.errors import BadInput, Refused
from passdown.model.event import Event
from passdown.model.features import Fields
from passdown.model.files import AdoptLayout, NoticeEdit
from passdown.model.marks import ClaimPass, Fail
from passdown.model.masking import MASK
from passdown.model.plan import Revise
from passdown.model.text import counted, one_line, some
from passdown.plans import adoption, provenance
from passdown.plans.comparison import (
    DETAILS,
    KEY,
    ORDER,
    WRAPPER,
    Comparison,
    Topic,
    new_topic,
    topics_of,
    would_write,
)
from passdown.plans.formats.entries import Entry
from passdown.plans.formats.json_reader import FeatureFile, read_list, read_text
from passdown.plans.formats.json_rows import Row, arrange, in_order
from passdown.plans.formats.json_writer import Speller, write_list
from passdown.plans.provenance import WORK_TREE, Events, Origin, Provenance, Question
from passdown.plans.rendering import layout
from passdown.store.journal import Journal
from passdown.store.workspace import Transaction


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
        self.is_adopted = not by_hand  # An edit is too, once git has it.
        self.is_private = by_hand and bool(tx.door.private([comparison.file.name]))
        self._by_hand = by_hand

    def execute(self, command: Command) -> list[Event]:
        """What is refused is left out, since an edit must not stop the command that finds it."""
        try:
            events = self.tx.execute(command, adopted=self.is_adopted, by_hand=self._by_hand)
        except (Refused, BadInput) as refusal:
            if not self._by_hand:
                raise
            self.tx.workspace.tell(f"Part of the edit is not adopted: {refusal.cause}")
            return []
        provenance.announce_proposals(self.tx.workspace, events)
        return events

    def names(self, keys: Iterable[str]) -> str:
        return some([self.state.features[key].id for key in dict.fromkeys(keys)])

    def added(self, topics: Iterable[Topic]) -> list[Entry]:
        wanted = set(topics)
        return [entry for entry in self.comparison.added if new_topic(entry.description) in wanted]

    def additions(self, entries: list[Entry]) -> dict[str, Fields]:
        """An entry keeps its id if that is free. One typed by hand keeps its spelling too."""
        taken = set(plan.taken_ids(self.state))
        wished = {adoption.own_id(entry) for entry in entries}
        free = (name for name in plan.free_ids(self.state) if name not in wished)
        made, speller = {}, Speller(self.comparison.projection)
        for entry in entries:
            own = adoption.own_id(entry)
            taken.add(name := own if own and own not in taken else next(free))
            extra = entry.unknown | self._words(entry)
            if self._by_hand and self.state.layout:
                extra |= speller.peculiar(entry)
            made[name] = adoption.fields_of(entry, extra=extra)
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

    def mark(self, key: str) -> list[Command]:
        entry, feature = self.comparison.entries[key], self.state.features[key]
        if entry.passes:
            return [ClaimPass(feature.id, self.why)]
        commands: list[Command] = [Fail(feature.id, self.why)] if feature.passes else []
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


# Hand edits of the feature list: which differences are edits, and what becomes of each.

_SAID = {"gone": "deleted", "wording": "reworded", "verify": "changed the verify command of"}


class ListEdits:
    """`found` holds the differences that are edits, by where they were typed."""

    def __init__(
        self, git: Provenance, file: FeatureFile, content: bytes, ours: FeatureFile
    ) -> None:
        self.git = git
        self.journal = journal = git.journal
        self.content = content
        self.ours = ours
        self.comparison = Comparison(journal.state.listed, ours, file)
        # A branch whose name was masked can be this one.
        here = (e for e in git.pending if e.branch == journal.branch or MASK in (e.branch or ""))
        self.unpublished = provenance.noticed(here)
        self._versions: dict[bytes, Comparison | None] = {}
        self._indexes: dict[int, tuple[dict[Topic, list[Event]], dict[str, str]]] = {}
        self.found: dict[Origin, list[Topic]] = defaultdict(list)
        # A release that knows one plan only writes the others' features into the list.
        elsewhere = {new_topic(f.description) for f in journal.state.features.values() if f.plan}
        for topic in self.comparison.values.keys() & elsewhere:
            del self.comparison.values[topic]
        for topic in self.comparison.values:
            if topic.aspect != "id" and (origin := self._origin(topic)):
                self.found[origin].append(topic)

    @property
    def passes_undone(self) -> int:
        ours, theirs = self.comparison.ours, self.comparison.entries
        keys = [t.subject for found in self.found.values() for t in found if t.aspect == "status"]
        return sum(ours[key].passes and not theirs[key].passes for key in keys)

    def adopt(self, tx: Transaction) -> None:
        file = self.comparison.file
        changes = PlanChanges(tx, self.comparison, f"Edited by hand in {file.name}.", by_hand=True)
        for origin, topics in self.found.items():
            _take_up(changes, origin, [topic for topic in topics if topic != WRAPPER])
        # Last, since the new layout must name the entries that were just added.
        for origin in [origin for origin, topics in self.found.items() if WRAPPER in topics]:
            _take_up(changes, origin, [WRAPPER])
        known = self.ours.warnings
        for warning in file.warnings if self.found else []:
            if warning not in known:
                tx.workspace.tell(warning)

    def loses_something(self) -> bool:
        """Whether the file says something that neither the journal nor git will keep."""
        file, state = self.comparison.file, self.journal.state
        ours = projected(self.journal, self.git.config) if self.found else self.ours
        differs = Comparison(state.listed, ours, file).values or _comments(file) - _comments(ours)
        return bool(differs) and not self.git.keeps(self.content, is_edit=bool(self.found))

    def _origin(self, topic: Topic) -> Origin | None:
        value, name = self.comparison.values[topic], _name(topic)
        digest, entry = provenance.digest(value), self.comparison.entries.get(topic.subject)
        if name in self.unpublished:
            # passdown has not written the file since that edit, so a new value is another.
            is_new = self.unpublished[name] != digest and self.git.start == WORK_TREE
            return Origin(None) if is_new else None
        log = self.journal.events

        def is_in(content: bytes) -> bool:
            version = self._version(content)
            return version is not None and version.says(topic, value)

        def is_explained(events: Events) -> bool:
            by_topic, noticed = self._index(events)
            return noticed.get(name) == digest or any(
                would_write(event.data, topic, entry) or not log.is_visible(event)
                for event in by_topic[topic]
            )

        def is_overruled(events: Events) -> bool:
            by_topic, noticed = self._index(events)
            return bool(by_topic[topic]) or name in noticed

        text = json.encode([topic, value]).decode()
        return self.git.origin(Question(is_in, is_explained, is_overruled, text))

    def _version(self, content: bytes) -> Comparison | None:
        if content not in self._versions:
            try:
                file = read_list(content, "", self.git.config, self.ours)
                self._versions[content] = Comparison(self.journal.state.listed, self.ours, file)
            except BadInput:
                self._versions[content] = None
        return self._versions[content]

    def _index(self, events: Events) -> tuple[dict[Topic, list[Event]], dict[str, str]]:
        """Each topic asks about the same few tuples, which `Provenance` keeps alive."""
        if id(events) not in self._indexes:
            by_topic = defaultdict(list)
            for event in events:
                for topic in topics_of(event, self.journal.state):
                    by_topic[topic].append(event)
            self._indexes[id(events)] = by_topic, provenance.noticed(events)
        return self._indexes[id(events)]


def _take_up(changes: PlanChanges, origin: Origin, topics: list[Topic]) -> None:
    by_objection: dict[str, list[Topic]] = defaultdict(list)
    for topic in topics:
        by_objection[_objection(changes, topic)].append(topic)
    comparison = changes.comparison
    changes.is_adopted = origin.commit is not None
    for objection, group in by_objection.items():
        digests = {_name(topic): provenance.digest(comparison.values[topic]) for topic in group}
        keys = [topic.subject for topic in group if topic.subject in comparison.ours]
        path, summary = comparison.file.name, _summary(changes, group)
        provenance.record(
            changes.tx, NoticeEdit(path, summary, origin.commit, digests, keys, objection)
        )
        if objection:
            continue
        changes.add_in_place(changes.added(group))
        for command in _commands(changes, group):
            changes.execute(command)
        if WRAPPER in group:
            changes.execute(changes.layout())


def _objection(changes: PlanChanges, topic: Topic) -> str:
    config, comparison = changes.tx.workspace.config, changes.comparison
    if config.hand_edits == "restore":
        return provenance.RESTORED
    has_words = topic.aspect not in ("status", "gone") and topic != ORDER
    if has_words and changes.is_private:
        return provenance.IGNORED
    typed = [e.raw for e in changes.added([topic])] if topic.aspect == "new" else None
    text = json.encode([topic.aspect, typed or comparison.values[topic]]).decode()
    if secret := changes.tx.door.find(text.replace('",["', '": "', 1)):
        return f"it seems to hold {secret[1]}"
    if topic.aspect == "status" and Topic("wording", topic.subject) in comparison.values:
        is_claim = comparison.values[topic][0] and not comparison.ours[topic.subject].passes
        if is_claim and config.plan_changes != "anyone":
            return "the pass is of a wording that no human has approved"
    refusals = (changes.tx.objection(each, by_hand=True) for each in _commands(changes, [topic]))
    return next(filter(None, refusals), "").rstrip(".")


def _commands(changes: PlanChanges, topics: list[Topic]) -> Iterator[Command]:
    """For all but new entries. Each is made only when the one before has been carried out."""

    def keys(aspect: str) -> list[str]:
        return [topic.subject for topic in topics if topic.aspect == aspect]

    if reworded := keys("wording"):
        yield changes.wording(reworded)
    yield from (changes.verify(changes.comparison.entries[key]) for key in keys("verify"))
    if gone := keys("gone"):
        yield changes.removal(gone)
    yield from (command for key in keys("status") for command in changes.mark(key))
    yield from (changes.details(key, aspects) for key, aspects in _details(topics).items())
    if ORDER in topics:
        yield changes.order()


def _details(topics: list[Topic]) -> dict[str, list[str]]:
    aspects = defaultdict(list)
    for topic in topics:
        if topic.aspect in DETAILS or topic.aspect.startswith(KEY):
            aspects[topic.subject].append(topic.aspect)
    return aspects


def _summary(changes: PlanChanges, topics: list[Topic]) -> str:
    comparison, keys = changes.comparison, defaultdict(list)
    for aspect, key in topics:
        if key in comparison.ours:
            verb = _SAID.get(aspect, "changed details of")
            if aspect == "status" and comparison.entries[key].passes != comparison.ours[key].passes:
                verb = "claimed" if comparison.entries[key].passes else "set back"
            keys[verb].append(key)
    phrases = [f"{verb} {changes.names(subjects)}" for verb, subjects in keys.items()]
    if added := changes.added(topics):
        phrases.append(f"added {counted(len(added), 'feature')}")
    others = {ORDER: "changed the order", WRAPPER: "changed the text around the entries"}
    return "; ".join(phrases + [phrase for topic, phrase in others.items() if topic in topics])


def _name(topic: Topic) -> str:
    return provenance.digest(topic)


def _comments(file: FeatureFile) -> set[str]:
    if file.strict is file.text:
        return set()
    blanked = "".join(a if a != b else " " for a, b in zip(file.text, file.strict, strict=True))
    return set(blanked.replace("\ufeff", "").split()) - {","}
