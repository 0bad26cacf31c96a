"""Writes the views, and knows which of the files on disk are passdown's own work."""

from __future__ import annotations

from hashlib import sha256
from typing import TYPE_CHECKING

from passdown.api.plan_files import watch
from passdown.api.workspace import Workspace
from passdown.exports.views.handoff import public, write_handoff
from passdown.store.disk import read_if_there, signature
from passdown.store.journal.journal import Journal
from passdown.store.local.presence import has_tasks
from passdown.store.model.config import Config

if TYPE_CHECKING:
    from passdown.exports.views.projection import Projection

Contents = dict[str, bytes | None]  # By path; None for a file that is not there.

_ABSENT = "absent"


def projection(journal: Journal) -> Projection:
    from passdown.api.rendering import layout
    from passdown.exports.views.progress import ENTRY_FACTS
    from passdown.exports.views.projection import Projection

    return Projection(journal.state, layout(journal), list(journal.table.events(*ENTRY_FACTS)))


def current(workspace: Workspace, journal: Journal) -> dict[str, bytes]:
    """What each view should hold now, by path."""
    from passdown.api import rendering

    config, inside = workspace.config, workspace.home.inside
    return {
        config.features: rendering.plan(journal, config, read_if_there(inside(config.features))),
        config.progress: rendering.progress_log(journal, read_if_there(inside(config.progress))),
        config.handoff: write_handoff(journal.state, config).encode(),
    }


def committed(config: Config, journal: Journal) -> list[str]:
    """Until there is a list, an empty file would only be in the way of whoever writes one."""
    return [p for p in config.committed_views if p != config.features or journal.state.has_list]


def publish(workspace: Workspace, journal: Journal) -> bool:
    """Rewrites the committed views, and stages them with the pending events."""
    config, home = workspace.config, workspace.home
    contents = current(workspace, journal)
    paths = committed(config, journal)
    due = [path for path in paths if read_if_there(home.inside(path)) != contents[path]]
    kept = workspace.kept_as_they_are(due)
    for path in due:
        if path not in kept:
            home.write(path, contents[path])
    remember(journal, {path: contents[path] for path in paths if path not in kept})
    if config.trunk and not home.is_local:
        paths = _for_this_branch(workspace, journal, {path: contents[path] for path in paths})
    if journal.state.open_plans:
        from passdown.api.plan_files import marker

        paths += marker.publish(workspace, journal)
    return journal.publish([home.inside(path).relative_to(home.root).as_posix() for path in paths])


def _for_this_branch(workspace: Workspace, journal: Journal, views: dict[str, bytes]) -> list[str]:
    """The views to stage. Off the trunk, a person's edit of one is theirs to commit."""
    from passdown.api import trunk

    if not workspace.is_off_trunk:
        trunk.note_written(journal, views)
        return list(views)
    restored = trunk.put_back(workspace, journal)
    remember(journal, {**restored})
    there = [path for path in views if workspace.home.inside(path).exists()]
    tracked = workspace.git.indexed(*(f":(literal){path}" for path in views))
    return [path for path in there if path in restored or path not in tracked]


def announce_handoff(workspace: Workspace, journal: Journal) -> bytes | None:
    """The live handoff note, if it needs writing. Call this before the events are committed.

    Its digest is then stored with them, and the note is familiar whether or not a kill lets it
    be written. A committed note is left to `publish`: rewritten at each step, it would block git.
    """
    config = workspace.config
    if config.commit_handoff:
        return None
    content = write_handoff(journal.state, config).encode()
    on_disk = read_if_there(workspace.home.inside(config.handoff))
    private = b""
    if has_tasks(workspace.local):
        from passdown.api.tasks.handoff_section import live_section

        private = live_section(workspace, journal.state, on_disk)
    if on_disk == content + private:
        return None
    # Older releases know no private section, and go by the digest of the whole.
    versions = [content, content + private, on_disk and public(on_disk), on_disk]
    journal.memory.set(f"view {config.handoff}", [*map(_digest, dict.fromkeys(versions))])
    return content + private


def read(workspace: Workspace, path: str) -> bytes | None:
    """A view as it is on disk, less the handoff note's private section."""
    content = read_if_there(workspace.home.inside(path))
    return public(content) if content and path == workspace.config.handoff else content


def unfamiliar(workspace: Workspace, journal: Journal) -> Contents:
    """The views that are not as passdown last wrote or examined them: stale, edited or damaged."""
    found: Contents = {}
    _forget_list_if_read_otherwise(workspace.config, journal)
    for path in workspace.config.views:
        file = workspace.home.inside(path)
        known = journal.memory.get(f"view {path}", list[str], [])
        seen = signature(file.stat()) if file.exists() else _ABSENT
        if seen and seen in known:
            continue
        content = read(workspace, path)
        if _digest(content) not in known:
            found[path] = content
        elif seen and path != workspace.config.handoff:
            journal.memory.set(f"view {path}", [_digest(content), seen])  # Spares the next read.
    return found


def is_familiar(journal: Journal, path: str, content: bytes | None) -> bool:
    return _digest(content) in journal.memory.get(f"view {path}", list[str], [])


def is_known(journal: Journal, path: str) -> bool:
    """Whether this database has ever written or examined that view."""
    return bool(journal.memory.get(f"view {path}", list[str], []))


def remember(journal: Journal, contents: Contents) -> None:
    """From now on these contents are familiar, and may be overwritten."""
    for path, content in contents.items():
        journal.memory.set(f"view {path}", [_digest(content)])
        if content:
            watch.note_version(journal, content)


def _forget_list_if_read_otherwise(config: Config, journal: Journal) -> None:
    """Under new keys or status words, the same bytes may say something new."""
    keys = [config.id_key, config.description_key, config.steps_key, config.status_key]
    dialect = [*keys, *config.passing_words, "", *config.failing_words]
    known = journal.memory.get("view dialect", list[str], dialect)
    journal.memory.set("view dialect", dialect)
    if known != dialect:
        remember(journal, {config.features: None})


def _digest(content: bytes | None) -> str:
    return _ABSENT if content is None else sha256(content).hexdigest()
