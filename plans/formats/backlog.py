"""Backlog.md: a folder with one Markdown file for each task."""

import re
from collections.abc import Iterable
from contextlib import suppress
from posixpath import basename
from typing import NamedTuple

from passdown.model.config import Config
from passdown.model.errors import BadInput
from passdown.plans.formats.checkboxes import checkboxes
from passdown.plans.formats.entries import Entry, fold, priority_of
from passdown.plans.formats.format import Files
from passdown.plans.formats.tasks import (
    USUAL_PRIORITY,
    OwnedFile,
    OwnedFormat,
    Spot,
    require_tasks,
    task,
    text_of,
)
from passdown.plans.formats.yaml_fields import YamlField, check_limits, fields

_FRONT_MATTER = re.compile(r"(?ms)\A\ufeff?\s*---[ \t]*\r?\n(.*?)^---[ \t]*\r?$")
_LIVE = r"(?:tasks|completed)/[^/]+\.md"
_SHELVED = r"(?:archive/(?:[^/]+/)?|drafts/)[^/]+\.md"
_LOOKED_FOR = "files with an `id` in their front matter, in tasks/ and completed/"


class _TaskFile(NamedTuple):
    path: str
    text: str
    fields: dict[str, YamlField]
    id: str

    def value(self, key: str) -> str:
        return self.fields[key].value if key in self.fields else ""

    def section(self, title: str) -> str:
        found = re.search(rf"(?ims)^##\s+{title}[^\n]*\n(.*?)(?=^##\s|\Z)", self.text)
        return found[1] if found else ""


class Backlog(OwnedFormat):
    name = "backlog"
    # A folder of another name is known by the names of its files.
    usual = rf"(?P<plan>\.?backlog|(?!archive/)[^/]+(?=/\w+/\w+-[\d.]+ - ))(?:/{_LIVE})"
    suffixes = (".md",)
    editor = "`backlog task`"

    def depth(self, path: str) -> int:
        return path.count("/")

    def claims(self, path: str, files: Files) -> bool:
        return path not in files and bool(self.sources(path, files))

    def sources(self, path: str, paths: Iterable[str]) -> list[str]:
        own = re.compile(rf"{re.escape(path)}/(?:{_LIVE}|{_SHELVED}|config\.ya?ml)")
        return sorted(filter(own.fullmatch, paths))

    def read(self, files: Files, path: str, config: Config) -> OwnedFile:
        sources = self.sources(path, files)
        live = [name for name in sources if re.fullmatch(_LIVE, name[len(path) + 1 :])]
        require_tasks(len(live), path, _LOOKED_FOR)
        found = list(filter(None, (_task_file(files, name) for name in live)))
        require_tasks(len(found), path, _LOOKED_FOR)
        # Of two with one id, the task at hand keeps it.
        found.sort(key=lambda file: (_numbers(file.id), f"{path}/tasks/" not in file.path))
        by_id = {file.id.casefold(): file for file in reversed(found)}
        shelved_ids = {basename(name).partition(" ")[0].casefold() for name in {*sources} - {*live}}
        spots = {_entry(file, by_id, shelved_ids, config): _spot(file) for file in found}
        return OwnedFile(
            name=path,
            entries=[*spots],
            shelved=frozenset([*shelved_ids, *map(str.upper, shelved_ids)]),
            texts={file.path: file.text for file in found},
            spots=spots,
            words=(_first_status(files, path), "Done"),
        )


def _task_file(files: Files, path: str) -> _TaskFile | None:
    text = text_of(files, path)
    front = _FRONT_MATTER.match(text)
    if not front:
        return None
    check_limits(front[1], path)
    found = {field.key: field for field in fields(text, *front.span(1))}
    name = found["id"].value if "id" in found else ""
    return _TaskFile(path, text, found, name) if name else None


def _entry(
    file: _TaskFile, by_id: dict[str, _TaskFile], shelved_ids: set[str], config: Config
) -> Entry:
    def named_task(name: str) -> _TaskFile | None:
        prefix = file.id.casefold().rpartition("-")[0]
        return by_id.get(name.casefold()) or by_id.get(f"{prefix}-{name}")

    named = file.fields["dependencies"].values if "dependencies" in file.fields else []
    depends_on = []
    for name in named:
        if needed := named_task(name):
            depends_on.append(needed.id)
        elif name.casefold() not in shelved_ids:
            depends_on.append(name)
    parent = named_task(file.value("parent_task_id"))
    criteria = checkboxes(file.section(r"Acceptance\sCriteria"), file.path)
    priority = priority_of(file.value("priority"))
    status = fold(file.value("status"))
    return task(
        file.id,
        file.value("title"),
        status in ("done", *map(fold, config.passing_words)),
        [re.sub(r"^#\d+\s*", "", item.text) for item in criteria],
        detail=re.sub(r"<!--[^>]*-->", "", file.section("Description")),
        depends_on=depends_on,
        priority=USUAL_PRIORITY if priority is None else priority,
        on_hold=status in ("blocked", "onhold", "deferred", "cancelled"),
        context=[f"{parent.id} {parent.value('title')}"] if parent else [],
        path=file.path,
        line=file.text.count("\n", 0, _spot(file).start) + 1,
    )


def _spot(file: _TaskFile) -> Spot:
    if status := file.fields.get("status"):
        return status.spot
    end = file.fields["id"].end
    newline = "\r\n" if "\r\n" in file.text else "\n"
    return Spot(end, end, f"status: {{}}{newline}")


def _first_status(files: Files, path: str) -> str:
    with suppress(BadInput):
        settings = {field.key: field for field in fields(text_of(files, f"{path}/config.yml"))}
        for key in ("default_status", "statuses"):
            words = settings[key].values if key in settings else []
            if words:
                return words[0]
    return "To Do"


def _numbers(name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d{1,18}", name)]
