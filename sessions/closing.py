"""Closes a session: with its own words, or on its behalf after a cut."""

from datetime import datetime

from msgspec import structs

from passdown.model.event import Event
from passdown.model.sessions import End, RecordCommits, on_behalf
from passdown.model.state import Session
from passdown.sessions import open_sessions
from passdown.sessions.open_sessions import OpenSession, make_visible
from passdown.store.local.presence import Presence
from passdown.store.workspace import Transaction
from passdown.system.git.code import Code


def close(tx: Transaction, session: Session, entry: End, *, is_here: bool = True) -> Event:
    """The entry of a session that worked in this tree tells of its commits and unfinished work."""
    entry = with_checkout(tx, session, entry, is_here=is_here)
    return record_end(tx, session, entry, is_here=is_here)


def with_checkout(tx: Transaction, session: Session, entry: End, *, is_here: bool = True) -> End:
    git = tx.workspace.git
    if is_here:
        record_commits(tx, session)
        open_sessions.notice_settings(tx, session)
        code = Code(git, tx.workspace.config)
        fingerprint = code.fingerprint if code.uncommitted else None
        entry = structs.replace(entry, uncommitted=code.changes, fingerprint=fingerprint)
    return structs.replace(entry, head=git.head(), lost_commits=git.unreachable(session.commits))


def record_end(tx: Transaction, session: Session, entry: End, *, is_here: bool = True) -> Event:
    if is_here:
        from passdown.agents import chats

        entry = chats.at_end(tx.workspace, tx.state, session, entry, tx.once_stored.append)
    tx.once_stored.append(Presence(tx.workspace.local, session.id).remove)
    return tx.execute(entry, session=session.id)[0]


def close_cut_session(tx: Transaction, opened: OpenSession, why: str) -> Session:
    session = make_visible(tx, opened)
    entry = on_behalf(session, why, tx.state.notes.next_step)
    left = opened.presence.left.load(End) if opened.presence and opened.presence.cut else None
    if left:  # What has changed since the cut is somebody else's work.
        record_end(tx, session, structs.replace(left, said=entry.said, next=entry.next, cut=why))
    else:
        close(tx, session, entry, is_here=session.worktree == tx.workspace.home.worktree)
    return session


def record_commits(tx: Transaction, session: Session) -> None:
    """Those that plain git made count too."""
    started = datetime.fromisoformat(session.started_at).timestamp()
    subjects = tx.workspace.git.commits_since(session.head, started)
    tx.execute(RecordCommits(subjects), session=session.id)
