"""A project's files as a mapping, which is what a plan format reads from."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from passdown.api.plan_files import watch
from passdown.api.workspace import Workspace
from passdown.exports.charsets import check_size
from passdown.exports.plans.formats import Place
from passdown.exports.plans.names import is_foreign
from passdown.store.git.command import split_paths
from passdown.store.model.errors import BadInput
from passdown.store.places import CONFIG

_DEEPEST_WITHOUT_GIT = 4
_TOOLS_FOLDERS = ("kiro", "openspec", "specs", "taskmaster", "backlog", "bmad-output", "docs")


class WorkTree(Mapping[str, bytes]):
    """Each file is read when it is first asked for."""

    def __init__(self, workspace: Workspace, paths: Iterable[str]) -> None:
        self._home = workspace.home
        self._contents: dict[str, bytes | None] = dict.fromkeys(paths)

    @classmethod
    def at(cls, workspace: Workspace, place: Place) -> "WorkTree":
        """The files of one plan."""
        root, paths = str(workspace.home.root), [place.path, *place.format.companions(place.path)]
        return cls(workspace, [name for path in paths for name in watch.files_of(root, path, None)])

    def __getitem__(self, path: str) -> bytes:
        if (content := self._contents[path]) is None:
            content = self._contents[path] = read_file(self._home.inside(path), path)
        return content

    def __contains__(self, path: object) -> bool:
        return path in self._contents

    def __iter__(self) -> Iterator[str]:
        return iter(self._contents)

    def __len__(self) -> int:
        return len(self._contents)


def read_file(file: Path, path: str) -> bytes:
    try:
        check_size(file.stat().st_size, path)
        return file.read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.", "Mend its permissions.") from None


def project_paths(workspace: Workspace) -> list[str]:
    """Many people have git ignore their plan, so ignored files count. Another project's do not."""
    git, root = workspace.git, workspace.home.root
    if git.usable:
        listing = ("ls-files", "-z", "--others", "--exclude-standard")
        paths = split_paths(git.run(*listing, "--cached"))
        for path in split_paths(git.run(*listing, "--ignored", "--directory")):
            is_a_tools = path.rstrip("/").rpartition("/")[2].lstrip("._") in _TOOLS_FOLDERS
            paths += walk(root, path, 3 * is_a_tools) if path.endswith("/") else [path]
    else:
        paths = walk(root, "", _DEEPEST_WITHOUT_GIT)
    projects = tuple(path.removesuffix(CONFIG) for path in paths if path.endswith(f"/{CONFIG}"))
    return [path for path in dict.fromkeys(paths) if not path.startswith(projects)]


def walk(root: Path, folder: str, depth: int) -> list[str]:
    paths: list[str] = []
    if is_foreign(folder) or folder == ".git/":
        return [path for path in [f"{folder}config.toml"] if (root / path).is_file()]
    with suppress(OSError), os.scandir(root / folder) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                paths.append(folder + entry.name)
            elif depth:
                paths += walk(root, f"{folder}{entry.name}/", depth - 1)
    return paths
