"""Brings back a session that is no longer visible."""

from collections.abc import Iterable

from passdown.api.transaction import Transaction
from passdown.store.journal import in_git
from passdown.store.model.errors import BadInput
from passdown.store.model.event import Event
from passdown.store.model.state import is_session
from passdown.store.model.text import counted


def restore(tx: Transaction, name: str, spares: Iterable[Event]) -> str:
    """`name` is a session, or the id of an event that belongs to none."""
    log = tx.journal.table
    everything = [*log.events(everything=True), *_in_git(tx), *spares]
    named = [event for event in everything if is_session(name, event.session)]
    if not named and len(name) >= 6:
        named = _run_from(name, everything)
    if not named:
        raise BadInput(f"There is no session {name}.", "See `passdown log --all --type session`.")
    absent = [event for event in named if not log.is_visible(event)]
    if not absent:
        tx.workspace.tell(f"All of {name} is visible already.")
        return ""
    sessions = sorted({event.session or name for event in absent})
    if len(sessions) > 1:
        raise BadInput(f"{name} can mean {' or '.join(sessions)}.", "Give it in full.")
    back = tx.journal.receive(sorted(absent, key=lambda event: event.position))
    tx.publish()
    return f"Brought back {counted(len(back), 'event')} of {sessions[0]}, but not its code."


def _run_from(prefix: str, events: list[Event]) -> list[Event]:
    """An event, and those outside any session that follow it."""
    run: dict[str, Event] = {}
    for event in sorted(events, key=lambda event: event.position):
        follows = event.session is None and not run.keys().isdisjoint(event.parents)
        if event.id.startswith(prefix) or follows:
            run[event.id] = event
    return list(run.values())


def _in_git(tx: Transaction) -> list[Event]:
    """What other branches and earlier commits hold, and this database never saw."""
    git, log = tx.workspace.git, tx.journal.table
    changes = in_git.changes(git, "--all", "--reflog")
    copies = {copy for change in changes for copy in change.added.items()}
    unseen = in_git.sound_files(git, (copy for copy in copies if not log.in_file(copy[0])))
    return [event for events in unseen.values() for event in events]
