"""Carries out the redactions that are visible: the redactor's own, and those that a pull brought.

The old events go last. Until then they tell what text is meant, so a rerun finishes after a kill.
"""

from collections.abc import Callable

from passdown.api.signatures.breaches import Notary
from passdown.store.git.command import GitFailed
from passdown.store.git.objects import file_at
from passdown.store.git.repository import Repository
from passdown.store.home import Home
from passdown.store.journal import attachments, files, redacted
from passdown.store.journal.journal import Journal
from passdown.store.local import traces
from passdown.store.model.config import Config
from passdown.store.model.event import Event
from passdown.store.model.facts import ProjectCreated, SignatureGiven, TextRedacted
from passdown.store.model.replacements import Swaps, replacements, swaps
from passdown.store.model.text import counted
from passdown.store.places import JOURNAL


def purge(
    home: Home, git: Repository, config: Config, journal: Journal, tell: Callable[[str], None]
) -> None:
    redactions = _trusted(git, journal)
    due = swaps(redactions, journal.table.get)
    if due.events:
        left = _add_own_copies(journal, due)
        try:
            _purge_files(home, git, config, journal, due)
        except GitFailed as error:
            tell(f"A redaction waits until git can stage it. {error.cause}")
            return
        journal.forget(due.events)
        if left:
            what = f"{counted(left, 'event')} that the redaction did not know"
            tell(f"A redacted text is still in {what}. Run `passdown redact` here too.")
    if {event.id for event in redactions} & {event.id for event in journal.table.pending()}:
        journal.publish([])  # It must travel with the files that it vouches for.
    journal.finish_purge()


def _trusted(git: Repository, journal: Journal) -> list[Event]:
    """Where the project has signers, an unsigned redaction purges nothing."""
    notary = Notary(git, journal.table.events(ProjectCreated, SignatureGiven, TextRedacted))
    return list(filter(notary.vouches_for, journal.table.events(TextRedacted)))


def _add_own_copies(journal: Journal, due: Swaps) -> int:
    """Adds the events that only this clone has. Returns how many others still hold the text."""
    table = journal.table
    others = [event for event in table.events(everything=True) if event.id not in due.events]
    filed = {event.id for event in others if table.files_with(event.id)}
    ours = [event for event in others if event.id not in filed or event.id in due.renamed]
    names = {
        old: new for old, new in due.renamed.items() if old in due.events or not table.get(old)
    }
    for old, new in replacements(ours, due.texts, names, among=others).items():
        if old not in filed or due.renamed[old] == new.id:
            due.events[old] = new
    return len(replacements((e for e in others if e.id not in due.events), due.texts, {}))


def _purge_files(home: Home, git: Repository, config: Config, journal: Journal, due: Swaps) -> None:
    table, is_shared = journal.table, git.usable and not home.is_local
    plans = [path for plan in journal.state.plans.values() for path in plan.copies]
    views, forms = [*config.views, *plans], traces.forms(due.texts)
    changed = traces.erase(home, views, due.texts, due.events)
    journal.memory.replace(forms | traces.renamings(changed, due.events))

    rewritten, new = redacted.rewritten_files(table, due.events), []
    for events in rewritten.values():
        content = files.content_of(events)
        new += [path := files.path_of(files.name_of(content)), *attachments.publish(home, events)]
        home.write(path, content)
    kept = attachments.of(due.events.values())
    stale = [a for a in attachments.of(filter(None, map(table.get, due.events))) if a not in kept]
    old = [*map(files.path_of, rewritten), *map(attachments.published_path, stale)]
    if is_shared and git.indexed(JOURNAL):
        indexed = {path: file_at(git, "", path) or b"" for path in views}
        git.stage(new + [p for p, held in indexed.items() if any(form in held for form in forms)])
        git.unstage(old)
    for path in [*old, *map(attachments.local_path, stale)]:
        home.inside(path).unlink(missing_ok=True)
