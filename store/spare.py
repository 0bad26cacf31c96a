"""Spare copies, in git's own folder, of what git ignores and `git clean -x` therefore deletes.

They cover the pending events, their attachments and the open sessions; for a local project, also
its journal and its settings. A spare is a hard link where the disk allows one. It goes when its
original goes, so a redacted text does not linger in it.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zlib import crc32

from passdown.system import places
from passdown.system.disk import read_if_there
from passdown.system.home import Home

_NAME = f"{places.LOCAL}/spare"  # Where the project was when its spares were last updated.
_WORKTREE = f"{places.LOCAL}/worktree"
_SESSIONS = f"{places.LOCAL}/sessions"
_ATTACHMENTS = f"{places.LOCAL}/attachments"
_SETTINGS = (places.IGNORE, places.SIGNERS, f"{places.FOLDER}/.gitattributes", places.CONFIG)
LOST = (
    "Lost are tool activity, saved copies, the default hub, and any event that neither a commit"
    " nor the spare holds."
)
_RESTORED = (
    f"{places.LOCAL}/ was deleted, as by `git clean -x`. The pending events and the open sessions"
    f" are back from their spare in git's folder. {LOST}"
)


class Spare:
    """One project's spares in one work tree. Whoever changes them holds the journal's lock."""

    def __init__(self, home: Home, top: str) -> None:
        self._home = home
        self._top = top
        self._name = os.fsencode(os.path.relpath(home.root, top))
        git_directory = Path(places.git_directory(top))
        self._pending = git_directory / f"passdown-pending-{crc32(self._name):08x}"
        self.folder = git_directory / f"passdown-spare-{crc32(self._name):08x}"

    @classmethod
    def of(cls, home: Home) -> "Spare | None":
        """None outside a repository."""
        top = places.work_tree_top(str(home.root))
        return cls(home, top) if top else None

    @property
    def has_project(self) -> bool:
        """Whether it can bring back the whole project, and not only the local folder."""
        return (self.folder / places.CONFIG).exists()

    def update(self) -> None:
        """Makes the spares equal to the originals."""
        root, is_local = self._home.root, self._home.is_local
        self._follow_move()
        if is_local:
            # Whatever changes the journal's files also replaces the pending copy.
            if not (self.has_project and _is_same(self._home.pending, self._pending)):
                self._mirror(places.JOURNAL)
            for name in _SETTINGS:
                _link(root / name, self.folder / name)
        elif self.has_project:
            self.remove()
        if _names_in(root / _ATTACHMENTS) != _names_in(self.folder / _ATTACHMENTS):
            self._mirror(_ATTACHMENTS)  # They are named by their hash.
        self._mirror(_SESSIONS)
        _link(root / _WORKTREE, self.folder / _WORKTREE)
        _link(self._home.pending, self._pending)  # Last, so that a kill leaves it out of date.

    def restore(self) -> bool:
        """Copies back the files that are missing. False if there is no spare."""
        if not self._pending.exists():
            return False
        self._home.make_local()
        for name in _files_under(self.folder):
            if not self._home.inside(name).exists():
                self._home.write(name, (self.folder / name).read_bytes(), sync=False)
        self._home.write(places.PENDING, self._pending.read_bytes())
        return True

    def save_aside(self) -> str:
        """Keeps the events of a deleted project before a new one starts, and returns where."""
        files = [*sorted((self.folder / places.JOURNAL).rglob("*.jsonl")), self._pending]
        content = b"".join(read_if_there(file) or b"" for file in files)
        self._home.make_local()
        saved = self._home.save_aside("deleted-project.jsonl", content)
        self.remove()
        return saved

    def remove(self) -> None:
        from shutil import rmtree

        self._pending.unlink(missing_ok=True)
        if self.folder.exists():
            rmtree(self.folder)

    def _follow_move(self) -> None:
        """Spares under an old name would miss every later redaction."""
        known = read_if_there(self._home.root / _NAME)
        if known == self._name:
            return
        if known and not (before := Home(Path(self._top, os.fsdecode(known)))).local.exists():
            Spare(before, self._top).remove()
        self._home.write(_NAME, self._name, sync=False)

    def _mirror(self, folder: str) -> None:
        originals, spares = self._home.root / folder, self.folder / folder
        for name in {*_files_under(originals), *_files_under(spares)}:
            _link(originals / name, spares / name)


@contextmanager
def kept(home: Home, tell: Callable[[str], None]) -> Iterator[None]:
    """Brings back a deleted local folder before the block, and updates the spares after it."""
    spare = Spare.of(home)
    if spare is None or not home.is_writable():
        yield
        return
    was_deleted = not (home.database.exists() or home.pending.exists())
    # With no journal this is a new project, and the spares are those of the one before.
    if was_deleted and home.journal.exists() and spare.restore():
        tell(_RESTORED)
    try:
        yield
    finally:
        if home.database.exists() and home.pending.exists():
            with suppress(OSError):  # A sandbox may make `.git` read-only. Links keep up anyway.
                spare.update()


def deleted_project(home: Home) -> Spare | None:
    """The spares of a local project, if nothing else is left of it."""
    spare = None if home.is_set_up() else Spare.of(home)
    return spare if spare and spare.has_project else None


def home_around(folder: Path) -> Home:
    """The nearest project, counting one that `rebuild` can bring back."""
    nearest = Home.around(folder)
    for inner in (folder, *folder.parents):
        if inner == nearest.root or not inner.is_relative_to(nearest.root):
            break
        if deleted_project(Home(inner)):
            return Home(inner)
    return nearest


def _names_in(folder: Path) -> set[str]:
    return set(os.listdir(folder)) if folder.is_dir() else set()


def _files_under(folder: Path) -> list[str]:
    return [
        os.path.relpath(os.path.join(parent, name), folder)
        for parent, _, names in os.walk(folder)
        for name in names
    ]


def _is_same(original: Path, spare: Path) -> bool:
    try:
        ours, theirs = original.stat(), spare.stat()
    except FileNotFoundError:
        return False
    return (ours.st_size, ours.st_mtime_ns) == (theirs.st_size, theirs.st_mtime_ns)


def _link(original: Path, spare: Path) -> None:
    if _is_same(original, spare):
        return
    if not original.exists():
        spare.unlink(missing_ok=True)
        return
    spare.parent.mkdir(parents=True, exist_ok=True)
    draft = spare.with_name(f"{spare.name}.draft")
    draft.unlink(missing_ok=True)
    try:
        draft.hardlink_to(original)
    except OSError:  # A linked work tree can be on another disk than its git folder.
        from shutil import copy2

        copy2(original, draft)
    draft.replace(spare)
