"""An event's one encoding: a line of JSON, named by its SHA-256."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from typing import Any

from msgspec import DecodeError, Raw, Struct, json

from passdown.store.model.event import CUSTOM, Actor, Custom, Data, Event, Unknown
from passdown.store.model.facts import TYPES

FORMAT_VERSION = 1


class Envelope(Struct, frozen=True, gc=False, omit_defaults=True):
    """An event as it is stored. Every later format keeps these keys."""

    v: int
    type: str
    clock: int
    at: str
    session: str | None
    actor: Actor
    branch: str | None
    parents: list[str]
    data: Raw
    was: tuple[str, ...] = ()


class NotAnEvent(ValueError):
    """A line is not the encoding of an event."""


def event_id(line: bytes) -> str:
    return sha256(line).hexdigest()


def seal(
    fact: Data,
    *,
    clock: int,
    at: str,
    session: str | None,
    actor: Actor,
    branch: str | None,
    parents: list[str],
) -> Event:
    """Encodes a new event. This happens once: from here on only the bytes are passed around."""
    kind, data = fact.TYPE, Raw(json.encode(fact))
    envelope = Envelope(FORMAT_VERSION, kind, clock, at, session, actor, branch, parents, data)
    return decode(json.encode(envelope))


def decode(line: bytes) -> Event:
    """Reads a stored line. Data of a type or version that we do not know becomes `Unknown`."""
    try:
        head = _envelopes.decode(line)
        data = _decoder(head.type, head.v)(head.data)
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise NotAnEvent(str(error)) from None
    if not 0 <= head.clock < 2**62:
        raise NotAnEvent("the clock is out of range")
    return Event(
        sha256(line).hexdigest(),
        head.type,
        head.clock,
        head.at,
        head.session,
        head.actor,
        head.branch,
        head.parents,
        data,
        line,
        was=head.was,
    )


_envelopes = json.Decoder(Envelope)


@cache
def _decoder(kind: str, version: int) -> Callable[[Raw], Data]:
    if version > FORMAT_VERSION:
        return json.Decoder(Unknown).decode
    if kind.startswith(CUSTOM):
        return lambda data: Custom(kind, json.decode(data, type=dict[str, Any]))
    return json.Decoder(TYPES.get(kind, Unknown)).decode
