"""Renders the two committed views, and does no work that the file on disk already shows."""

from functools import reduce
from hashlib import sha256
from operator import xor

from msgspec import Struct, json, structs

from passdown.exports.progress import ENTRY_FACTS, extend_progress, write_progress
from passdown.model.config import Config
from passdown.model.event import Event
from passdown.model.files import ListAdopted
from passdown.model.sessions import SessionEnded
from passdown.model.state import session_number
from passdown.store.journal import Journal
from passdown.store.table import Position

_MOST_TO_SEARCH = 2000  # Events, for new entries. Beyond that, the index of types is quicker.


class _RenderedLog(Struct):
    digest: str = ""
    trace: int = 0
    last_entry: Position | None = None  # None if the log ends in adopted text.
    highest_number: int = 0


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


def progress_log(journal: Journal, on_disk: bytes | None) -> bytes:
    """The one view that grows with history. Where sessions have only ended, they are appended."""
    state, last = journal.state, journal.memory.get("progress", _RenderedLog, _RenderedLog())
    if on_disk is None or _digest(on_disk) != last.digest:
        on_disk, last = b"", _RenderedLog()
    if last.trace == state.log_trace:
        return on_disk
    if entries := _appended(journal, last):
        content = extend_progress(on_disk, entries)
    else:
        entries = list(journal.events.select(*ENTRY_FACTS))
        content = write_progress(entries).encode()
    end = entries[-1].position if entries and isinstance(entries[-1].data, SessionEnded) else None
    highest = max(map(_number, entries), default=0)
    journal.memory.set("progress", _RenderedLog(_digest(content), state.log_trace, end, highest))
    return content


def _appended(journal: Journal, last: _RenderedLog) -> list[Event]:
    """The sessions that have ended since, if that is all that changed and no number clashes."""
    if not last.last_entry or journal.events.count_after(last.last_entry) > _MOST_TO_SEARCH:
        return []
    new = [e for e in journal.events.after(last.last_entry) if isinstance(e.data, SessionEnded)]
    is_all = reduce(xor, (event.trace for event in new), last.trace) == journal.state.log_trace
    return new if is_all and all(_number(event) > last.highest_number for event in new) else []


def _number(entry: Event) -> int:
    return session_number(entry.session or "")


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()
