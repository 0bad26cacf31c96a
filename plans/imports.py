"""`passdown import`. Whatever the journal has already is left out, so it is safe to repeat."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from msgspec import structs

from passdown.exports.adoption import Imported
from passdown.exports.progress import ENTRY_FACTS
from passdown.model.codec import NotAnEvent, decode
from passdown.model.errors import BadInput
from passdown.model.files import EditNoticed, ListAdopted, NoticeImport
from passdown.model.plan import Revise
from passdown.model.plan_files import PlanClosed, PlanRead
from passdown.model.proposals import PlanProposed
from passdown.model.sessions import SessionEnded
from passdown.model.text import counted, some
from passdown.plans import (
    adoption,
    base,
    differences,
    discovery,
    followed,
    log_edits,
    sources,
    watch,
)
from passdown.plans.differences import Topic
from passdown.plans.file_names import rank_handoffs, rank_logs
from passdown.plans.formats.registry import Place, find_plans, place_of
from passdown.plans.logs.claude_progress import write_claude_progress
from passdown.plans.logs.reader import is_handoff, letters, log_adoption, new_prose, read_log
from passdown.plans.policy import Policy
from passdown.plans.sources import Source
from passdown.store.workspace import Transaction, Workspace

_JSON = re.compile(r"\ufeff?\s*(//|/\*|\{|\[\s*[{\]])")


def import_files(workspace: Workspace, files: Sequence[str | os.PathLike[str]]) -> Imported:
    config = workspace.require_project()
    folders = [file for file in files if (workspace.folder / file).is_dir()]
    given = [sources.given(workspace, file) for file in files if file not in folders]
    places = [place for folder in folders for place in sources.places(workspace, folder)]
    views_paths = (config.features, config.progress)
    others = [s.path for s in given if not s.outside and s.path not in views_paths]
    workspace.door().require_not_private(others)
    with workspace.journal() as journal:
        # Even a file that passdown has seen is read again: the config may give it new meaning.
        watch.remember_views(journal, dict.fromkeys(views_paths))
        # The handoff note is adopted only on request, and no FILE is one.
        note = sources.found(workspace, config.handoff)
        if note and (note in given or not (given or watch.is_familiar(journal, *note[:2]))):
            watch.remember_views(journal, {note.path: note.content})
            given = given or [note]
        known = {event.id for event in journal.events.pending()}
    with workspace.transaction(publish=True) as tx:
        adopted = [e.data for e in tx.journal.events.pending() if e.id not in known]
        changes = [f"{n.path}: {n.summary}." for n in adopted if isinstance(n, EditNoticed)]
        if not changes and any(isinstance(fact, ListAdopted) for fact in adopted):
            changes.append(f"{config.features} is the plan now.")
        changes += [
            f"{fact.describe()}." for fact in adopted if isinstance(fact, PlanRead | PlanClosed)
        ]
        changes += followed.add(tx, followed.readable(workspace, places, config))
        for source in given:
            if source.outside or source.path not in views_paths:
                changes += import_source(tx, source)
    return Imported(changes)


def import_source(tx: Transaction, source: Source) -> list[str]:
    """Tells the kind of file by its name and content."""
    text, _ = sources.as_prose(source)
    name = source.path.lower()
    if place := _owned_plan(tx, source, text):
        if source.outside:
            discovery.require_room(tx.workspace, tx.workspace.config, source, text)
            tx.workspace.home.write(source.path, source.content)
        return followed.add(tx, followed.readable(tx.workspace, [place], tx.workspace.config))
    if name.endswith(".jsonl") or text.lstrip("\ufeff").startswith('{"v":'):
        return _with_origin(tx, source, _events(tx, source, text))
    if name.endswith((".json", ".jsonc")) or _JSON.match(text):
        return _with_origin(tx, source, _list(tx, source))
    if not text.strip() and source.path != tx.workspace.config.handoff:
        raise BadInput(f"{source.path} is empty.", "Name a list, log, handoff note or event file.")
    named_so = rank_handoffs([name.rpartition("/")[2]])
    if (
        named_so
        or source.path == tx.workspace.config.handoff
        or (is_handoff(text) and len(read_log(text).entries) == 1)
    ):
        return adoption.handoff(tx, source)
    return _log(tx, source, text)


def _with_origin(tx: Transaction, source: Source, changes: list[str]) -> list[str]:
    """Before a local project is shared, `init` asks git about each file that its words are from."""
    if changes and tx.workspace.home.is_local and not source.outside:
        tx.execute(NoticeImport(source.path), adopted=True)
    return changes


def _owned_plan(tx: Transaction, source: Source, text: str) -> Place | None:
    """Logs and handoff notes have checkboxes too, so there the name decides."""
    files, name = {source.path: source.content}, source.path.rpartition("/")[2]
    place = place_of(source.path, files)
    if not place.format.owned or text.lstrip("\ufeff").startswith('{"v":'):
        return None
    if find_plans([source.path]) or find_plans([name]):
        return place
    is_prose = rank_logs([name]) or rank_handoffs([name]) or is_handoff(text)
    if is_prose or any(entry.day or entry.number for entry in read_log(text).entries):
        return None if place.format.name == "markdown" else place
    with suppress(BadInput):
        return place if place.format.read(files, source.path, tx.workspace.config) else None
    return None


def _events(tx: Transaction, source: Source, text: str) -> list[str]:
    events = []
    for number, line in enumerate(text.lstrip("\ufeff").split("\n"), 1):
        try:
            if line.strip():
                events.append(decode(line.rstrip("\r").encode()))
        except NotAnEvent as error:
            cause = f"{source.path}, line {number}, is not an event: {error}."
            raise BadInput(cause, "Make the file with `passdown export events`.") from None
    new = tx.receive(events)
    return [f"Imported {counted(len(new), 'event')} from {source.path}."] if new else []


def _log(tx: Transaction, source: Source, text: str) -> list[str]:
    log = tx.journal.events
    if ours := log_edits.projected(tx.journal):
        ours += "\n" + write_claude_progress(log.select(*ENTRY_FACTS))
    found = [prose.text for prose in new_prose(text, ours, [])]
    if not found:
        return []
    new = log_edits.joined(found)
    adopt = log_adoption(source.path, text if letters(new) == letters(text) else new)
    entries = read_log(adopt.text).oldest_first
    ended = next(log.select(SessionEnded, newest_first=True), None)
    if ended and "" < entries[-1].day < ended.at[:10]:  # It is history, and no news for a briefing.
        adopt = structs.replace(adopt, state=[], broken=[], next=[])
    sources.admit(tx, source, text)
    tx.execute(adopt, adopted=True)
    return [f"Adopted {len(entries):,} of the entries of {source.path}."]


def _list(tx: Transaction, source: Source) -> list[str]:
    """Another list adds to the plan. It removes nothing, and overrules no pass or fail."""
    workspace, state = tx.workspace, tx.state
    file = sources.as_list(workspace, source, workspace.config)
    if state.open_plans and not state.has_list and not source.outside:
        return followed.add(tx, [place_of(source.path, {source.path: source.content})])
    if not state.has_list:
        return [adoption.first_list(tx, file, source)] if file.entries else []
    sources.admit(tx, source, file.text)
    for warning in file.warnings:
        workspace.tell(warning)
    ours = differences.projected(tx.journal, workspace.config)
    comparison = differences.of_list(state, ours, file, trust_ids=False)
    changes = Policy(tx, comparison, base.LIST, f"Passing in {source.path}.", by_hand=False)
    proposals = [e.data for e in tx.journal.events.select(PlanProposed)]
    known = {added.description for p in proposals if isinstance(p, PlanProposed) for added in p.add}
    known.update(feature.description for feature in state.features.values())
    said = []

    differs = {k for k in comparison.entries if Topic("wording", k) in comparison.values}
    claims = [
        key
        for key, entry in comparison.entries.items()
        if entry.passes and not state.features[key].marks and key not in differs
    ]
    for key in claims:
        changes.mark(key, True)
    if claims:
        said.append(f"Claimed as passing: {changes.names(claims)}.")
    if differs:
        kept = changes.names(key for key in comparison.entries if key in differs)
        workspace.tell(f"{source.path} words {kept} otherwise. See `passdown feature edit`.")
    if new := [entry for entry in comparison.added if entry.description not in known]:
        additions = changes.additions(new)
        names = f"{some(list(additions))} from {source.path}"
        changes.execute(Revise(f"add {names}", additions))
        added = {id: entry for id, entry in zip(additions, new, strict=True) if id in state.keys}
        for id in (id for id, entry in added.items() if entry.passes):
            changes.mark(state.keys[id], True)
        said.append(f"{'Added' if added else 'Proposed'} {names}.")
    return said
