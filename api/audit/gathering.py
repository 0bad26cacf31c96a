"""Collects the events to audit: those of this checkout, and those that lie elsewhere."""

from passdown.api.audit.carriers import events_in, is_journal_file
from passdown.api.audit.ledger import Away
from passdown.api.workspace import Workspace
from passdown.exports.audit.report import Finding
from passdown.store.git.history import History
from passdown.store.home import JOURNAL
from passdown.store.model.event import Event


def events_here(workspace: Workspace) -> tuple[list[Event], list[Finding]]:
    """The events in view, and the damage among them."""
    with workspace.journal(thorough=True, damaged_ok=True) as journal:
        return list(journal.log.after()), []


def events_elsewhere(
    workspace: Workspace, history: History, known: set[str], *, hub: bool
) -> list[Away]:
    found: dict[str, Away] = {}
    branches = history.unmerged_branches()
    read = set(history.files("HEAD", JOURNAL).values()) if branches else set()
    for branch, tip in branches.items():
        for path, blob in history.files(tip, JOURNAL).items():
            if is_journal_file(path) and blob not in read:
                read.add(blob)
                for event in events_in(history, blob):
                    found.setdefault(event.id, Away(event, f"branch {branch}", tip=tip))
    return [away for name, away in found.items() if name not in known]
