"""Gives a scratch checkout the files that git ignores: settings, generated files and packages."""

import os
import re
import shutil
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from passdown.evidence.relocation import Relocation
from passdown.evidence.runners.registry import role_of
from passdown.system.places import FOLDER

MOST_BYTES = 2**30
MOST_FILES = 20_000
FEW_FILES = 300  # A folder of packages with more is linked, package by package.
_LARGEST_TEXT = 2**20

_CACHES = {
    *(FOLDER, ".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox"),
    *(".cache", ".vite", ".vite-temp", ".vitest", ".turbo", ".nx", ".next", ".nyc_output"),
    "incremental",
}
_PACKAGES = {"node_modules", "site-packages", "vendor", ".bundle"}
# These say where the project's own source is, or are generated from it.
_NEVER_LINKED = re.compile(r"\.?bin|composer|__editable__.*|\.prisma")
_BUILD_FOLDERS = {"dist", "build", "_build", "out", "lib", "esm", "cjs", "bin", "obj"}
_BUILT_SUFFIXES = {".js", ".mjs", ".cjs", ".css", ".wasm", ".o", ".a", ".so", ".class", ".jar"}
_PROSE = (".md", ".rst", ".txt")


class IgnoredFiles:
    """They are copies, with the paths in them moved. Only installed packages may be links."""

    def __init__(
        self, top: Path, tree: Path, relocation: Relocation, left_out: Container[Path]
    ) -> None:
        self._top = top
        self._tree = tree
        self._relocation = relocation
        self._left_out = left_out
        self._links: list[Path] = []
        self.linked: set[Path] = set()  # The user's folders into which the links lead.
        self._present: set[Path] = set()

    @property
    def has_links(self) -> bool:
        return bool(self._links)

    def bring(self, paths: Iterable[str], *, packages: bool) -> None:
        """The smallest come first, up to the limits."""
        sources = [self._top / path for path in paths if Path(path).name not in _CACHES]
        installed = list(filter(_holds_packages, sources))
        sizes = {source: _size(source) for source in sources if source not in installed}
        chosen = installed if packages else []
        total_bytes = total_files = 0
        for source in sorted(sizes, key=sizes.__getitem__):
            size, files = sizes[source]
            if total_bytes + size <= MOST_BYTES and total_files + files <= MOST_FILES:
                total_bytes, total_files = total_bytes + size, total_files + files
                chosen.append(source)
        for source in chosen:
            target = self._tree / source.relative_to(self._top)
            if source in installed and target.is_symlink():
                target.unlink()
            is_free = not os.path.lexists(target) or (target.is_dir() and not target.is_symlink())
            if is_free and target.parent.resolve().is_relative_to(self._tree):
                with suppress(OSError):  # That commit has a file where this needs a folder.
                    target.parent.mkdir(parents=True, exist_ok=True)
                    self._copy(source.resolve() if source in installed else source, target)
                    self._present.add(target)

    def bring_packages_from_above(self) -> None:
        """Node looks in each folder above, as from a work tree that lies inside another."""
        source = node_modules_for(self._top.parent)
        target = self._tree.parent / "node_modules"
        remove(target)
        if source:
            self._copy(source, target)

    def notice(self, paths: Iterable[str]) -> None:
        """Takes note of ignored files that a check wrote."""
        self._present.update(self._tree / path for path in paths)

    def own_packages(self) -> None:
        """Turns the links into copies, for a command that is going to install."""
        while self._links:
            link = self._links.pop()
            if link.is_symlink():
                source = link.readlink()
                link.unlink()
                self._copy(source, link, may_link=False)

    def drop_products_of(self, changed: Iterable[Path]) -> bool:
        """Removes what may have been built from other versions of these files. True if any."""
        sources = [
            file
            for file in changed
            if file.suffix not in _PROSE
            and FOLDER not in file.parts
            and not role_of(os.path.relpath(file, self._tree))
        ]
        folders = {folder for file in sources for folder in file.parents}
        stems = {_stem(file) for file in sources} - {""}
        stale: set[Path] = set()
        for path in self._present:
            if path.parent in folders and path.name == "target":
                # cargo knows what to build again, but a check may run its program as it is.
                stale.update(filter(_is_compiled, path.glob("*/*")))
            elif (
                path.parent in folders and (path.name in _BUILD_FOLDERS or _is_compiled(path))
            ) or (path.suffix in _BUILT_SUFFIXES and _stem(path) in stems):
                stale.add(path)
        stale = {path for path in stale - set(sources) if not _holds_packages(path)}
        for path in stale:
            if path.parent.resolve().is_relative_to(self._tree):  # `target` may be a link.
                remove(path)
        self._present -= stale
        return bool(stale)

    def _copy(self, source: Path, target: Path, *, may_link: bool = True) -> None:
        if source.name in _CACHES or source in self._left_out:
            return
        with suppress(PermissionError, FileNotFoundError, FileExistsError):
            if source.is_symlink() and self._destination(source) == str(target):
                self._copy(source.resolve(), target)  # It is shared with another work tree.
            elif source.is_symlink():
                target.symlink_to(self._destination(source))
            elif source.is_file() and not os.path.lexists(target):
                self._copy_file(source, target)
            elif source.is_dir():
                target.mkdir(exist_ok=True)
                if may_link and source.name in _PACKAGES and _is_large(source):
                    self._link_packages(source, target)
                else:
                    for name in os.listdir(source):
                        self._copy(source / name, target / name, may_link=may_link)

    def _link_packages(self, source: Path, target: Path) -> None:
        self.linked.add(source.resolve())
        for entry in list(os.scandir(source)):
            place = target / entry.name
            is_folder = entry.is_dir(follow_symlinks=False) and entry.name not in _CACHES
            if not is_folder or _is_the_projects(entry):
                self._copy(Path(entry), place)
            elif entry.name.startswith("@"):
                place.mkdir(exist_ok=True)
                self._link_packages(Path(entry), place)
            else:
                os.symlink(entry.path, place)
                self._links.append(place)

    def _copy_file(self, source: Path, target: Path) -> None:
        if source.stat().st_size > _LARGEST_TEXT:
            shutil.copyfile(source, target)
        else:
            target.write_bytes(self._relocation.content(source.read_bytes()))
        shutil.copystat(source, target)  # So it is older than the sources, and make builds anew.

    def _destination(self, link: Path) -> str:
        """A link that leads into the project leads into the scratch checkout."""
        return self._relocation.path(os.path.normpath(link.parent / link.readlink()))


