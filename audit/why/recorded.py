"""Finds the passes and sessions of the journal that brought a line into a commit."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, partial
from typing import NamedTuple

from passdown.audit.journal.replay import RecordedPass
from passdown.audit.journal_reader import JournalSide
from passdown.model.event import Event
from passdown.model.sessions import CommitRecorded
from passdown.model.text import one_line
from passdown.system.git.history import History
from passdown.system.git.lines import Source, lines_not_in


class Work(NamedTuple):
    session: str | None
    feature: str | None  # Its key.
    mark: str | None = None  # The event of the pass whose files have the line.


class RecordedWork:
    """A commit names the suspects. The blobs that each pass recorded then tell them apart."""

    def __init__(self, history: History, journal: JournalSide) -> None:
        self._history, self._reading = history, journal.reading
        self._carriers = journal.carriers.by_event
        self._in_history = history.ancestors("HEAD")
        self._committers: dict[str, list[str]] = defaultdict(list)  # Sessions, by commit.
        self._rewritten: list[tuple[Event, CommitRecorded]] = []  # By a rebase or a squash.
        for event, fact in self._reading.of_type(CommitRecorded):
            if event.session and fact.commit in self._in_history:
                self._committers[fact.commit].append(event.session)
            elif event.session:
                self._rewritten.append((event, fact))
        self._passes_with: dict[str, list[RecordedPass]] = defaultdict(list)  # By path.
        self._passes_in: dict[str | None, list[RecordedPass]] = defaultdict(list)  # By session.
        for made in self._reading.passes:
            self._passes_in[made.event.session].append(made)
            for path in made.fact.files:
                self._passes_with[path].append(made)
        # Each line of a commit asks the same of these.
        self._versions = cache(self._find_versions)
        self._by_sessions = cache(self._find_by_sessions)
        self._blob = cache(history.blob_at)
        self._has_blob = cache(history.has)
        self._lines_not_in = cache(partial(lines_not_in, history))

    def behind(self, source: Source, number: int) -> list[Work]:
        """Several where the journal cannot tell them apart, and none where it does not know."""
        found = []
        for made, path in self._versions(source):
            had, has = (self._holds(blob, source, number) for blob in made.fact.files[path])
            if had or has is False:
                continue
            found.append(Work(made.event.session, made.fact.feature, made.event.id))
            if has:  # A later pass of its session lists the same work again.
                break
        return list(dict.fromkeys(found)) or self._by_sessions(source)

    def _holds(self, version: str | None, source: Source, number: int) -> bool | None:
        """Whether a version of the file has the line. None if this clone lacks that version."""
        if version is None:
            return False
        blob = self._blob(source.commit, source.path)
        if not (blob and self._has_blob(version)):
            return None
        return number not in self._lines_not_in(version, blob)

    def _find_versions(self, source: Source) -> list[tuple[RecordedPass, str]]:
        """The passes whose work on the file this commit may hold, each with its name then."""
        authors = self._authors(source)
        chain = self._chain(source)

        def is_held(made: RecordedPass) -> bool:
            if made.event.session in authors:
                return True
            is_tied = made.event.session in chain or made.claim.commit == source.commit
            if not (is_tied or self._is_carried(made.event, source)):
                return False
            # Its files also list what others had committed meanwhile.
            head = made.fact.head or ""
            return not (head in self._in_history and self._history.is_ancestor(source.commit, head))

        held = list(filter(is_held, self._passes_with[source.path]))
        names = [source.path, *_former_names(source.path, held)]
        first_with = {}  # A pass that lists the same change as an earlier one did not make it.
        for name in names:
            for made in reversed(self._passes_with[name]):
                if name not in made.inherited and is_held(made):
                    first_with[name, made.fact.files[name]] = made, name
        return sorted(first_with.values(), key=lambda version: version[0].event.position)

    def _chain(self, source: Source) -> set[str | None]:
        """The sessions whose passes lead, blob by blob, from the commit's parent to the commit."""
        wanted = self._blob(source.commit, source.path)
        first = self._blob(f"{source.commit}^", source.path)
        sessions = set()
        for made in reversed(self._passes_with[source.path]):
            before, after = made.fact.files[source.path]
            if after == wanted != first:
                sessions.add(made.event.session)
                wanted = before
        return sessions

    def _authors(self, source: Source) -> list[str]:
        """The sessions that made the commit. A rebase keeps its subject and its author's time."""
        return self._committers.get(source.commit) or [
            event.session
            for event, fact in self._rewritten
            if event.session and fact.subject == one_line(source.subject, 200)
            if self._reading.rows[event.session].at[:19] <= source.at[:19] <= event.at[:19]
        ]

    def _is_carried(self, event: Event, source: Source) -> bool:
        carrier = self._carriers.get(event.id)
        return carrier is not None and carrier.id == source.commit

    def _find_by_sessions(self, source: Source) -> list[Work]:
        """For a line in no pass's files: a session may end with no pass, or pass by a tick."""
        version = source.path, self._blob(source.commit, source.path)
        left_it = [
            s for s, end in self._reading.endings.items() if version in end.uncommitted.items()
        ]
        squashed = [
            event.session
            for event, _ in self._rewritten
            if event.session and self._is_carried(event, source)
            if not any(made.fact.files for made in self._passes_in[event.session])
        ]
        sessions = left_it[:1] or self._authors(source) or squashed
        return list(dict.fromkeys(w for s in sessions for w in self._work_of(s, source.path)))

    def _work_of(self, session: str, path: str) -> list[Work]:
        passes = self._passes_in[session]
        passes = [made for made in passes if path in made.fact.files] or passes
        name = self._reading.rows[session].feature
        keys: list[str | None] = [made.fact.feature for made in passes]
        return [Work(session, key) for key in keys or [self._reading.state.keys.get(name or "")]]


def _former_names(path: str, passes: Iterable[RecordedPass]) -> set[str]:
    """What went when this file came. git cannot see a rename that a squash holds whole."""
    added = (made.fact.files for made in passes if made.fact.files[path][0] is None)
    return {name for files in added for name, (_, after) in files.items() if after is None}
