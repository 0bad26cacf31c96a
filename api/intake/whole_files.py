"""Records a whole list, log or handoff note."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from msgspec import structs

from passdown.api.intake import project_files, sources
from passdown.api.transaction import Transaction
from passdown.api.workspace import Workspace
from passdown.exports.charsets import UTF8
from passdown.exports.logs.handoffs import adopted_handoff
from passdown.exports.logs.reader import adopted_log
from passdown.exports.plans.entries import Entry
from passdown.exports.plans.reader import FeatureFile
from passdown.exports.views.handoff import write_handoff
from passdown.store.model.errors import Damaged
from passdown.store.model.facts import FeatureAdded, HandoffAdopted, ListAdopted
from passdown.store.model.rules import marks
from passdown.store.model.state import State
from passdown.store.model.text import counted, one_line
from passdown.store.places import JOURNAL


def is_blank(workspace: Workspace, state: State) -> bool:
    """Pending events do not count: they come along from a branch that was set up."""
    return state.project is None and not any(workspace.home.journal.rglob("*.jsonl"))


def whole_project(tx: Transaction) -> None:
    """The first events: the project, and the list and log that the config names."""
    workspace, config = tx.workspace, tx.workspace.config
    require_no_lost_journal(workspace)
    project_files.record_creation(tx)
    if source := sources.found(workspace, config.features):
        first_list(tx, sources.as_list(workspace, source, config), source.content)
    if (source := sources.found(workspace, config.progress)) and source.content:
        text, encoding = sources.as_prose(source)
        tx.record(adopted_log(source.path, text))
        _announce_encoding(tx, source.path, source.content, encoding)
    if source := sources.found(workspace, config.handoff):
        handoff(tx, source.path, sources.as_prose(source)[0])


def require_no_lost_journal(workspace: Workspace) -> None:
    """Starting afresh would record every feature twice."""
    if workspace.git.ask("ls-files", "--", JOURNAL):
        raise Damaged(f"git holds a journal, but the files in {JOURNAL} are missing.")


def first_list(tx: Transaction, file: FeatureFile, content: bytes) -> str:
    """The list becomes the plan, and its text the layout of the list view."""
    workspace, keys = tx.workspace, []
    named = zip(file.entries, _ids(file.entries), strict=True)
    for entry, name in workspace.track(named, "Adopting features", len(file.entries)):
        keys.append(tx.record(addition(entry, name)).id)
        if entry.passes:
            claim(tx, keys[-1], f"Passing in {file.name} when that was adopted.")
    tx.record(ListAdopted(file.name, file.text, keys))
    for warning in file.warnings:
        workspace.tell(warning)
    _announce_encoding(tx, file.name, content, file.encoding)
    passing = sum(entry.passes for entry in file.entries)
    return f"Adopted {file.name}: {counted(len(keys), 'feature')}, {passing} passing."


def handoff(tx: Transaction, path: str, text: str, *, outranks_log: bool = True) -> list[str]:
    earlier = tx.journal.log.events(HandoffAdopted)
    if not text.strip() or any(getattr(event.data, "text", "") == text for event in earlier):
        return []
    state, config = tx.state, tx.workspace.config
    note = write_handoff(state, config)
    if text.split() == note.split():
        return []
    # A field that our own note has already would be pinned, and no longer follow the journal.
    fact, ours = adopted_handoff(path, text, state), adopted_handoff(path, note, state)
    spare = [f for f in ("role", "failing", "notes") if getattr(fact, f) == getattr(ours, f)]
    if not outranks_log and state.notes.next_step:
        spare.append("next_step")
    fact = structs.replace(fact, **dict.fromkeys(spare, ""))
    tx.record(fact)
    return [f"Adopted {path} as the current state."]


def addition(entry: Entry, name: str, **more: Any) -> FeatureAdded:
    fields = ("description", "steps", "category", "verify", "depends_on", "priority", "on_hold")
    return FeatureAdded(id=name, **{field: getattr(entry, field) for field in fields} | more)


def claim(tx: Transaction, key: str, observed: str) -> None:
    if feature := tx.state.feature(key):
        tx.record(marks.passed(feature, "claimed", observed))


def own_id(entry: Entry) -> str:
    return one_line(entry.id or "", 200)


def _announce_encoding(tx: Transaction, path: str, content: bytes, encoding: str) -> None:
    if encoding != UTF8:
        saved = tx.workspace.home.save_aside(path, content)
        tx.workspace.tell(f"{path} changes from {encoding} to UTF-8. The original is {saved}.")


def _ids(entries: list[Entry]) -> Iterator[str]:
    """An entry with no id is named for its place, and a second `F01` becomes `F01-2`."""
    taken, used = {own_id(entry) for entry in entries}, set[str]()
    suffixes: dict[str, Iterator[int]] = {}
    for place, entry in enumerate(entries, 1):
        name = stem = own_id(entry) or f"F{place:02}"
        while name in used or (name in taken and name != own_id(entry)):
            name = f"{stem}-{next(suffixes.setdefault(stem, count(2)))}"
        used.add(name)
        yield name
