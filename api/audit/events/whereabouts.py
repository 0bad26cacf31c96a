"""Collects the events to audit, here and elsewhere, and the damage among them."""

from collections.abc import Iterable

from passdown.api.audit.events.carriers import events_in, is_journal_file
from passdown.api.audit.events.chronicle import ROUTINE, Away
from passdown.api.hub import elsewhere
from passdown.api.recovery.verify import journal_problems
from passdown.api.workspace import Workspace
from passdown.store.git.history import History
from passdown.store.model.errors import Damaged
from passdown.store.model.event import Event
from passdown.store.places import DATABASE, JOURNAL
from passdown.store.recovery.copies import Copies
from passdown.store.recovery.problem import Problem
from passdown.store.recovery.shelf import Shelf


def events_here(workspace: Workspace) -> tuple[list[Event], list[Problem]]:
    """The events in view, and what `verify` holds against them."""
    damage = [problem for problem in journal_problems(workspace) if problem.is_damage]
    try:
        with workspace.journal(thorough=True, damaged_ok=True) as journal:
            journal.table.spare_memory()
            shelf = Shelf()
            return [shelf.put(e) if e.type in ROUTINE else e for e in journal.table.after()], damage
    except Damaged as error:
        with workspace.locked():
            events = Copies(workspace.home, workspace.git, workspace.track).published.values()
        in_order = sorted(events, key=lambda event: event.position)
        return in_order, damage or [Problem("database", DATABASE, error.cause)]


def events_elsewhere(
    workspace: Workspace, history: History, events: Iterable[Event], *, hub: bool
) -> list[Away]:
    """Those of unmerged branches, other work trees and the hub, less these `events`."""
    # A dictionary takes half the memory of a set.
    known = {name: None for event in events for name in (event.id, *event.was)}
    found: dict[str, Away] = {}
    branches = history.unmerged_branches()
    read = set(history.files("HEAD", JOURNAL).values()) if branches else set()
    for branch, tip in branches.items():
        for path, blob in history.files(tip, JOURNAL).items():
            if is_journal_file(path) and blob not in read:
                read.add(blob)
                for event in events_in(history, path, blob):
                    found.setdefault(event.id, Away(event, f"branch {branch}", tip=tip))
    for where, event in elsewhere.events_elsewhere(workspace, hub=hub, known=known):
        found.setdefault(event.id, Away(event, where))
    return [away for name, away in found.items() if name not in known]
