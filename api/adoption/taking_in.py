"""Records a whole list, log or handoff note. Each function returns a phrase for what it did."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from passdown.api.recorder import Recorder
from passdown.exports.lists.encoding import UTF8
from passdown.exports.lists.entries import Entry
from passdown.exports.lists.reading import FeatureFile
from passdown.exports.logs.handoffs import adopted_handoff
from passdown.store.model.facts import FeatureAdded, HandoffAdopted, ListAdopted
from passdown.store.model.rules import marks
from passdown.store.model.text import counted, one_line


def first_list(recorder: Recorder, file: FeatureFile) -> str:
    """The list becomes the plan, and its text the layout of the list view."""
    workspace, keys = recorder.workspace, []
    named = zip(file.entries, _ids(file.entries), strict=True)
    for entry, name in workspace.track(named, "Adopting features", len(file.entries)):
        keys.append(recorder.record(addition(entry, name)).id)
        if entry.passes:
            claim(recorder, keys[-1], f"Passing in {file.name} when that was adopted.")
    recorder.record(ListAdopted(file.name, file.text, keys))
    for warning in file.warnings:
        workspace.tell(warning)
    passing = sum(entry.passes for entry in file.entries)
    return f"Adopted {file.name}: {counted(len(keys), 'feature')}, {passing} passing."


def handoff(recorder: Recorder, path: str, text: str) -> str | None:
    if any(
        getattr(e.data, "text", "") == text for e in recorder.journal.log.events(HandoffAdopted)
    ):
        return None
    recorder.record(adopted_handoff(path, text, recorder.state))
    return f"Adopted {path} as the current state."


def addition(entry: Entry, name: str, **more: Any) -> FeatureAdded:
    fields = ("description", "steps", "category", "verify", "depends_on", "priority", "on_hold")
    return FeatureAdded(id=name, **{field: getattr(entry, field) for field in fields} | more)


def claim(recorder: Recorder, key: str, observed: str) -> None:
    if feature := recorder.state.feature(key):
        recorder.record(marks.passed(feature, "claimed", observed))


def own_id(entry: Entry) -> str:
    return one_line(entry.id or "", 200)


def announce_encoding(recorder: Recorder, path: str, content: bytes, encoding: str) -> None:
    if encoding != UTF8:
        saved = recorder.workspace.home.save_aside(path, content)
        recorder.workspace.tell(
            f"{path} changes from {encoding} to UTF-8. The original is {saved}."
        )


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
