"""Which uncommitted files are a session's own, and which were there before it or are another's."""

import os
from collections.abc import Collection
from datetime import datetime
from pathlib import Path

from msgspec import Struct, structs

from passdown.model.state import Session
from passdown.sessions import open_sessions
from passdown.store.local import activity
from passdown.store.workspace import Transaction, Workspace
from passdown.system.git.code import BlobPairs, Code, printable

_EARLIER = "earlier changes"


class Changes(Struct):
    own: list[str] = []
    others: list[str] = []  # They were there before the session, or another session made them.
    mixed: list[str] = []  # Both this session and somebody else changed them.
    unknown: list[str] = []  # Sessions work side by side, and no hook saw who changed them.


def remember_earlier(tx: Transaction, informal: Session | None, goes_on: bool) -> None:
    """At `start`. With `goes_on`, what the last session left is part of the same work."""
    known = tx.journal.memory.get(_EARLIER, BlobPairs, {})
    changes = _uncommitted(tx.workspace)
    left = tx.state.uncommitted if goes_on else {}
    own = {path for path in changes if tx.door.path(path) in left and printable(path) not in known}
    if informal:
        own |= _changed_since(tx.workspace, changes, informal.started_at)
        own |= _edited(tx.workspace, informal.id)
    earlier = {printable(path): blobs for path, blobs in changes.items() if path not in own}
    tx.journal.memory.set(_EARLIER, earlier)


def sort_changes(tx: Transaction, session: Session) -> Changes:
    workspace = tx.workspace
    changes = _uncommitted(workspace)
    earlier = tx.journal.memory.get(_EARLIER, BlobPairs, {})
    beside = [s.id for s in open_sessions.here(workspace, tx.journal) if s.id != session.id]
    ours = _edited(workspace, session.id) | _edited(workspace, session.takes_over)
    theirs = {path for other in beside for path in _edited(workspace, other)}
    began = None if session.ritual or session.takes_over else _first_call(workspace, session)
    recent = _changed_since(workspace, changes, began) | ours if began else set(changes)
    found = Changes()
    for path, blobs in changes.items():
        before = earlier.get(printable(path))
        if before == blobs or path not in recent or path in theirs - ours:
            found.others.append(path)
        elif path in theirs or (before and before[0] == blobs[0]):
            found.mixed.append(path)
        elif beside and path not in ours:
            found.unknown.append(path)
        else:
            found.own.append(path)
    return found


def _uncommitted(workspace: Workspace) -> BlobPairs:
    """Each file's blob in HEAD and now. What is no code, such as a changelog, is work too."""
    if not workspace.git.usable:
        return {}
    code = Code(workspace.git, structs.replace(workspace.config, not_code=[]))
    pairs = code.changed_since_commit(None) if code.uncommitted else {}
    return {path: pairs.get(path, (blob, blob)) for path, blob in code.uncommitted.items()}


def _edited(workspace: Workspace, session: str | None) -> set[str]:
    return set(activity.summary(workspace.local, session).edited) if session else set()


def _first_call(workspace: Workspace, session: Session) -> str | None:
    """When hooks first saw its agent at work. With no `start`, nothing else tells that."""
    chat = workspace.caller.conversation
    times = [
        entry["at"]
        for entry in activity.newest_first(workspace.local)
        if entry["session"] == session.id or (chat and entry.get("conversation") == chat)
    ]
    return min(times, default=None)


def _changed_since(workspace: Workspace, paths: Collection[str], at: str) -> set[str]:
    moment = datetime.fromisoformat(at).timestamp()
    return {path for path in paths if _changed_at(workspace.home.root / path) >= moment}


def _changed_at(file: Path) -> float:
    """A rename keeps a file's mtime, and only its folder tells when one was deleted."""
    return next(path for path in (file, *file.parents) if os.path.lexists(path)).lstat().st_ctime
