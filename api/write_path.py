"""The way of every command that writes: lock, adopt hand edits, run, store, tell the hub."""

from collections.abc import Iterator
from contextlib import contextmanager

from passdown.api import views
from passdown.api.hub import coordination
from passdown.api.transaction import Transaction
from passdown.api.workspace import Workspace
from passdown.store.journal.journal import Journal
from passdown.store.model.event import Event
from passdown.store.model.text import counted


@contextmanager
def transaction(
    workspace: Workspace, *, publish: bool = False, thorough: bool = False, adopt: bool = True
) -> Iterator[Transaction]:
    """What the block records is stored when it ends, or not at all if it raises."""
    with workspace.journal(thorough=thorough or publish) as journal:
        workspace.require_writable()
        tx = Transaction(workspace, journal)
        _write_back_missing_files(workspace, journal)
        adopted = _adopt_hand_edits(tx) if adopt else []
        if publish:
            tx.publish()
        yield tx
        stored = tx.store()
    workspace.has_stored |= bool(stored)
    coordination.after_write(workspace, adopted + stored)


def _write_back_missing_files(workspace: Workspace, journal: Journal) -> None:
    if missing := journal.checkout.missing:
        for name in missing:
            journal.checkout.write_back(name)
        workspace.tell(f"Restored {counted(len(missing), 'deleted journal file')}.")


def _adopt_hand_edits(tx: Transaction) -> list[Event]:
    """Stored on their own, so that they stand even if the command is then refused."""
    strange = views.unfamiliar(tx.workspace, tx.journal)
    if not strange:
        return []
    from passdown.api.intake import hand_edits

    for path in views.committed(tx.workspace.config, tx.journal):
        if strange.get(path, b"") is None and tx.state.project:
            tx.workspace.tell(f"{path} is missing; the next publish writes it again.")
    hand_edits.adopt(tx, strange)
    views.remember(tx.journal, strange)
    return tx.journal.commit()
