"""`edit.noticed` events: the journal's memory of edits, by which none is taken up twice."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple

from msgspec import json

from passdown.model.event import Event
from passdown.model.files import EditNoticed, NoticeEdit
from passdown.model.picking import dependency_problems
from passdown.model.proposals import PlanProposed
from passdown.model.redactions import TextRedacted
from passdown.model.replacements import spellings, swaps
from passdown.store import files, in_git
from passdown.store.journal import Journal
from passdown.store.workspace import Transaction, Workspace

IGNORED = "git ignores the file, so its words stay out of the journal"
RESTORED = 'the config says hand_edits = "restore"'

EARLIER = "it is an earlier version, and would undo several passes"


def digest(value: Any) -> str:
    return sha256(json.encode(value, order="sorted")).hexdigest()[:12]


def noticed(events: Iterable[Event]) -> dict[str, str]:
    """The latest edit that these events know on each topic."""
    notices = [e.data for e in sorted(events, key=lambda event: event.position)]
    return {t: d for n in notices if isinstance(n, EditNoticed) for t, d in n.changes.items()}


def record(tx: Transaction, notice: NoticeEdit) -> None:
    """Notes an edit. It, and the events that follow from it, belong to whoever made it."""
    tx.session = None
    if notice.commit is None:  # Uncommitted, in the work tree of an agent's open session.
        tx.join_session()
    [event] = tx.execute(notice)
    summary = event.data.describe().removeprefix(f"{notice.path}: ")
    tx.workspace.tell(f"{notice.path} was edited by hand: {summary}.")


def announce_proposals(workspace: Workspace, events: Iterable[Event]) -> None:
    for name, change in ((event.id[:7], event.data) for event in events):
        if isinstance(change, PlanProposed):
            workspace.tell(
                f"Proposal {name} waits for a human: {change.summary}."
                f" See `passdown approve {name}` and `passdown reject`."
            )


@contextmanager
def naming_new_problems(tx: Transaction) -> Iterator[None]:
    """A file may bring dependencies that no command would accept."""
    known = dependency_problems(tx.state)
    yield
    for problem in dependency_problems(tx.state):
        if problem not in known:
            tx.workspace.tell(problem)


# Tells a hand edit from a stale view, by asking git where a difference came from.
#
# A view can lag behind the journal after a merge, a revert or a checkout. So each difference is
# followed back from the work tree, through the index and the commits, to the step that brought it
# in. It is an edit only if no event of that step accounts for it, and none has overruled it since.

# Versions are named by their commit, apart from these.
WORK_TREE = "work tree"
INDEX = ""
HEAD = "HEAD"

_MOST_STEPS = 200

Events = tuple[Event, ...]


class Origin(NamedTuple):
    commit: str | None  # None while the edit is not committed.


class Question(NamedTuple):
    """One difference between a view and the journal."""

    is_in: Callable[[bytes], bool]  # Whether a version of the view has it too.
    is_explained: Callable[[Events], bool]  # Whether these events would have written it.
    is_overruled: Callable[[Events], bool]  # Whether these later events speak of the same thing.
    text: str = ""  # What the view says there.


class Provenance:
    """`start` is the version that is examined: the work tree, or a commit."""

    def __init__(
        self, workspace: Workspace, journal: Journal, path: str, start: str = WORK_TREE
    ) -> None:
        self.start = start
        self.config = workspace.config
        self.journal = journal
        self._home = home = workspace.home
        self._git = workspace.git
        self._log = journal.events
        self._path = home.inside(path).relative_to(home.root).as_posix()
        self.pending: Events = tuple(self._log.pending(in_view=True))
        self._contents: dict[str, bytes | None] = {}
        self._steps: dict[str, tuple[str, list[str]]] = {}
        self._listings: dict[str, set[str]] = {}
        self._spans: dict[tuple[str, str], Events] = {}

    def origin(self, question: Question) -> Origin | None:
        """Where the difference was typed, or None if the view is only stale."""
        origin = self._traced(question)
        return None if origin and any(text in question.text for text in self._redacted) else origin

    def _traced(self, question: Question) -> Origin | None:
        if self.start == WORK_TREE and self.content(INDEX) is None and self.content(HEAD) is None:
            # A file that git does not track stays behind when the branch changes.
            return None if question.is_explained(self._out_of_view) else Origin(None)
        version = self.start
        for _ in range(_MOST_STEPS):
            step, parents = self._step(version)
            if step != WORK_TREE and question.is_overruled(self._between(step, WORK_TREE)):
                return None
            older = next((p for p in parents if self._has(p, question)), None)
            if older is None:
                explained = any(question.is_explained(self._between(p, step)) for p in parents)
                if explained or (step == INDEX and self._was_checked_out):
                    return None
                if step in (WORK_TREE, INDEX):
                    return Origin(None)
                return None if question.is_overruled(self._since_authored(step)) else Origin(step)
            version = older
        return None

    def age(self, origin: Origin) -> int:
        """How many commits lie between the edit and now."""
        if origin.commit is None:
            return -1
        return self._git.count_commits("HEAD", since=origin.commit)

    def keeps(self, content: bytes, *, is_edit: bool) -> bool:
        """Whether nothing typed is lost if this is overwritten, in the index too."""
        return self.holds(HEAD, content) or (not is_edit and self.holds(INDEX, content))

    def holds(self, version: str, content: bytes) -> bool:
        """Whether git has this content there, line ends aside."""
        held = self.content(version)
        return held is not None and held.replace(b"\r\n", b"\n") == content.replace(b"\r\n", b"\n")

    def content(self, version: str) -> bytes | None:
        if version not in self._contents:
            self._contents[version] = self._git.file_at(version, self._path)
        return self._contents[version]

    def _has(self, version: str, question: Question) -> bool:
        content = self.content(version)
        return content is not None and question.is_in(content)

    def _step(self, version: str) -> tuple[str, list[str]]:
        """The latest step up to this version that changed the view, and the versions before it."""
        if version == WORK_TREE:
            # While a merge is stopped on the view, the index has no one version of it.
            return WORK_TREE, self._step(INDEX)[1] if self.content(INDEX) is None else [INDEX]
        if version not in self._steps:
            if version == INDEX:
                step = INDEX
                parents = list(filter(None, map(self._git.commit_id, (HEAD, "MERGE_HEAD"))))
            else:
                step = next(iter(self._git.versions(self._path, 1, tip=version)), version)
                parents = self._git.parents(step)
            self._steps[version] = step, parents
        return self._steps[version]

    def _between(self, older: str, newer: str) -> Events:
        """The events that came or went between two versions."""
        if (older, newer) not in self._spans:
            before, after = self._journal_files(older), self._journal_files(newer)
            events = [event for name in before - after for event in self._events(name, older)]
            events += [event for name in after - before for event in self._events(name, newer)]
            self._spans[older, newer] = (*events, *(self.pending if newer == WORK_TREE else ()))
        return self._spans[older, newer]

    def _since_authored(self, commit: str) -> Events:
        """The events that are newer than a rebased commit, although they come before it.

        A rebase drops the journal files that the new base has already, and keeps the change to
        the view. That looks like a hand edit, and must not undo what was recorded since.
        """
        if (commit, commit) not in self._spans:
            authored, committed = self._git.commit_times(commit)
            then = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(authored + 1))
            events = self._log.select() if authored < committed else ()
            self._spans[commit, commit] = tuple(event for event in events if event.at >= then)
        return self._spans[commit, commit]

    def _journal_files(self, version: str) -> set[str]:
        if version not in self._listings:
            if version == WORK_TREE:
                folders = files.folders(self._home)
                names = {name for f in folders for name in files.in_folder(self._home, f)}
            else:
                names = set(in_git.files_at(self._git, version))
            self._listings[version] = names
        return self._listings[version]

    def _events(self, name: str, version: str) -> list[Event]:
        """From the database, or from git where this work tree never saw the file."""
        known = self._log.in_file(name)
        return (
            known or files.parse(name, self._git.file_at(version, files.path_of(name)) or b"") or []
        )

    @cached_property
    def _out_of_view(self) -> Events:
        return tuple(e for e in self._log.select(everything=True) if not self._log.is_visible(e))

    @cached_property
    def _was_checked_out(self) -> bool:
        """`git checkout COMMIT -- FILE` stages an older version whole. Nobody types one."""
        blob = self._git.blob_id_at(INDEX, self._path)
        return bool(blob and self._git.commits_changing(self._path, blob, most=1))

    @cached_property
    def _redacted(self) -> list[str]:
        """The texts that were taken out. git's history has them, and stale views can."""
        if not (redactions := list(self._log.select(TextRedacted))):
            return []
        changes = [*in_git.changes(self._git), in_git.staged(self._git)]
        removed = in_git.sound_files(
            self._git, (c for each in changes for c in each.removed.items())
        )
        old = {event.id: event for events in removed.values() for event in events}
        return spellings(swaps(redactions, lambda id: old.get(id) or self._log.get(id)).texts)
