"""Ends a session: with its own words, or on its behalf after a cut."""

from msgspec import Struct, structs

from passdown.api.loop import checks, commits
from passdown.api.sessions import lifecycle
from passdown.api.sessions.seats import Seat
from passdown.api.transaction import Transaction
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.exports.views.progress import write_entry
from passdown.store.git.code import Code, printable
from passdown.store.local.presence import Presence
from passdown.store.model.event import Event
from passdown.store.model.facts import FeaturePassed, SessionEnded
from passdown.store.model.rules import entries
from passdown.store.model.state import Session, State, session_number
from passdown.store.model.text import accept


class Ended(Struct):
    session: str
    entry: str
    commit: str | None  # None when no commit was asked for, or when it is pending.


def end(
    workspace: Workspace, state: str, next: str, broken: str, commit: bool, base_check: bool
) -> Ended:
    said, next_step = accept(state, "--state"), accept(next, "--next")
    broken = accept(broken, "--broken", required=False)
    if base_check and workspace.config.base_check:
        checks.run_base_check(workspace)
    with transaction(workspace, publish=True) as tx:
        session = lifecycle.enter(tx)
        code = Code(workspace.git, workspace.config)
        commits.record_commits(tx, session)
        entry = entries.entry(
            tx.state,
            session,
            said=[said],
            next_steps=[next_step],
            broken=[*filter(None, [broken]), *_out_of_view(tx, session)],
            uncommitted=uncommitted(code),
        )
        event = close(tx, session, entry, code)
        advice = _closed_phase(tx.state, session)
    number = session_number(session.id)
    made = commits.commit_own_files(workspace, f"log: session {number}") if commit else None
    if advice:
        workspace.tell(advice)
    return Ended(session.id, write_entry(event, str(number)), made)


def close_cut_session(tx: Transaction, seat: Seat, why: str) -> Session:
    """Writes the entry that the session could not. Its uncommitted work stays, accounted for."""
    session = lifecycle.bring_into_view(tx, seat)
    code = Code(tx.workspace.git, tx.workspace.config)
    is_here = session.worktree == tx.workspace.home.worktree
    if is_here:
        commits.record_commits(tx, session)
    left = uncommitted(code) if is_here else {}
    entry = entries.cut_entry(tx.state, session, why, left)
    close(tx, session, entry, code if is_here else None)
    return session


def close(tx: Transaction, session: Session, entry: SessionEnded, code: Code | None) -> Event:
    workspace = tx.workspace
    fingerprint = code.fingerprint if code and entry.uncommitted else None
    kept = commits.surviving(workspace, entry.commits)
    entry = structs.replace(entry, commits=kept, head=workspace.git.head(), fingerprint=fingerprint)
    tx.once_stored.append(Presence(workspace.local, session.id).remove)
    return tx.record_in(session.id, entry)


def uncommitted(code: Code) -> entries.Uncommitted:
    return {printable(path): blob for path, blob in code.uncommitted.items()}


def _out_of_view(tx: Transaction, session: Session) -> list[str]:
    """Passes that the session made on another branch, or that a stash or a reset took away."""
    log, lines = tx.journal.log, []
    for event in log.events(FeaturePassed, session=session.id, everything=True):
        if isinstance(mark := event.data, FeaturePassed) and not log.is_in_view(event):
            feature = tx.state.feature(mark.feature)
            where = f"on branch {event.branch}" if event.branch else "on a detached HEAD"
            name = feature.id if feature else "a feature"
            lines.append(f"not in this checkout: {name} passed ({mark.grade}) {where}")
    return lines


def _closed_phase(state: State, session: Session) -> str | None:
    """Advice for when this session's pass was the last of its category, or it changed the phase."""
    passed = [state.feature(item.feature) for item in session.evidence if item.grade]
    unfinished = {feature.category for feature in state.plan if not feature.passes}
    closed = [f.category for f in passed if f and f.category and f.category not in unfinished]
    name = session.closed_phase or next(iter(closed), None)
    return f"The phase '{name}' is closed. Begin the next one in a fresh session." if name else None
