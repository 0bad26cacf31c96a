"""Markdown checklists: plain ones, and those of Kiro, OpenSpec and spec-kit."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from posixpath import basename

from passdown.exports.plans.entries import Entry
from passdown.exports.plans.format import Files, PlanFile, Wanted
from passdown.exports.plans.owned.checkboxes import BOX, Checkbox, checkboxes
from passdown.exports.plans.owned.checklist_editor import ChecklistEditor, ChecklistFile
from passdown.exports.plans.owned.tasks import OwnedFormat, Spot, require_tasks, task, text_of
from passdown.store.model.config import Config
from passdown.store.model.text import MAX_FEATURES

_NUMBER = r"\d{1,9}[a-z]?(?:\.\d{1,9}[a-zA-Z]?)*+"
_ID = rf"(?P<id>(?P<style>(?:[A-Z]{{1,8}}[-_]?)?){_NUMBER})"
_LABEL = re.compile(
    rf"(?P<bold>\*\*)?(?:(?i:sub-?)?[Tt]ask )?[\[#]?{_ID}\]?"
    r"(?P<close>[.:)]?\*\*)?[.:)]?\s+(?:[-–—] )?"
)
_DEPENDS = re.compile(r"(?i)[(\[][^()\[\]]{0,80}?\b(?:depends on|blocked by)\b([^()\[\]]{1,300})")
_SPAN = re.compile(rf"(?<![\w.])([A-Z]*-?{_NUMBER})(?:\s*(?:-|–|\.\.)\s*([A-Z]*{_NUMBER}))?")
_NAMES = ("implementation[-_]plan", "@?fix_plan", "task_plan", "tasks", "plan", "todo")


class Checklist(OwnedFormat):
    name = "markdown"
    usual = rf"(?:docs/|\.ralph/)?(?i:(?:{'|'.join(_NAMES)})\.md)"
    suffixes = (".md", ".markdown", ".mdx", ".txt")
    holds = ()
    tick = "x"

    def find(self, paths: Iterable[str]) -> list[str]:
        # In the folder of a spec, `plan.md` is a design, and `tasks.md` has a format of its own.
        return [p for p in super().find(paths) if not re.search(r"(specs|changes)/[^/]+/", p)]

    def rank(self, path: str) -> int:
        name = basename(path).lower()
        return next(rank for rank, usual in enumerate(_NAMES) if re.match(usual, name))

    def read(self, files: Files, path: str, config: Config) -> ChecklistFile:
        text, looked_for = text_of(files, path), "checkboxes such as `- [ ] Task`"
        if text.count("[") > MAX_FEATURES:  # Counting is quick, and reading is not.
            require_tasks(len(re.findall(rf"[-*+.)] {BOX}", text)), path, looked_for)
        items = checkboxes(text, path)
        require_tasks(len(items), path, looked_for)
        labels = _labels(items)
        places = {label["id"]: place for place, label in enumerate(labels.values())}
        entries = {_entry(item, text, path, labels.get(item), places): item for item in items}
        ticks = Counter(text[slice(*item.mark)] for entry, item in entries.items() if entry.passes)
        return ChecklistFile(
            name=path,
            entries=[*entries],
            texts={path: text},
            spots={entry: Spot(*item.mark) for entry, item in entries.items()},
            words=(" ", max(ticks, key=ticks.__getitem__, default=self.tick)),
            items=entries,
        )

    def patch(self, file: PlanFile, wanted: Wanted) -> dict[str, str]:
        assert isinstance(file, ChecklistFile)
        return {file.name: ChecklistEditor(file).holding(wanted)}


class _Specs(Checklist):
    """A tool that keeps a folder for each plan."""

    find = OwnedFormat.find
    rank = OwnedFormat.rank

    def claims(self, path: str, files: Files) -> bool:
        return re.search(rf"(?:^|/){self.usual}$", path) is not None


class Kiro(_Specs):
    name = "kiro"
    usual = r"\.kiro/specs/(?!archive/)[^/]+/tasks\.md"


class OpenSpec(_Specs):
    name = "openspec"
    usual = r"openspec/changes/(?!archive/)[^/]+/tasks\.md"


class SpecKit(_Specs):
    name = "speckit"
    usual = r"(?<!\.kiro/)specs/(?!archive/)[^/]+/tasks\.md"
    tick = "X"


def _labels(items: list[Checkbox]) -> dict[Checkbox, re.Match[str]]:
    """The ids. `S3 upload` and `1.5 GB limit` have none, nor do the many tasks tagged `P1`."""
    found = {
        item: label
        for item in items
        if (label := _LABEL.match(item.text)) and not label[0].strip().isdecimal()
    }
    styles = defaultdict(list)
    for label in found.values():
        styles[label["style"]].append(label["id"])
    series = {
        style
        for style, ids in styles.items()
        if len(ids) == len(items) or 1 < len(set(ids)) > len(ids) / 2 * bool(style)
    }
    return {
        item: label
        for item, label in found.items()
        if label["style"] in series or re.match(r"\W*(T\d{3}|[\d.]+\.\s)", label[0])
    }


def _entry(
    item: Checkbox, text: str, path: str, label: re.Match[str] | None, places: dict[str, int]
) -> Entry:
    title, parents, parent = item.text, [], item.parent
    if label:
        title = "**" * bool(label["bold"] and not label["close"]) + title[label.end() :]
    while parent:
        parents.append(parent.text)
        parent = parent.parent
    return task(
        label and label["id"],
        title,
        text[slice(*item.mark)] in ("x", "X"),
        item.details,
        depends_on=_dependencies(title, label["style"], places) if label else [],
        context=[*item.headings[-2:], *reversed(parents)],
        path=path,
        line=item.line,
    )


def _dependencies(title: str, style: str, places: dict[str, int]) -> list[str]:
    """From `(depends on T012, T014-T016)`."""
    found = []
    for first, last in _SPAN.findall(" ".join(_DEPENDS.findall(title))):
        if first in places and last in places:
            found += [name for name, at in places.items() if places[first] <= at <= places[last]]
        elif first in places or (style and re.match(rf"{style}\d", first)):
            found.append(first)
    return list(dict.fromkeys(found))
