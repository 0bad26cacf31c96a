"""Hand edits of the feature list: which differences are edits, and what becomes of each."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import json

from passdown.api.intake import notices
from passdown.api.intake.plan_changes import PlanChanges, projected
from passdown.api.intake.provenance import WORK_TREE, Events, Origin, Provenance, Question
from passdown.api.transaction import Transaction
from passdown.exports.plans.differences import (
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
from passdown.exports.plans.reader import FeatureFile, read_list
from passdown.store.model.decide import Intent
from passdown.store.model.errors import BadInput
from passdown.store.model.event import Event
from passdown.store.model.masking import find_secret
from passdown.store.model.rules.files import NoticeEdit
from passdown.store.model.text import counted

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
        self.unpublished = notices.noticed(e for e in git.pending if e.branch == journal.branch)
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
        digest, entry = notices.digest(value), self.comparison.entries.get(topic.subject)
        if name in self.unpublished:
            # passdown has not written the file since that edit, so a new value is another.
            is_new = self.unpublished[name] != digest and self.git.start == WORK_TREE
            return Origin(None) if is_new else None
        log = self.journal.table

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
            self._indexes[id(events)] = by_topic, notices.noticed(events)
        return self._indexes[id(events)]


def _take_up(changes: PlanChanges, origin: Origin, topics: list[Topic]) -> None:
    by_objection: dict[str, list[Topic]] = defaultdict(list)
    for topic in topics:
        by_objection[_objection(changes, origin, topic)].append(topic)
    comparison, changes.whole = changes.comparison, origin.commit is not None
    for objection, group in by_objection.items():
        digests = {_name(topic): notices.digest(comparison.values[topic]) for topic in group}
        keys = [topic.subject for topic in group if topic.subject in comparison.ours]
        path, summary = comparison.file.name, _summary(changes, group)
        notices.record(
            changes.tx, NoticeEdit(path, summary, origin.commit, digests, keys, objection)
        )
        if objection:
            continue
        changes.add_in_place(changes.added(group))
        for command in _commands(changes, group):
            changes.execute(command)
        if WRAPPER in group:  # What is new in it has been looked at, and the rest was admitted.
            changes.tx.execute(changes.layout(), whole=True)


def _objection(changes: PlanChanges, origin: Origin, topic: Topic) -> str:
    config, comparison = changes.tx.workspace.config, changes.comparison
    if config.hand_edits == "restore":
        return notices.RESTORED
    typed = [e.raw for e in changes.added([topic])] if topic.aspect == "new" else None
    text = json.encode([topic.aspect, typed or comparison.values[topic]]).decode()
    if origin.commit is None and (secret := find_secret(text.replace('",["', '": "', 1))):
        return f"it seems to hold {secret[1]}"
    if topic.aspect == "status" and Topic("wording", topic.subject) in comparison.values:
        is_claim = comparison.values[topic][0] and not comparison.ours[topic.subject].passes
        if is_claim and config.plan_changes != "anyone":
            return "the pass is of a wording that no human has approved"
    refusals = (changes.tx.objection(each, by_hand=True) for each in _commands(changes, [topic]))
    return next(filter(None, refusals), "").rstrip(".")


def _commands(changes: PlanChanges, topics: list[Topic]) -> Iterator[Intent]:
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
    return notices.digest(topic)


def _comments(file: FeatureFile) -> set[str]:
    if file.strict is file.text:
        return set()
    blanked = "".join(a if a != b else " " for a, b in zip(file.text, file.strict, strict=True))
    return set(blanked.replace("\ufeff", "").split()) - {","}
