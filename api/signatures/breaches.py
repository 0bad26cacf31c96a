"""Checks the signatures in a journal."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from passdown.api.signatures.signers import SignersVersion, signers_of
from passdown.store import ssh
from passdown.store.git.repository import Repository
from passdown.store.journal import in_git
from passdown.store.model.event import Event
from passdown.store.model.evolve import evolve
from passdown.store.model.facts import (
    FindingAccepted,
    ProjectCreated,
    SignatureGiven,
    TextRedacted,
    VerdictGiven,
)
from passdown.store.model.rules.signatures import acts_message, is_personal
from passdown.store.model.state import State
from passdown.store.model.text import one_line
from passdown.store.places import SIGNERS

_ID_LENGTH = 8


class Breach(NamedTuple):
    """An act that lacks its signature, or else a commit that changed the signers without one."""

    message: str
    event: Event | None = None
    commit: str = ""

    @property
    def id(self) -> str:
        """As a finding."""
        return (self.event.id if self.event else self.commit)[:_ID_LENGTH]


class Notary:
    """Tells which of these events a listed key has signed."""

    def __init__(self, git: Repository, events: Iterable[Event]) -> None:
        self._git, self._signers = git, signers_of(git)
        found = events if self._signers.trusted else ()
        self._events = sorted(
            {event.id: event for event in found}.values(), key=lambda event: event.position
        )
        created = (event for event in self._events if isinstance(event.data, ProjectCreated))
        self._projects = {name for event in created for name in (event.id, *event.was)}
        self._signatures: dict[str, list[tuple[Event, SignatureGiven]]] = defaultdict(list)
        self._checked: dict[tuple[str, str], bool] = {}
        for event in self._events:
            if isinstance(event.data, SignatureGiven):
                for act in event.data.signed.split():
                    self._signatures[act].append((event, event.data))
        self._rewritten: set[str] = set()  # What signed redactions put in the place of others.
        for event in reversed(self._events):
            if isinstance(event.data, TextRedacted) and self.vouches_for(event):
                self._rewritten.update(event.data.events.values())

    def vouches_for(self, event: Event) -> bool:
        """Whether it may be acted on here. Its own word on when it was made counts for nothing."""
        later = [version for version, held in self._versions if held.isdisjoint(self._names(event))]
        return self._is_signed(event, later[-1] if later else None)

    def signatures_of(self, event: Event) -> list[Event]:
        return [given for given, _ in self._given_for(event)]

    def breaches(self) -> Iterator[Breach]:
        for change in self._signers.untrusted:
            message = f"{SIGNERS} was changed in a commit that no earlier signer signed"
            yield Breach(message, commit=change.commit)
        state, eras = State(), dict[str, int]()
        for event in self._events:
            eras[event.id] = era = max(
                self._era(event), *(eras.get(p, 0) for p in event.parents), 0
            )
            actor, version = event.actor, self._signers.trusted[era - 1] if era else None
            is_act = is_personal(state, event.data, by_agent=actor.agent, from_file=actor.from_file)
            if is_act and not self._is_signed(event, version):
                how = (
                    "has no valid signature of a listed key"
                    if self._given_for(event)
                    else "is not signed"
                )
                what = one_line(event.data.describe(), 80)
                yield Breach(f"{event.type} by {one_line(actor.name, 40)} {how}: {what}", event)
            evolve(state, event)

    def accepted(self, breaches: list[Breach]) -> set[str]:
        """The ids of the findings that were accepted, by acts that are no breach themselves."""
        unsigned = {breach.event.id for breach in breaches if breach.event}
        said = (event.data for event in self._events if event.id not in unsigned)
        return {fact.finding for fact in said if isinstance(fact, FindingAccepted)}

    def _names(self, event: Event) -> tuple[str, ...]:
        """A signature on an earlier form counts only where a signer made the new one."""
        return (event.id, *event.was) if event.id in self._rewritten else (event.id,)

    def _given_for(self, event: Event) -> list[tuple[Event, SignatureGiven]]:
        return [pair for name in self._names(event) for pair in self._signatures.get(name, ())]

    def _era(self, event: Event) -> int:
        """How many versions of the signers were committed before it."""
        at = _time(event)
        return max(
            (
                n
                for n, (version, held) in enumerate(self._versions, 1)
                if held.isdisjoint(self._names(event)) and (at is None or at >= version.at)
            ),
            default=0,
        )

    def _is_signed(self, event: Event, version: SignersVersion | None) -> bool:
        if version is None or not version.allowed:
            return True
        for given, fact in self._given_for(event):
            if (key := (given.id, version.commit)) not in self._checked:
                message = acts_message(fact.project, fact.signed)
                name = ssh.signer(version.allowed, fact.signature, message, _time(given))
                self._checked[key] = name is not None and fact.project in self._projects
            if self._checked[key]:
                return True
        return False

    @cached_property
    def _versions(self) -> list[tuple[SignersVersion, set[str]]]:
        """Each with the events that its commit holds."""
        return [(version, self._held_by(version.commit)) for version in self._signers.trusted]

    def _held_by(self, commit: str) -> set[str]:
        files = in_git.sound_files(self._git, in_git.files_at(self._git, commit).items())
        return {event.id for events in files.values() for event in events}


def credible(
    git: Repository, events: list[Event], is_visible: Callable[[Event], bool]
) -> list[Event]:
    """Less the unsigned acts of other branches, which must not settle anything here."""
    unsigned = (breach.event for breach in Notary(git, events).breaches() if breach.event)
    void = {event.id for event in unsigned if not is_visible(event)}
    for event in events:
        if event.id in void and isinstance(event.data, VerdictGiven):
            void.update(event.data.acts)
    return [event for event in events if event.id not in void]


def _time(event: Event) -> datetime | None:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(event.at).astimezone()
    return None
