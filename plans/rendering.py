"""Renders the two committed views, without redoing the work of earlier commands."""

from hashlib import sha256

from msgspec import json, structs

from passdown.exports.progress import PROGRESS_LOG
from passdown.model.config import Config
from passdown.model.files import ListAdopted
from passdown.store.journal import Journal


def plan(journal: Journal, config: Config, on_disk: bytes | None) -> bytes:
    """The JSON list. Checks and sessions do not show in it, so they leave it as it is."""
    state = journal.state
    shown = [structs.replace(f, check=None, work_start=None, strikes=0) for f in state.listed]
    grounds = _digest(json.encode([shown, state.layout, state.aliases, config]))
    if on_disk and journal.memory.get("list", list[str], []) == [grounds, _digest(on_disk)]:
        return on_disk
    from passdown.plans.formats.json_writer import write_list

    content = write_list(state, layout(journal), config).encode()
    journal.memory.set("list", [grounds, _digest(content)])
    return content


def layout(journal: Journal) -> ListAdopted | None:
    event = journal.events.get(journal.state.layout)
    return event.data if event and isinstance(event.data, ListAdopted) else None


def progress_log(journal: Journal) -> bytes:
    return journal.read(PROGRESS_LOG).text.encode()


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()
