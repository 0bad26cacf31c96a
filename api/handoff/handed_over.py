"""Remembers the unfinished work that left this work tree, so that its return may replace it.

This is kept locally, since no packet may say which of the receiver's files are expendable.
"""

import os

from msgspec import Struct

from passdown.store.git.transfer.merge import HandedOver as HandedOver
from passdown.store.git.transfer.workbench import Layers, TreeEntry
from passdown.store.journal.journal import Journal
from passdown.store.model.event import Event
from passdown.store.model.facts import PacketAnswered

_KEY = "handed over"
_PACKETS_KEPT = 5


class _Sent(Struct):
    packet: str
    versions: list[tuple[bytes, list[TreeEntry | None]]]  # A path need not be valid UTF-8.


def versions_in(work: Layers) -> HandedOver:
    return {path: [work.staged.get(path), work.files.get(path)] for path in work.unfinished}


def remember(journal: Journal, packet: str, versions: HandedOver) -> None:
    sent = _Sent(packet, [(os.fsencode(path), entries) for path, entries in versions.items()])
    journal.memory.set(_KEY, [*journal.memory.get(_KEY, list[_Sent], []), sent][-_PACKETS_KEPT:])


def recall(journal: Journal, arriving: list[Event]) -> HandedOver:
    """Work counts only if the arriving events show that somebody applied it."""
    answers = (event.data for event in arriving if isinstance(event.data, PacketAnswered))
    applied = {answer.packet for answer in answers if answer.applied}
    return {
        os.fsdecode(path): entries
        for sent in journal.memory.get(_KEY, list[_Sent], [])
        if sent.packet in applied
        for path, entries in sent.versions
    }


def forget(journal: Journal) -> None:
    journal.memory.set(_KEY, [])
