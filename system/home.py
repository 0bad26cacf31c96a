"""Where passdown keeps things in a user's project."""

import os
import time
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from passdown.model.errors import BadInput
from passdown.system.disk import read_if_there, replace_file
from passdown.system.places import (
    CONFIG,
    DATABASE,
    IGNORE,
    IGNORE_ALL,
    JOURNAL,
    LOCAL,
    PENDING,
    project_root,
)


class Home:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.config = root / CONFIG
        self.journal = root / JOURNAL
        self.local = root / LOCAL
        self.database = root / DATABASE
        self.pending = root / PENDING
        self.lock = self.local / "lock"

    @classmethod
    def around(cls, folder: Path) -> "Home":
        return cls(Path(project_root(str(folder))))

    def is_set_up(self) -> bool:
        """`local/` alone does not count: it stays behind on a branch from before `init`."""
        return self.config.exists() or self.journal.exists()

    @property
    def is_local(self) -> bool:
        """Whether git is to hear nothing of this project."""
        return read_if_there(self.root / IGNORE) == IGNORE_ALL

    def is_writable(self) -> bool:
        present = [path for path in (self.local, self.database) if path.exists()]
        return all(os.access(path, os.W_OK) for path in present or [self.local.parent])

    def has_recorded(self) -> bool:
        """Whether a session has ever worked with this `local/`."""
        return (self.local / "worktree").exists()

    def make_local(self) -> None:
        ignore = self.inside(LOCAL) / ".gitignore"
        for file in (self.database, self.pending, self.lock):  # These are written in place.
            if file.is_symlink():
                self.inside(str(file.relative_to(self.root)))
        if read_if_there(ignore) != b"*\n":
            self.local.mkdir(parents=True, exist_ok=True)
            replace_file(ignore, b"*\n", self.local, sync=False)

    def inside(self, relative: str) -> Path:
        """The real path of one of our files. No link or `..` may lead out of the project."""
        path = os.path.realpath(os.path.join(self.root, relative))
        if not path.startswith(os.path.join(self.root, "")) or ".git" in self._parts(path):
            raise BadInput(
                f"{relative} leads outside the project's files, to {path}.",
                f"Replace the link with a real file, or mend the path in {CONFIG}.",
            )
        return Path(path)

    def write(self, relative: str, content: bytes, *, sync: bool = True) -> None:
        replace_file(self.inside(relative), content, self.local, sync=sync)

    def save_aside(self, name: str, content: bytes) -> str:
        """Keeps what is about to be overwritten, and returns where it is."""
        stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
        saved = f"{LOCAL}/saved/{stamp}-{sha256(content).hexdigest()[:6]}-{Path(name).name}"
        self.write(saved, content)
        return saved

    def sweep_drafts(self) -> None:
        """Removes what killed commands left half written. A young draft may be in use."""
        for draft in self.local.glob("*.draft"):
            with suppress(FileNotFoundError):
                if time.time() - draft.stat().st_mtime > 3600:
                    draft.unlink()

    @cached_property
    def worktree(self) -> str:
        """Names this work tree in events, without giving away its path.

        It is stored so that it survives a move, and derived so that it survives losing `local/`.
        """
        stored = read_if_there(self.local / "worktree") or b""
        if len(stored) == 12 and stored.isalnum():
            return stored.decode()
        name = sha256(os.fsencode(f"{os.uname().nodename}:{self.root}")).hexdigest()[:12]
        if os.access(self.local, os.W_OK):
            replace_file(self.local / "worktree", name.encode(), self.local, sync=False)
        return name

    def _parts(self, path: str) -> list[str]:
        return path[len(str(self.root)) :].lower().split(os.sep)
