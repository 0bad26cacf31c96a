"""A file's versions in git."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from passdown.store.git.history import Commit, History


class FileVersion(NamedTuple):
    commit: Commit
    path: str
    blob: str | None  # None where the commit removed the file.


def versions_of(path: str, commits: Iterable[Commit]) -> list[FileVersion]:
    return [FileVersion(c, path, c.changes[path].after) for c in commits if path in c.changes]


def read_versions(
    history: History, versions: Sequence[FileVersion]
) -> Iterator[tuple[FileVersion, bytes]]:
    """Each with its content. A removal is skipped unless it comes last: the file came back."""
    present = [version for version in versions if version.blob]
    yield from zip(present, history.blobs([str(version.blob) for version in present]), strict=True)
    if versions and not versions[-1].blob:
        yield versions[-1], b""
