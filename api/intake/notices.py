"""`edit.noticed` events: the journal's memory of edits, by which none is taken up twice."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from msgspec import json

from passdown.api.sessions import lifecycle
from passdown.api.transaction import Transaction
from passdown.store.model.event import Event
from passdown.store.model.facts import EditNoticed
from passdown.store.model.rules.files import NoticeEdit

RESTORED = 'the config says hand_edits = "restore"'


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
