"""The work trees of one clone, and the folder that they share.

Tool-call hooks use this module, so it imports next to nothing and never starts git.
"""

import os

from passdown.system.places import LOCAL, common_directory, linked_trees, read_text, work_tree_top
from passdown.system.slot import Slot


class Clone:
    def __init__(self, root: str, common: str, inner: str) -> None:
        self.root = root  # The project's root in the work tree that we came from.
        self.common = common  # The git directory that the work trees share; empty without git.
        self.inner = inner  # From the top of a work tree to the project's root.
        self.main: str | None = root
        if os.path.basename(common) == ".git":
            self.main = os.path.normpath(os.path.join(os.path.dirname(common), inner))
        elif common and os.path.isdir(os.path.join(common, "worktrees")):
            self.main = None  # A bare repository, a submodule or a separate git directory.
        self.base = self.main or os.path.normpath(os.path.join(common, "passdown", inner))
        self.default_hub = os.path.join(self.base, LOCAL, "hub.db")
        self.shared = os.path.join(self.base, LOCAL, "hub")

    @classmethod
    def around(cls, root: str) -> "Clone":
        if (top := work_tree_top(root)) is None:
            return cls(root, "", os.curdir)
        return cls(root, common_directory(top), os.path.relpath(root, top))

    def has_company(self) -> bool:
        """Whether there are other work trees, or were some that left work behind."""
        return bool(self._linked()) or os.path.isdir(self.shared)

    def roots(self) -> list[str]:
        """The project's root in each work tree, ours first."""
        return list(dict.fromkeys([self.root, *self._known_roots()]))

    def nested_roots(self) -> list[str]:
        """Ours, and those inside or around it. Claude Code moves into such work trees, and out."""
        return [r for r in self.roots() if os.path.commonpath([r, self.root]) in (r, self.root)]

    def make_shared(self) -> None:
        if not os.path.isdir(self.shared):
            os.makedirs(self.shared, exist_ok=True)
            ignore = os.path.join(self.base, LOCAL, ".gitignore")
            if not os.path.exists(ignore):
                Slot(ignore).write("*\n")
        # git does not say where a submodule's own work tree is, so that one says it itself.
        if self.main is None and os.path.isdir(self.root) and self.root not in self._known_roots():
            Slot(self.shared, "main").write(os.fsencode(self.root))

    def replaced(self, project: str | None) -> Slot:
        """Lists the sessions that lost their lease, so that a write can look without the board."""
        return Slot(self.shared, f"{project}.replaced")

    def _known_roots(self) -> list[str]:
        found = [self.main or read_text(os.path.join(self.shared, "main"))]
        found += [os.path.join(top, self.inner) for top in self._linked()]
        return [os.path.realpath(root) for root in found if root]

    def _linked(self) -> list[str]:
        return list(linked_trees(self.common)) if self.common else []
