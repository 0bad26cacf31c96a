"""`passdown end`."""

from msgspec import Struct

from passdown.api.loop import checks, commits
from passdown.api.sessions import endings, handover, lifecycle, nested
from passdown.api.transaction import Transaction
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.exports.views.progress import write_entry
from passdown.store.model.event import Event
from passdown.store.model.facts import FeaturePassed
from passdown.store.model.rules.notes import Note
from passdown.store.model.rules.sessions import End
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
    if entry := handover.closing_entry(workspace):
        return _after_handoff(workspace, entry, Note(f"After the handoff: {said} {broken}"), commit)
    if base_check and workspace.config.base_check:
        checks.run_base_check(workspace)
    with transaction(workspace, publish=True) as tx:
        session = lifecycle.enter(tx)
        loose = [*filter(None, [broken]), *_hidden_passes(tx, session)]
        event = endings.close(tx, session, End(said=[said], next=[next_step], broken=loose))
        advice = _closed_phase(tx.state, session)
    nested.end_everywhere(workspace, session.id)
    number = session_number(session.id)
    made = commits.commit_own_files(workspace, f"log: session {number}") if commit else None
    if advice:
        workspace.tell(advice)
    return Ended(session.id, write_entry(event, str(number)), made)


def _after_handoff(workspace: Workspace, entry: Event, words: Note, commit: bool) -> Ended:
    session = entry.session or ""
    with transaction(workspace, publish=True) as tx:
        tx.execute(words)
    workspace.tell(f"The handoff wrote the entry of session {session}. Your words are a note.")
    number = session_number(session)
    made = commits.commit_own_files(workspace, f"log: session {number}") if commit else None
    return Ended(session, write_entry(entry, str(number)), made)


def _hidden_passes(tx: Transaction, session: Session) -> list[str]:
    """Passes that the session made on another branch, or that a stash or a reset took away."""
    log, lines = tx.journal.table, []
    for event in log.events(FeaturePassed, session=session.id, everything=True):
        if isinstance(mark := event.data, FeaturePassed) and not log.is_visible(event):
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
