"""Brings the journal into line with one plan file that another tool owns."""

from contextlib import suppress
from functools import cached_property

from passdown.model.decide import Command
from passdown.model.errors import BadInput, Refused
from passdown.model.features import Fields
from passdown.model.files import NoticeEdit
from passdown.model.marks import ClaimPass, Fail, FeatureFailed, FeaturePassed
from passdown.model.plan import Revise
from passdown.model.plan_files import FileCopy, FollowPlan, PlanLine, ReadPlan
from passdown.model.state import Feature, Plan
from passdown.model.text import counted, some
from passdown.plans import marker, provenance, sources, watch
from passdown.plans.comparison import Drift
from passdown.plans.copies import PlanCopies
from passdown.plans.formats.entries import Entry
from passdown.plans.formats.format import Files, PlanFile
from passdown.plans.formats.json_rows import in_order
from passdown.plans.formats.registry import FORMATS
from passdown.plans.provenance import HEAD, INDEX, Events, Provenance, Question
from passdown.plans.sources import Source
from passdown.plans.watch import Sight
from passdown.store.workspace import Transaction
from passdown.system.charsets import verbatim


class Follower:
    def __init__(self, tx: Transaction, plan: Plan, files: Files, file: PlanFile) -> None:
        self.tx, self.plan, self.files, self.file = tx, plan, files, file
        self.workspace, self.state, self.config = tx.workspace, tx.state, tx.workspace.config
        self.format = FORMATS[plan.home.format]
        tx.door.expect(file.texts)
        self.drift = Drift(tx.state, plan.name, file, tx.door.quoted)
        self.is_first = not (self.drift.features or self.drift.gone)
        self.is_strict = self.config.plan_changes == "human"
        self._events_before = tx.state.events
        self._provenance: dict[str, Provenance] = {}
        self._versions: dict[bytes, set[tuple[str, bool]]] = {}

    def follow(self, sight: Sight) -> None:
        """Leaves in `sight` what the next publish has to put right."""
        drift, path = self.drift, self.plan.home.path
        flipped = [
            e for e, f in drift.features.items() if e.passes != f.passes and self._is_edit(e)
        ]
        reworded = [entry for entry in drift.features if drift.rewords(entry)]
        summary = self._summary(flipped, reworded)
        if objection := self._objection(flipped) if summary else "":
            provenance.record(self.tx, NoticeEdit(path, summary, self._commit, {}, [], objection))
            self._save_aside()
            sight.is_stale = True
            return
        waits = self.is_strict and bool(reworded or drift.gone)
        with provenance.naming_new_problems(self.tx):
            keys = self._follow_tasks(summary, flipped, reworded)
        self._record_copies(summary)
        features = {entry: self.state.features[key] for entry, key in keys.items()}
        agreeing = [f for entry, f in features.items() if entry.passes == f.passes]
        marker.agree(self.tx.journal, self.plan, agreeing)
        if len(agreeing) == len(features) and not waits:
            sight.marks = marker.digest(self.state.tasks(self.plan.name))
        if waits and not self.format.editor:
            self._save_aside()
        if summary and not self.is_first:
            self.workspace.tell(f"Followed {path}: {summary}.")

    def _follow_tasks(
        self, summary: str, flipped: list[Entry], reworded: list[Entry]
    ) -> dict[Entry, str]:
        """Returns the key of each entry's feature."""
        tx, drift, path = self.tx, self.drift, self.plan.home.path
        known = drift.features | drift.returned()
        passed = {entry for entry in reworded if known[entry].passes}
        waiting = set(reworded if self.is_strict else ())
        tx.session = None
        if summary and not self.is_first and self._commit is None:
            tx.join_session()
        why = f"Edited in {path}."
        gone = {f.key: self._why_gone(f) for f in drift.gone}
        tasks = [self._task(e, known.get(e), e in waiting) for e in self.file.entries]
        for entry in flipped:
            if not entry.passes:
                self._attempt(Fail(known[entry].full_id, why))
        tx.execute(FollowPlan(self.plan.name, tasks, {} if self.is_strict else gone), adopted=True)
        if self.is_strict:
            self._propose({known[e].key: drift.stored[e] for e in reworded}, gone)
        keys = {entry: feature.key for entry, feature in known.items()}
        if len(keys) < len(tasks):
            placed = Drift(self.state, self.plan.name, self.file, tx.door.quoted).features
            keys = {entry: feature.key for entry, feature in placed.items()} | keys
        self._follow_order([keys[entry] for entry in self.file.entries if entry in keys])
        # A pass was of the old words, so under new ones the tick is a claim.
        claims = {*flipped, *passed, *drift.new} - waiting
        why = f"Passing in {path} when that was adopted." if self.is_first else why
        for entry in self.file.entries:
            keeps_pass = entry in passed and not self.config.allow_set_back
            if entry in claims and entry in keys and (entry.passes or keeps_pass):
                self._attempt(ClaimPass(self.state.features[keys[entry]].full_id, why))
        return keys

    def _task(self, entry: Entry, feature: Feature | None, waits: bool) -> PlanLine:
        stored = self.drift.stored[entry]
        fields = {name: getattr(stored, name) for name in ("context", *self.format.holds)}
        # Where the words hold the dependencies, those from a command last until the words change.
        if not (feature and feature.description == stored.description):
            fields["depends_on"] = stored.depends_on or fields.get("depends_on")
            if feature and "depends on" in feature.description.lower():
                fields["depends_on"] = stored.depends_on
        if not waits:
            fields |= {"description": stored.description, "steps": stored.steps}
        return PlanLine(feature.key if feature else None, stored.id, Fields(**fields))

    def _follow_order(self, keys: list[str]) -> None:
        order = [*self.state.features]
        places = {key: place for place, key in enumerate(order)}
        unmoved = in_order([places[key] for key in keys])
        if len(unmoved) < len(keys):
            first = min(places[key] for key in keys)
            pairs = zip(keys, [order[first - 1] if first else None, *keys], strict=False)
            moves = {key: after for key, after in pairs if places[key] not in unmoved}
            self._attempt(Revise("", move=moves))

    def _propose(self, reworded: dict[str, Entry], gone: dict[str, str]) -> None:
        if reworded:
            edits = {key: Fields(e.description, e.steps) for key, e in reworded.items()}
            self._attempt(Revise(f"reword {self._names([*reworded])}", edit=edits))
        if gone:
            self._attempt(Revise(f"retire {self._names([*gone])}: deleted by hand", retire=gone))

    def _attempt(self, command: Command) -> None:
        """What is refused is left out, since an edit must not stop the command that finds it."""
        try:
            events = self.tx.execute(command, adopted=True, by_hand=True)
        except (Refused, BadInput) as refusal:
            self.workspace.tell(f"Part of the edit is not adopted: {refusal.cause}")
        else:
            provenance.announce_proposals(self.workspace, events)

    def _is_edit(self, entry: Entry) -> bool:
        """Whether a mark that differs from the journal's was set by someone, or only lags."""
        feature = self.drift.features[entry]
        is_judged = feature.passes or any(mark.grade is None for mark in feature.marks)
        if not is_judged or marker.latest_mark(feature) in self._agreed:
            return True
        path, table = entry.path or self.file.name, self.tx.journal.events
        git = self._provenance.get(path) or Provenance(self.workspace, self.tx.journal, path)
        self._provenance[path] = git
        if git.content(INDEX) is None and git.content(HEAD) is None:
            return False

        def is_in(content: bytes) -> bool:
            return (entry.description, entry.passes) in self._marks_in(path, content)

        def marks(events: Events) -> Events:
            facts = (FeaturePassed, FeatureFailed)
            return tuple(
                event
                for event in events
                if isinstance(event.data, facts)
                and self.state.feature(event.data.feature) is feature
            )

        def is_explained(events: Events) -> bool:
            return any(
                isinstance(e.data, FeaturePassed) == entry.passes or not table.is_visible(e)
                for e in marks(events)
            )

        return git.origin(Question(is_in, is_explained, lambda e: bool(marks(e)))) is not None

    def _marks_in(self, path: str, content: bytes) -> set[tuple[str, bool]]:
        if content not in self._versions:
            self._versions[content] = set()
            others = {
                name: self.files[name] for name in self.plan.home.companions if name in self.files
            }
            with suppress(BadInput):
                file = self.format.read(others | {path: content}, self.file.name, self.config)
                self._versions[content] = {(e.description, e.passes) for e in file.entries}
        return self._versions[content]

    def _objection(self, flipped: list[Entry]) -> str:
        if self.is_first:
            return ""
        if self.config.hand_edits == "restore":
            return provenance.RESTORED
        undone = [entry for entry in flipped if not entry.passes]
        contents = {entry.path or self.file.name for entry in undone}
        journal = self.tx.journal
        if len(undone) > 1 and all(
            watch.is_earlier(self.workspace, journal, path, self.files[path]) for path in contents
        ):
            return provenance.EARLIER
        return ""

    def _record_copies(self, summary: str) -> None:
        """Only where the latest copies and the changes since would not give these very bytes."""
        plan, journal = self.plan, self.tx.journal
        own = [*self.file.texts, *(name for name in plan.home.companions if name in self.files)]
        copies: dict[str, FileCopy | None] = dict.fromkeys(plan.copies.keys() - {*own})
        stored, restored = PlanCopies(journal, plan), dict[str, bytes]()
        with suppress(BadInput):
            restored = stored.restored(self.state, self.config)
        for path in own if self.format.command("", True) is None else ():
            watch.note_version(journal, self.files[path])
            if restored.get(path) != self.files[path] and self._may_store(path):
                copies[path] = stored.of(path, self.files[path])
        if copies or summary:
            said = summary or "changed the text around the tasks"
            commit = None if self.is_first else self._commit
            made = self.state.events - self._events_before
            self.tx.execute(ReadPlan(plan.name, said, copies, commit, made), adopted=True)

    def _may_store(self, path: str) -> bool:
        source = Source(path, self.files[path])
        is_companion = path not in self.file.texts
        if is_companion and self.tx.door.private([path]):
            return False
        try:
            sources.admit(self.tx, source, verbatim(source.content, path)[0])
        except Refused as refusal:
            self.workspace.tell(f"{refusal.cause} The tasks are followed, with that masked.")
            return False
        return True

    def _save_aside(self) -> None:
        if self._commit is None and self.file.name in self.files:
            saved = self.workspace.home.save_aside(self.file.name, self.files[self.file.name])
            self.workspace.tell(
                f"{self.file.name} will be rewritten from the journal; yours is {saved}."
            )

    def _summary(self, flipped: list[Entry], reworded: list[Entry]) -> str:
        drift = self.drift
        deeds = {
            "claimed": [drift.features[entry] for entry in flipped if entry.passes],
            "set back": [drift.features[entry] for entry in flipped if not entry.passes],
            "reworded": [drift.features[entry] for entry in reworded],
            "removed": drift.gone,
        }
        phrases = [f"added {counted(len(drift.new), 'task')}"] * bool(drift.new)
        phrases += [
            f"{verb} {some([f.id for f in found])}" for verb, found in deeds.items() if found
        ]
        return "; ".join(phrases)

    def _why_gone(self, feature: Feature) -> str:
        how = "Set aside in" if feature.own_id in self.file.shelved else "Removed from"
        return f"{how} {self.plan.home.path}."

    def _names(self, keys: list[str]) -> str:
        return some([self.state.features[key].id for key in keys])

    @cached_property
    def _agreed(self) -> set[str]:
        return marker.agreed(self.tx.journal, self.plan)

    @cached_property
    def _commit(self) -> str | None:
        """The commit that left the plan as it is, unless it has been edited since."""
        git, path = self.workspace.git, self.plan.home.path
        if git.has_changes(path, ignored=True):
            return None
        return next(iter(git.versions(path, 1)), None)
