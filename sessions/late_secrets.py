"""Masks pending events whose secret became known only after they were stored.

They are replaced as in a redaction. None is recorded, since git never had the old events.
"""

from collections.abc import Iterator

from msgspec import json

from passdown.model.errors import PassdownError
from passdown.model.event import Event
from passdown.model.replacements import free_texts, replacements, spellings
from passdown.model.signatures import SignatureGiven
from passdown.store import attachments
from passdown.store.secrets.door import ProjectDoor
from passdown.store.workspace import Transaction


def mask_pending(tx: Transaction) -> list[Event]:
    """Returns the replacements. Call this while no event waits to be committed."""
    journal = tx.journal
    pending = {e.id: e for e in journal.events.pending() if not journal.events.files_with(e.id)}
    # A kill can leave a replacement beside its old event. It is then made again.
    events = [event for event in pending.values() if pending.keys().isdisjoint(event.was)]
    tx.door.expect(path for plan in tx.state.plans.values() for path in plan.copies)
    texts, attached = _secrets(tx.door, events), dict(_masked_attachments(tx, events))
    swapped = replacements(events, texts, attached) if texts or attached else {}
    if swapped:
        journal.memory.replace({old.encode(): new.id.encode() for old, new in swapped.items()})
        journal.forget(swapped)
        tx.workspace.tell("Masked a secret that became known after it was recorded.")
        _name_lost_signatures(tx, swapped)
    return list(swapped.values())


def _name_lost_signatures(tx: Transaction, swapped: dict[str, Event]) -> None:
    """A signature covers an event's bytes, and only a signer can vouch for the masked ones."""
    if tx.journal.events.ids(SignatureGiven):
        from passdown.team.signatures import SignatureChecker

        for breach in SignatureChecker(tx.workspace.git, tx.journal.events.after()).breaches():
            if breach.event and breach.event.was and breach.event.was[-1] in swapped:
                tx.workspace.tell(breach.message)


def _secrets(door: ProjectDoor, events: list[Event]) -> set[str]:
    """Those that the door would not let in now."""
    found, refused, admitted = set[str](), set[str](), ""
    for event in events:
        held = {secret for text in free_texts(event) for secret in door.masker.own_secrets_in(text)}
        found |= held
        try:
            admitted += json.encode(door.screened(event.data)).decode() if held else ""
        except PassdownError:  # A file that is stored whole is refused, not masked.
            refused |= set(filter(door.find, held))
            found -= held
    return refused | {s for s in found if not any(form in admitted for form in spellings([s]))}


def _masked_attachments(tx: Transaction, events: list[Event]) -> Iterator[tuple[str, str]]:
    """Keeps a masked copy of each that holds a secret, and yields the old and the new hash."""
    home = tx.workspace.home
    for attachment in attachments.of(events):
        from passdown.store.secrets.archives import masked_file

        content = attachments.read(home, attachment) or b""
        masked = masked_file(content, tx.door.masker.mask_bytes, is_stored=True)
        if masked != content:
            yield attachment.sha256, attachments.keep(home, attachment.name, masked).sha256
