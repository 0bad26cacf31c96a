"""`edit.noticed` events: the journal's memory of edits, by which none is taken up twice."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from msgspec import json

from passdown.api.intake.provenance import Origin
from passdown.api.sessions import lifecycle
from passdown.api.transaction import Transaction
from passdown.store.model.event import Event
from passdown.store.model.facts import EditNoticed
from passdown.store.model.masking import mask


def digest(value: Any) -> str:
    return sha256(json.encode(value, order="sorted")).hexdigest()[:12]


def noticed(events: Iterable[Event]) -> dict[str, str]:
    """The latest edit that these events know on each topic."""
    notices = [e.data for e in sorted(events, key=lambda event: event.position)]
    return {t: d for n in notices if isinstance(n, EditNoticed) for t, d in n.changes.items()}


def record(
    tx: Transaction,
    path: str,
    summary: str,
    origin: Origin,
    changes: dict[str, str],
    features: Iterable[str] = (),
    adopted: bool = True,
) -> None:
    """Notes an edit. It, and the events that follow from it, belong to whoever made it."""
    tx.session = None
    if origin.commit is None:  # Uncommitted, in the work tree of an agent's open session.
        lifecycle.join(tx)
    keys = list(dict.fromkeys(features))
    tx.record(EditNoticed(path, mask(summary), keys, origin.commit, adopted, changes))
    tx.workspace.tell(f"{path} was edited by hand: {mask(summary)}.")
