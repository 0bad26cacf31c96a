"""The envelope around a fact, and its one encoding: a line of JSON, named by its SHA-256."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256

from msgspec import DecodeError, Raw, Struct, json

from passdown.store.model import custody, facts
from passdown.store.model.facts import Fact

FORMAT_VERSION = 1

TYPES: dict[str, type[Fact]] = {
    "project.created": facts.ProjectCreated,
    "list.adopted": facts.ListAdopted,
    "log.adopted": facts.LogAdopted,
    "handoff.adopted": facts.HandoffAdopted,
    "edit.noticed": facts.EditNoticed,
    "session.started": facts.SessionStarted,
    "session.ended": facts.SessionEnded,
    "note.added": facts.NoteAdded,
    "decision.made": facts.DecisionMade,
    "blocker.raised": facts.BlockerRaised,
    "item.resolved": facts.Resolved,
    "check.ran": facts.CheckRan,
    "commit.recorded": facts.CommitRecorded,
    "feature.added": facts.FeatureAdded,
    "feature.edited": facts.FeatureEdited,
    "feature.moved": facts.FeatureMoved,
    "feature.retired": facts.FeatureRetired,
    "feature.passed": facts.FeaturePassed,
    "feature.failed": facts.FeatureFailed,
    "proposal.made": facts.PlanProposed,
    "review.given": facts.Reviewed,
    "result.stored": facts.ResultStored,
    "packet.offered": custody.PacketOffered,
    "packet.answered": custody.PacketAnswered,
}
TYPE_NAMES = {kind: name for name, kind in TYPES.items()}


class Actor(Struct, frozen=True, omit_defaults=True, gc=False):
    """Who recorded an event."""

    name: str
    agent: bool = False
    model: str | None = None


class Envelope(Struct, frozen=True, gc=False):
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


class Event(Struct, frozen=True, gc=False):
    """An event as it is used: decoded, with its id and the bytes that the id names."""

    id: str
    type: str
    clock: int
    at: str
    session: str | None
    actor: Actor
    branch: str | None
    parents: list[str]
    data: Fact
    line: bytes

    @property
    def position(self) -> tuple[int, str]:
        """Events are replayed in this order, whatever the order of their arrival."""
        return self.clock, self.id


class NotAnEvent(ValueError):
    """A line is not the encoding of an event."""


def event_id(line: bytes) -> str:
    return sha256(line).hexdigest()


def ancestors(last: Event, find: Callable[[str], Event | None]) -> dict[str, Event]:
    """By id, all that its author could see, as far as `find` knows them."""
    found, waiting = dict[str, Event](), list(last.parents)
    while waiting:
        if (name := waiting.pop()) not in found and (event := find(name)):
            found[name] = event
            waiting += event.parents
    return found


def seal(
    fact: Fact,
    *,
    clock: int,
    at: str,
    session: str | None,
    actor: Actor,
    branch: str | None,
    parents: list[str],
) -> Event:
    """Encodes a new event. This happens once: from here on only the bytes are passed around."""
    kind, data = TYPE_NAMES[type(fact)], Raw(json.encode(fact))
    envelope = Envelope(FORMAT_VERSION, kind, clock, at, session, actor, branch, parents, data)
    return decode(json.encode(envelope))


def decode(line: bytes) -> Event:
    """Reads a stored line. Data of a type or version that we do not know becomes `Unknown`."""
    try:
        head = _envelopes.decode(line)
        data = _decoder(head.type, head.v).decode(head.data)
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
    )


_envelopes = json.Decoder(Envelope)


@cache
def _decoder(kind: str, version: int) -> "json.Decoder[Fact]":
    known = TYPES.get(kind) if version <= FORMAT_VERSION else None
    return json.Decoder(known or facts.Unknown)
