"""`passdown redact`. It records the redaction, which `api/purge.py` then carries out."""

from collections.abc import Callable, Mapping

from msgspec import Struct, structs

from passdown.api.hub.elsewhere import events_elsewhere
from passdown.api.hub.link import Link
from passdown.api.redaction.search import Match, TextSearch
from passdown.api.transaction import Transaction
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.store.hub.errors import HubFailed
from passdown.store.journal import attachments
from passdown.store.local import traces
from passdown.store.model.decide import Context, decide
from passdown.store.model.errors import Refused
from passdown.store.model.event import Event
from passdown.store.model.replacements import spellings
from passdown.store.model.rules.redactions import Redact
from passdown.store.model.text import accept, counted


class Redacted(Struct):
    matches: list[Match]
    events: int  # How many are rewritten: those that match, and those that name them.
    id: str | None = None  # The redaction's own event. None after a dry run.


def redact(
    workspace: Workspace,
    text: str,
    why: str,
    dry_run: bool,
    confirm: Callable[[Redacted], bool] | None,
) -> Redacted:
    command, link = Redact(accept(text, "The text"), why), Link(workspace, workspace.config.hub)
    with workspace.journal() as journal:
        decide(journal.state, command, Context(workspace.caller.actor, workspace.config))
        project, known = (
            journal.state.project,
            {e.id for e in journal.table.events(everything=True)},
        )
    if not (dry_run or link.is_alone):
        link.deliver(project)  # What still waits to be sent would bring the text back.
    elsewhere = [event for _, event in events_elsewhere(workspace, known=known)]
    if dry_run or confirm:
        with workspace.journal(thorough=True) as journal:
            preview = _summary(workspace, TextSearch(workspace, journal, command.text, elsewhere))
        if dry_run:
            return preview
        if confirm and not confirm(preview):
            raise Refused("Nothing was redacted.")
    with transaction(workspace, thorough=True) as tx:
        search = TextSearch(workspace, tx.journal, command.text, elsewhere)
        result = _summary(workspace, search)
        result.id = _record(tx, command, search).id
    with transaction(workspace, publish=True):
        traces.erase(workspace.home, [], [command.text], search.replacements)
    _purge_hub(link, project, command.text, search.replacements)
    return result


def _summary(workspace: Workspace, search: TextSearch) -> Redacted:
    kept = (
        f"{counted(search.kept, 'event')} hold it in a path, a name or an id, which never change."
    )
    if not search.matches:
        raise Refused(
            kept if search.kept else "passdown holds no such text.", "Nothing was changed."
        )
    return Redacted(search.matches, len(search.replacements))


def _record(tx: Transaction, command: Redact, search: TextSearch) -> Event:
    """The replacements are stored with the event, unseen until the purge puts them in place."""
    home, table = tx.workspace.home, tx.journal.table
    renamed = {old: new.id for old, new in search.replacements.items()}
    [event] = tx.execute(structs.replace(command, events=renamed, attached=search.attached))
    for attachment, content in search.contents.items():
        attachments.keep(home, attachment.name, content)
    for old, new in search.replacements.items():
        if table.get(old):
            table.store(new)
    tx.journal.ask_for_purge()
    if search.kept:
        kept = counted(search.kept, "event")
        tx.workspace.tell(f"The text stays in a path, a name or an id of {kept}.")
    return event


def _purge_hub(link: Link, project: str | None, text: str, swapped: Mapping[str, Event]) -> None:
    if link.is_alone or not link.has_hub:
        return
    try:
        with link.hub() as hub:
            hub.erase(link.survey(project), swapped, spellings([text]))
    except HubFailed as error:
        link.warn(f"{error.cause} It still holds the text: run this again when it is back.")
