"""The portable form's table of contents, and the checks on what it lists."""

from collections.abc import Iterable
from hashlib import sha256
from itertools import islice
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from passdown.store.model.codec import NotAnEvent, decode
from passdown.store.model.errors import BadInput, Refused
from passdown.store.model.event import Event, Unknown
from passdown.store.model.facts import PacketOffered
from passdown.store.model.task import Task

FORMAT = 1
MAX_UNPACKED_BYTES = 10**9

MANIFEST = "manifest.json"
TEXT = "PACKET.md"
EVENTS = "events.jsonl"
ACTIVITY = "activity.jsonl"
TASK = "task.json"
VIEWS = "views/"

ASK_AGAIN = "Nothing was changed. Ask its sender for a new one."
_UPGRADE = "Nothing was changed. Upgrade passdown."
_LAST_CLOCK = 2**61  # Leaves room for every event that will follow.


class Part(Struct, frozen=True):
    bytes: int
    sha256: str


class Manifest(Struct, kw_only=True):
    format: int
    packet: str  # The id of the event that offers it.
    project: str | None
    base: str | None
    head: str | None
    # How many lines of the events make up each of the sender's journal files. A receiver that
    # writes the same files holds no event twice when the two clones are merged.
    journal: list[Annotated[int, Meta(gt=0, lt=2**31)]]
    files: dict[str, Part]
    signature: str = ""  # Of the rest, by the key that signed the offer.


class _AnyManifest(Struct):
    format: int


class Altered(Refused):
    def __init__(self, how: str) -> None:
        super().__init__(f"The packet was altered: {how}.", ASK_AGAIN)


def write_manifest(manifest: Manifest) -> bytes:
    return msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"


def read_manifest(content: bytes) -> Manifest:
    try:
        if (version := msgspec.json.decode(content, type=_AnyManifest).format) > FORMAT:
            raise BadInput(f"The packet is from a newer passdown (format {version}).", _UPGRADE)
        return msgspec.json.decode(content, type=Manifest)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"The packet's {MANIFEST} cannot be read: {error}.", ASK_AGAIN) from None


def read_task(content: bytes) -> Task:
    try:
        return msgspec.json.decode(content, type=Task)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"The packet's {TASK} cannot be read: {error}.", ASK_AGAIN) from None


def seal_of(events: Iterable[Event]) -> str:
    """Names a set of events, whatever their order."""
    return sha256("".join(sorted({event.id for event in events})).encode()).hexdigest()


def read_journal(manifest: Manifest, content: bytes) -> list[list[Event]]:
    """The events, journal file by journal file."""
    events = []
    for number, line in enumerate(content.splitlines(), 1):
        try:
            events.append(decode(line))
        except NotAnEvent as error:
            raise Altered(f"line {number} of {EVENTS} is no event ({error})") from None
    if sum(manifest.journal) != len(events) or any(e.clock > _LAST_CLOCK for e in events):
        raise Altered(f"{EVENTS} does not hold the events that the manifest counts")
    remaining = iter(events)
    return [list(islice(remaining, count)) for count in manifest.journal]


def find_offer(manifest: Manifest, events: list[Event], sealed: Iterable[str]) -> Event:
    """The packet's own event, once it is seen to vouch for the rest.

    Whoever can change a part can also change the manifest, but not the event, or its id changes.
    """
    event = next((event for event in events if event.id == manifest.packet), None)
    if event and isinstance(event.data, Unknown):
        raise BadInput("The packet is from a newer passdown.", _UPGRADE)
    if not (event and isinstance(offer := event.data, PacketOffered)):
        raise Altered(f"{EVENTS} lacks the event that offers it")
    found = {name: part.sha256 for name, part in manifest.files.items()}
    found[EVENTS] = seal_of(other for other in events if other.id != event.id)
    vouched = offer.seals | {TEXT: sha256(offer.text.encode()).hexdigest()}
    for name in (TEXT, EVENTS, TASK, *sealed):
        if found.get(name) != vouched.get(name):
            raise Altered(f"{name} is not what its sender put in")
    if (manifest.base, manifest.head) != (offer.code.base, offer.code.head):
        raise Altered("the manifest names other commits than its sender did")
    return event
