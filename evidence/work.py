"""The changes since work on a feature began, and what they give away."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache, cached_property, partial
from pathlib import Path

from msgspec import structs

from passdown.evidence.diffs.diff import ChangedFile, Diff, Kind
from passdown.evidence.diffs.patch import defining_paths
from passdown.evidence.diffs.signs import accusations
from passdown.model.proofs import OldTests
from passdown.model.state import Doubt, Feature, Session, WorkStart
from passdown.model.text import one_line
from passdown.store.workspace import Workspace
from passdown.system.git.code import BlobPairs, Code, printable
from passdown.system.git.repository import Repository

_MOST_BYTES = 4 * 2**20  # No larger file is read.
_SMALL_BYTES = 2**17


def work_start_of(feature: Feature, session: Session) -> WorkStart:
    return feature.work_start or WorkStart(session.clock, session.head)


def _is_small(file: Path) -> bool:
    return not file.is_file() or file.stat().st_size <= _SMALL_BYTES


def wording_of(feature: Feature) -> str:
    return "\n".join([feature.description, *feature.steps])


def as_doubts(workspace: Workspace, found: Iterable[tuple[str, Kind, str]]) -> list[Doubt]:
    mask = workspace.secrets().mask
    return [Doubt(kind, one_line(mask(printable(said)), 300)) for _, kind, said in found]


class Sides:
    """Reads the files of a change. Its new side is the commit `after`, or else the work tree."""

    def __init__(self, git: Repository, changes: BlobPairs, after: str | None = None) -> None:
        self._git, self._changes, self._after = git, changes, after

    def diff(self, command: str, wording: str) -> Diff:
        files = [
            ChangedFile(
                path,
                partial(self._old_or_empty, old) if old else None,
                cache(partial(self.new_or_empty, path)) if new else None,
            )
            for path, (old, new) in self._changes.items()
        ]
        return Diff(files, command, wording, self._paths, self._new)

    def lacks_old_files(self) -> bool:
        return any(self._old(old) is None for old, _ in self._changes.values() if old)

    def new_or_empty(self, path: str) -> bytes:
        return self._new(path) or b""

    def _old_or_empty(self, blob: str) -> bytes:
        """Empty for a submodule, whose commit this repository does not hold."""
        return self._old(blob) or b""

    def _old(self, blob: str) -> bytes | None:
        small = self._small_old_files
        return small[blob] if blob in small else next(self._git.contents([blob]))

    @cached_property
    def _small_old_files(self) -> dict[str, bytes | None]:
        """By blob. A call of git for each file would take long, and a large one may go unread."""
        root = self._git.root
        blobs = [old for path, (old, _) in self._changes.items() if old and _is_small(root / path)]
        return dict(zip(blobs, self._git.contents(blobs), strict=True))

    def _new(self, path: str) -> bytes | None:
        if self._after:
            is_inside = not path.startswith(("../", "/"))
            return self._git.file_at(self._after, path) if is_inside else None
        try:
            file = self._git.root / path
            is_read = file.is_file() and file.stat().st_size <= _MOST_BYTES
            return file.read_bytes() if is_read else None
        except (OSError, ValueError):
            return None

    def _paths(self) -> list[str]:
        after = self._after
        return list(self._git.files_in(".", after)) if after else self._git.unignored_files()


class FeatureWork:
    def __init__(
        self, workspace: Workspace, code: Code, feature: Feature, session: Session, command: str
    ) -> None:
        self.code = code
        self._workspace = workspace
        self._feature = feature
        self._session = session
        self._command = command
        self._in_hand = in_hand = workspace.git.in_hand()
        self._commit = in_hand.trunk if in_hand else work_start_of(feature, session).commit
        if self._commit != session.head and not workspace.git.commit_id(self._commit or ""):
            self._commit = session.head  # It was rebased away, or never fetched.
        self.changed = code.changed_since_commit(self._commit)
        self.blobs: BlobPairs = code.overlooked | self.changed

    def since_session_began(self) -> BlobPairs:
        """In a worker's tree, all of the feature's work, and none that the trunk brought."""
        is_same = self._in_hand or self._commit == self._session.head
        changed = self.changed if is_same else self.code.changed_since_commit(self._session.head)
        return {printable(path): blobs for path, blobs in changed.items()}

    def doubts(self, own: BlobPairs | None, old_tests: OldTests | None) -> list[Doubt]:
        """`own` is the work without others' changes, where git can tell them apart."""
        sides = Sides(self._workspace.git, self.blobs if own is None else own)
        diff, hidden = sides.diff(self._command, wording_of(self._feature)), self._hidden(sides)
        diff = structs.replace(diff, files=[*diff.files, *hidden])
        found = accusations(diff, old_tests, {file.path for file in hidden})
        return as_doubts(self._workspace, found)

    def _hidden(self, sides: Sides) -> list[ChangedFile]:
        """New settings and plug-ins of the runner that git is told to ignore."""
        root = self._workspace.home.root
        began = datetime.fromisoformat(self._session.started_at).timestamp()
        new = [
            ChangedFile(path, None, partial(sides.new_or_empty, path))
            for path in self.code.ignored()
            if (root / path).is_file() and (root / path).stat().st_ctime > began
        ]
        defining = defining_paths(Diff(new, self._command)) if new else []
        return [file for file in new if file.path in defining]
