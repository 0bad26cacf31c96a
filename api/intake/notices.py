"""`edit.noticed` events: the journal's memory of edits, by which none is taken up twice."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

from msgspec import json

from passdown.api.sessions import lifecycle
from passdown.api.transaction import Transaction
from passdown.api.workspace import Workspace
from passdown.store.model.event import Event
from passdown.store.model.facts import EditNoticed, PlanProposed
from passdown.store.model.rules.files import NoticeEdit
from passdown.store.model.rules.picking import dependency_problems

RESTORED = 'the config says hand_edits = "restore"'

EARLIER = "it is an earlier version, and would undo several passes"


def digest(value: Any) -> str:
    return sha256(json.encode(value, order="sorted")).hexdigest()[:12]


def noticed(events: Iterable[Event]) -> dict[str, str]:
    """The latest edit that these events know on each topic."""
    notices = [e.data for e in sorted(events, key=lambda event: event.position)]
    return {t: d for n in notices if isinstance(n, EditNoticed) for t, d in n.changes.items()}


def record(tx: Transaction, notice: NoticeEdit) -> None:
    """Notes an edit. It, and the events that follow from it, belong to whoever made it."""
    tx.session = None
    if notice.commit is None:  # Uncommitted, in the work tree of an agent's open session.
        lifecycle.join(tx)
    [event] = tx.execute(notice)
    summary = event.data.describe().removeprefix(f"{notice.path}: ")
    tx.workspace.tell(f"{notice.path} was edited by hand: {summary}.")


def announce_proposals(workspace: Workspace, events: Iterable[Event]) -> None:
    for name, change in ((event.id[:7], event.data) for event in events):
        if isinstance(change, PlanProposed):
            workspace.tell(
                f"Proposal {name} waits for a human: {change.summary}."
                f" See `passdown approve {name}` and `passdown reject`."
            )


@contextmanager
def naming_new_problems(tx: Transaction) -> Iterator[None]:
    """A file may bring dependencies that no command would accept."""
    known = dependency_problems(tx.state)
    yield
    for problem in dependency_problems(tx.state):
        if problem not in known:
            tx.workspace.tell(problem)
