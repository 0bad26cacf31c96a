"""The journal's passes, set-backs and hand edits, in the shapes that git history gives them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from msgspec import structs

from passdown.audit.git.steps import NO_COMMIT, EntryEdit, PlanChange, Said, Tick
from passdown.audit.journal.replay import JournalReading, RecordedPass, Removal
from passdown.evidence.diffs.patch import role
from passdown.model.event import Event
from passdown.model.files import EditNoticed
from passdown.model.marks import FeaturePassed
from passdown.model.notes import NoteAdded
from passdown.model.sessions import CommitRecorded, SessionEnded
from passdown.model.text import counted, one_line
from passdown.plans.differences import as_entry
from passdown.plans.formats.tasks import task
from passdown.system.git.history import Change


class RecordedChanges:
    """`list_path` is the plan of the features that no other tool owns."""

    def __init__(
        self, reading: JournalReading, list_path: str, removals: Iterable[Removal] = ()
    ) -> None:
        self._reading, self._list_path = reading, list_path
        self._passing = cache(self._edit)
        self._entries = [self._passing(feature.key).new for feature in reading.state.plan]
        self._said = _said_in_sessions(reading)
        self.ticks: list[Tick] = []
        self.changes = [
            *self._passes(),
            *self._unproven(),
            *self._set_backs(removals),
            *self._hand_edits(),
        ]

    def _edit(self, key: str) -> EntryEdit:
        """The feature, from open to passing."""
        name, feature = self._reading.name(key), self._reading.feature(key)
        entry = as_entry(feature) if feature else task(name, "", False)
        entry = structs.replace(entry, id=name, verify=feature.verify if feature else None)
        return EntryEdit(structs.replace(entry, passes=False), structs.replace(entry, passes=True))

    def _passes(self) -> Iterator[PlanChange]:
        """Each is a tick. Only those that are still open to doubt are left for the rules."""
        earlier: dict[str | None, dict[str, Change]] = defaultdict(dict)
        for made in self._reading.passes:
            change = self._pass(made, earlier[made.event.session])
            if made.event.session and made.work:
                earlier[made.event.session] |= made.work.changes
            self._add_tick(made, change)
            if made.is_open:
                yield change
                yield from self._left_for(made, change)

    def _pass(self, made: RecordedPass, earlier: dict[str, Change]) -> PlanChange:
        """A pass lists all of its session's work. `earlier` is what the passes before it had."""
        work = made.work or NO_COMMIT
        since = {
            path: Change(earlier[path].after, now.after)
            for path, now in work.changes.items()
            if path in earlier and earlier[path].after != now.after
        }
        judged = work.changes.keys() if made.doubts_its_files else earlier.keys() - since.keys()
        away = self._reading.away.get(made.event.id)
        return _at(
            made.event,
            entries=self._entries,
            passes=[self._passing(made.fact.feature)],
            work=[structs.replace(work, changes=work.changes | since)],
            said=self._said.get(made.event.session or made.event.id, []),
            judged={(work.id, path) for path in judged},
            needs_certainty=bool(
                made.check and (made.check.old_tests or made.check.holds_as_before)
            ),
            branch=away.where if away else None,
        )

    def _left_for(self, made: RecordedPass, change: PlanChange) -> Iterator[PlanChange]:
        """What a session with no pass did to the tests counts against the next pass."""
        for work in made.unclaimed_work:
            product = {(work.id, path) for path in work.changes if role(path) == "product"}
            yield structs.replace(
                change,
                work=[work],
                judged=product,
                needs_certainty=True,
                detail="in an earlier session",
            )

    def _add_tick(self, made: RecordedPass, change: PlanChange) -> None:
        if feature := self._reading.feature(made.fact.feature):
            plan, fate = self._reading.state.plans.get(feature.plan), made.claim.fate
            path = plan.home.path if plan else self._list_path
            work = [made.work] if made.work else []
            tick = Tick(made.claim, change.passes[0].new, path, made.commit, work, change)
            tick.stands = fate == "stands" or (fate == "removed" and feature.retired)
            tick.command = made.command or ""
            self.ticks.append(tick)

    def _unproven(self) -> Iterable[PlanChange]:
        """One edit can flip many."""
        edits: dict[tuple[str | None, str], PlanChange] = {}
        seen = set()
        for made in self._reading.passes:
            # Two clones that each find a tick record it on top of the same marks.
            tick = (made.claim.feature, made.fact.wording, *made.fact.supersedes)
            is_on_red = made.doubts("red-check-ignored")  # That is a finding of its own.
            if made.claim.grade == "claimed" and tick not in seen and not is_on_red:
                seen.add(tick)
                change = edits.setdefault((made.event.session, made.event.at[:16]), _at(made.event))
                change.unproven.append(made.claim.feature)
        return edits.values()

    def _set_backs(self, removals: Iterable[Removal]) -> Iterator[PlanChange]:
        def undone(keys: Iterable[str]) -> list[EntryEdit]:
            return [EntryEdit(edit.new, edit.old) for edit in map(self._passing, keys)]

        for commit, events, is_revert in removals:
            gone = {event.id for event in events}
            keys = [made.fact.feature for made in self._reading.passes if made.event.id in gone]
            if is_revert and keys:
                session = next((event.session for event in reversed(events) if event.session), None)
                why = f"a revert took back {counted(len(events), 'event')}"
                yield PlanChange(commit, [], set_back=undone(keys), session=session, detail=why)
        for event, failed in self._reading.set_backs:
            yield _at(event, set_back=undone([failed.feature]), detail=one_line(failed.why, 200))

    def _hand_edits(self) -> Iterator[PlanChange]:
        reading = self._reading
        # Ticking is how an agent with hooks alone passes a feature. With a green run, that is fine.
        earned = {
            (event.session, passed.feature)
            for event, passed in reading.of_type(FeaturePassed)
            if passed.run and passed.grade == "checked"
        }
        # One edit can be noticed in several parts.
        edits: dict[tuple[str, str], list[tuple[Event, EditNoticed]]] = defaultdict(list)
        for event, edit in reading.of_type(EditNoticed):
            ticks = {(event.session, key) for key in edit.features}
            is_earned = ticks and ticks <= earned and len(edit.changes) <= len(ticks)
            if not (edit.imported or is_earned):
                edits[edit.path, edit.commit or event.at[:16]].append((event, edit))
        for (path, _), parts in edits.items():
            names = {reading.name(key): None for _, edit in parts for key in edit.features}
            summary = one_line("; ".join({edit.summary: None for _, edit in parts}), 300)
            event, edit = parts[0]
            commit = structs.replace(NO_COMMIT, id=edit.commit or "")
            yield _at(event, commit=commit, by_hand=[*names], detail=f"{path}: {summary}")


def _at(event: Event, **fields: object) -> PlanChange:
    return structs.replace(PlanChange(NO_COMMIT, [], event=event, session=event.session), **fields)


def _said_in_sessions(reading: JournalReading) -> dict[str, Said]:
    """Of those with an open pass. A pass outside any session stands for one."""
    passed: dict[str, dict[str, str]] = defaultdict(dict)
    for made in reading.passes:
        if made.is_open:
            passed[made.event.session or made.event.id][made.event.id] = made.claim.feature
    said: dict[str, Said] = {session: [] for session in passed}
    for event in reading.events:
        session = event.session or event.id
        match event.data if session in said else None:
            case NoteAdded(text=text):
                said[session].append(("A note", text))
            case CommitRecorded(subject=subject):
                said[session].append(("A commit message", subject))
            case SessionEnded(state=state, cut=None):
                said[session].append(("The session's end", "\n".join(state)))
            case FeaturePassed(observed=observed) if event.id in passed[session]:
                whose = f"{passed[session][event.id]}: " if len(passed[session]) > 1 else ""
                said[session].append(("What was observed", whose + observed))
    return said
