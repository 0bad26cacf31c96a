"""The changes since work on a feature began, and what they give away."""

from datetime import datetime
from functools import cached_property, partial
from pathlib import Path

from passdown.evidence.diffs.diff import ChangedFile, Diff
from passdown.evidence.diffs.patch import defining_paths
from passdown.evidence.diffs.signs import accusations
from passdown.model.proofs import OldTests
from passdown.model.state import Doubt, Feature, Session, WorkStart
from passdown.model.text import one_line
from passdown.store.workspace import Workspace
from passdown.system.git.code import BlobPairs, Code, printable

_MOST_BYTES = 4 * 2**20  # No larger file is read.
_SMALL_BYTES = 2**17


def work_start_of(feature: Feature, session: Session) -> WorkStart:
    return feature.work_start or WorkStart(session.clock, session.head)


def _is_small(file: Path) -> bool:
    return not file.is_file() or file.stat().st_size <= _SMALL_BYTES


class FeatureWork:
    def __init__(
        self, workspace: Workspace, code: Code, feature: Feature, session: Session, command: str
    ) -> None:
        self.code = code
        self._workspace = workspace
        self._feature = feature
        self._session = session
        self._command = command
        self._commit = work_start_of(feature, session).commit
        if self._commit != session.head and not workspace.git.commit_id(self._commit or ""):
            self._commit = session.head  # It was rebased away, or never fetched.
        self.changed = code.changed_since_commit(self._commit)
        self.blobs: BlobPairs = code.overlooked | self.changed

    def since_session_began(self) -> BlobPairs:
        is_same = self._commit == self._session.head
        changed = self.changed if is_same else self.code.changed_since_commit(self._session.head)
        return {printable(path): blobs for path, blobs in changed.items()}

    def doubts(self, own: BlobPairs | None, old_tests: OldTests | None) -> list[Doubt]:
        """`own` is the work without others' changes, where git can tell them apart."""
        hidden = self._hidden()
        diff = self._diff(self.blobs if own is None else own, hidden)
        found = accusations(diff, old_tests, {file.path for file in hidden})
        mask = self._workspace.secrets().mask
        return [Doubt(kind, one_line(mask(printable(said)), 300)) for _, kind, said in found]

    def _diff(self, blobs: BlobPairs, hidden: list[ChangedFile]) -> Diff:
        files = []
        for path, (old, new) in blobs.items():
            read_old = partial(self._old, old) if old else None
            read_new = partial(self._new, path) if new else None
            files.append(ChangedFile(path, read_old, read_new))
        wording = "\n".join([self._feature.description, *self._feature.steps])
        return Diff([*files, *hidden], self._command, wording, self._paths, self._read)

    def _hidden(self) -> list[ChangedFile]:
        """New settings and plug-ins of the runner that git is told to ignore."""
        root = self._workspace.home.root
        began = datetime.fromisoformat(self._session.started_at).timestamp()
        new = [
            ChangedFile(path, None, partial(self._new, path))
            for path in self.code.ignored()
            if (root / path).is_file() and (root / path).stat().st_ctime > began
        ]
        defining = defining_paths(Diff(new, self._command)) if new else []
        return [file for file in new if file.path in defining]

    def _paths(self) -> list[str]:
        return self._workspace.git.unignored_files()

    @cached_property
    def _small_old_files(self) -> dict[str, bytes | None]:
        """By blob. A call of git for each file would take long, and a large one may go unread."""
        root = self._workspace.home.root
        blobs = [old for path, (old, _) in self.blobs.items() if old and _is_small(root / path)]
        return dict(zip(blobs, self._workspace.git.contents(blobs), strict=True))

    def _old(self, blob: str) -> bytes:
        """Empty for a submodule, whose commit this repository does not hold."""
        if blob in self._small_old_files:
            return self._small_old_files[blob] or b""
        return next(self._workspace.git.contents([blob])) or b""

    def _new(self, path: str) -> bytes:
        return self._read(path) or b""

    def _read(self, path: str) -> bytes | None:
        try:
            file = self._workspace.home.root / path
            return (
                file.read_bytes() if file.is_file() and file.stat().st_size <= _MOST_BYTES else None
            )
        except (OSError, ValueError):
            return None