def environments_of(top: Path) -> list[Path]:
    """The folders of installed packages at the top of a checkout."""
    return [path for path in top.iterdir() if _holds_packages(path) and not path.is_symlink()]


def node_modules_for(folder: Path) -> Path | None:
    candidates = (each / "node_modules" for each in (folder, *folder.parents))
    return next((each.resolve() for each in candidates if os.path.isdir(each)), None)


def borrows_workspace_links(root: Path, top: Path, others: list[Path]) -> bool:
    """Whether Node would find the project's own packages in another work tree."""
    packages = node_modules_for(root)
    if packages is None or packages.is_relative_to(top):
        return False
    links = filter(Path.is_symlink, [*packages.glob("*"), *packages.glob("@*/*")])
    sources = [path for path in map(Path.resolve, links) if "node_modules" not in path.parts]
    return any(source.is_relative_to(other) for source in sources for other in others)


def remove(path: Path) -> None:
    """Whatever it is, and though a check made it read-only. No link is followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        with suppress(OSError):
            for folder, names, _ in os.walk(path):
                for inner in (Path(folder, name) for name in names):
                    if not inner.is_symlink():
                        inner.chmod(0o700)
        shutil.rmtree(path, ignore_errors=True)


def _holds_packages(path: Path) -> bool:
    return path.name in _PACKAGES or os.path.exists(path / "pyvenv.cfg")


def _is_the_projects(package: os.DirEntry[str]) -> bool:
    """A build may write these again, and must not do so through a link."""
    if package.name.endswith(".dist-info"):
        return os.path.exists(f"{package.path}/direct_url.json")
    return bool(_NEVER_LINKED.fullmatch(package.name))


def _is_compiled(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or path.suffix or not os.access(path, os.X_OK):
        return False
    with open(path, "rb") as file:
        return b"\0" in file.read(64)


def _stem(path: Path) -> str:
    return path.name.partition(".")[0]


def _files(path: Path) -> Iterator[str]:
    if path.is_symlink() or not path.is_dir():
        yield str(path)
        return
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [name for name in subfolders if name not in _CACHES]
        yield from (os.path.join(folder, name) for name in names)


def _is_large(folder: Path) -> bool:
    return any(islice(_files(folder), FEW_FILES, None))


def _size(path: Path) -> tuple[int, int]:
    """Bytes and files. It stops counting past the limit."""
    size = files = 0
    for file in islice(_files(path), MOST_FILES + 1):
        with suppress(OSError):
            size, files = size + os.lstat(file).st_size, files + 1
    return size, files
