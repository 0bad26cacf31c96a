"""The way of every command that writes: lock, adopt hand edits, run, store, tell the hub."""

from collections.abc import Iterator
from contextlib import contextmanager

from passdown.api import views
from passdown.api.hub import coordination
from passdown.api.plan_files import watch
from passdown.api.transaction import Transaction
from passdown.api.workspace import Workspace
from passdown.store.journal.journal import Journal
from passdown.store.model.event import Event
from passdown.store.model.text import counted, one_line


@contextmanager
def transaction(
    workspace: Workspace, *, publish: bool = False, thorough: bool = False, adopt: bool = True
) -> Iterator[Transaction]:
    """What the block records is stored when it ends, or not at all if it raises."""
    with workspace.journal(thorough=thorough or publish) as journal:
        workspace.require_writable()
        tx = Transaction(workspace, journal)
        _write_back_missing_files(workspace, journal)
        _announce_new_names(workspace, journal)
        adopted = [*_adopt_hand_edits(tx), *_follow_plans(tx, thorough or publish)] if adopt else []
        if adopt and (thorough or publish):
            post = coordination.collect_post(workspace, journal)
            publish |= any(event.type.startswith("feature.") for event in post)
        if publish:
            tx.publish()
        yield tx
        stored = tx.store()
    workspace.has_stored |= bool(stored)
    coordination.after_write(workspace, adopted + stored)


@contextmanager
def current_journal(workspace: Workspace) -> Iterator[Journal]:
    """The journal for a reader, once it has caught up with its plans and with verdicts."""
    if coordination.has_post(workspace):
        with transaction(workspace, thorough=True):
            pass
    with workspace.journal() as journal:
        _announce_new_names(workspace, journal)
        tx, is_writable = Transaction(workspace, journal), workspace.home.is_writable()
        followed = _follow_plans(tx, thorough=False) if is_writable else []
        # With a trunk, branches come and go between writes, and the note must follow them.
        is_due = followed or (workspace.config.trunk and is_writable)
        if is_due and not views.unfamiliar(workspace, journal).get(workspace.config.handoff):
            tx.store()  # For the handoff note.
        yield journal
    if followed:
        coordination.after_write(workspace, followed)


def _follow_plans(tx: Transaction, thorough: bool) -> list[Event]:
    if not (paths := watch.changed(tx.workspace, tx.journal, thorough=thorough)):
        return []
    from passdown.api.intake import owned_plans

    owned_plans.follow(tx, paths)
    return tx.journal.commit()


def _announce_new_names(workspace: Workspace, journal: Journal) -> None:
    state = journal.state
    for key in state.renamed.keys() - journal.memory.get("renamed", list[str], []):
        feature = state.features[key]
        workspace.tell(
            f"Two branches made {state.renamed[key]}, so the later one is {feature.id} now:"
            f" {one_line(feature.description, 80)}"
        )
        journal.memory.set("renamed", [*state.renamed])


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
        if strange.get(path, b"") is None and tx.state.project and not tx.workspace.config.trunk:
            tx.workspace.tell(f"{path} is missing; the next publish writes it again.")
    hand_edits.adopt(tx, strange)
    views.remember(tx.journal, strange)
    return tx.journal.commit()
