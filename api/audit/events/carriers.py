"""Which commit brought each event, and which commits took events away again."""

from collections.abc import Iterator

from passdown.api.audit.events.chronicle import Away, Removal
from passdown.store.git.history import Commit, History
from passdown.store.journal.files import SUFFIX, parse
from passdown.store.journal.in_git import undoes
from passdown.store.model.codec import event_id
from passdown.store.model.event import Event
from passdown.store.places import JOURNAL


def is_journal_file(path: str) -> bool:
    return path.startswith(f"{JOURNAL}/") and path.endswith(SUFFIX)


def events_in(history: History, path: str, blob: str) -> list[Event]:
    """None of a file that is not what its name says."""
    return parse(path, history.blob(blob)) or []


class Carriers:
    """`commits` are all that HEAD contains since `init`, merged ones too, parents first."""

    def __init__(self, history: History, commits: list[Commit], here: list[Event]) -> None:
        in_view = {event.id: event.id for event in here}  # So that each id is held only once.
        self.by_event: dict[str, Commit] = {}
        self.once_removed: set[str] = set()  # Events, whether or not they came back.
        self._brought_by: dict[str, Commit] = {}
        gone: dict[str, tuple[Commit, str]] = {}
        for commit in commits:
            for path, change in commit.changes.items():
                if not is_journal_file(path):
                    continue
                if change.after is None and change.before:
                    gone.setdefault(path, (commit, change.before))
                elif change.after and path not in self._brought_by:
                    self._brought_by[path] = commit
                    for name in map(event_id, history.blob(change.after).splitlines()):
                        self.by_event.setdefault(in_view.get(name, name), commit)
        for event in here:  # A redaction's replacement stands for the event, wherever that came in.
            in_view |= dict.fromkeys(event.was, event.id)
            if carrier := next(filter(None, map(self.by_event.get, event.was)), None):
                self.by_event[event.id] = carrier
        lost: dict[str, tuple[Commit, list[Event]]] = {}
        for path, (commit, blob) in gone.items():
            held = events_in(history, path, blob)
            self.once_removed.update(event.id for event in held)
            if events := [event for event in held if event.id not in in_view]:
                lost.setdefault(commit.id, (commit, []))[1].extend(events)
        self.removals = [Removal(c, events, self.is_revert(c)) for c, events in lost.values()]

    def removed(self) -> Iterator[Away]:
        for commit, events, is_revert in self.removals:
            where = f"{'reverted' if is_revert else 'deleted'} in {commit.id[:7]}"
            yield from (Away(event, where, removed=True) for event in events)

    def is_revert(self, commit: Commit) -> bool:
        """Whether it takes events away along with the rest of the commits that brought them."""
        gone = [
            p for p, change in commit.changes.items() if is_journal_file(p) and not change.after
        ]
        undone = [self._brought_by[path] for path in gone if path in self._brought_by]
        return bool(gone) and (
            commit.is_revert or all(undoes(commit.changes, earlier.changes) for earlier in undone)
        )
