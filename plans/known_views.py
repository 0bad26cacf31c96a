"""Knows which of the views on disk are passdown's own work."""

from __future__ import annotations

from hashlib import sha256

from passdown.exports.handoff_note import public
from passdown.model.config import Config
from passdown.plans import base, watch
from passdown.store.journal import Journal
from passdown.store.workspace import Workspace
from passdown.system.disk import read_if_there, signature

Contents = dict[str, bytes | None]  # By path; None for a file that is not there.

_ABSENT = "absent"


def committed(config: Config, journal: Journal) -> list[str]:
    """Until there is a list, an empty file would only be in the way of whoever writes one."""
    return [p for p in config.committed_views if p != config.features or journal.state.has_list]


def read_view(workspace: Workspace, path: str) -> bytes | None:
    """A view as it is on disk, less the handoff note's private section."""
    content = read_if_there(workspace.home.inside(path))
    return public(content) if content and path == workspace.config.handoff else content


def unfamiliar(workspace: Workspace, journal: Journal) -> Contents:
    """The views that are not as passdown last wrote or examined them: stale, edited or damaged."""
    found: Contents = {}
    if watch.may_read_otherwise(workspace.config, journal, base.LIST):
        remember(journal, {workspace.config.features: None})
    for path in workspace.config.views:
        file = workspace.home.inside(path)
        known = journal.memory.get(f"view {path}", list[str], [])
        seen = signature(file.stat()) if file.exists() else _ABSENT
        if seen and seen in known:
            continue
        content = read_view(workspace, path)
        if view_digest(content) not in known:
            found[path] = content
        elif seen and path != workspace.config.handoff:
            # The signature spares the next read.
            journal.memory.set(f"view {path}", [view_digest(content), seen])
    return found


def is_familiar(journal: Journal, path: str, content: bytes | None) -> bool:
    return view_digest(content) in journal.memory.get(f"view {path}", list[str], [])


def hold(journal: Journal, held: bool) -> None:
    """While the list has two readings, it waits for a person, and no publish writes over it."""
    if held != is_held(journal):
        journal.memory.set("list held", held)


def is_held(journal: Journal) -> bool:
    return journal.memory.get("list held", bool, False)


def is_known(journal: Journal, path: str) -> bool:
    """Whether this database has ever written or examined that view."""
    return bool(journal.memory.get(f"view {path}", list[str], []))


def remember(journal: Journal, contents: Contents) -> None:
    """From now on these contents are familiar, and may be overwritten."""
    for path, content in contents.items():
        journal.memory.set(f"view {path}", [view_digest(content)])


def view_digest(content: bytes | None) -> str:
    return _ABSENT if content is None else sha256(content).hexdigest()
