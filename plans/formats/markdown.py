"""Markdown checklists: plain ones, and those of Kiro, OpenSpec and spec-kit.

Unlike other tools' plans, a checklist is also reworded, added to and put in order.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from posixpath import basename

from passdown.model.config import Config
from passdown.model.state import Feature
from passdown.model.text import MAX_FEATURES, one_line
from passdown.plans.formats.checkboxes import BOX, Checkbox, checkboxes
from passdown.plans.formats.entries import Entry
from passdown.plans.formats.format import Files, PlanFile, Wanted
from passdown.plans.formats.json_rows import in_order
from passdown.plans.formats.tasks import (
    OwnedFile,
    OwnedFormat,
    Spot,
    require_tasks,
    spliced,
    task,
    text_of,
)

Splice = tuple[int, int, str]

_NUMBER = r"\d{1,9}[a-z]?(?:\.\d{1,9}[a-zA-Z]?)*+"
_ID = rf"(?P<id>(?P<style>(?:[A-Z]{{1,8}}[-_]?)?){_NUMBER})"
_LABEL = re.compile(
    rf"(?P<bold>\*\*)?(?:(?i:sub-?)?[Tt]ask )?[\[#]?{_ID}\]?"
    r"(?P<close>[.:)]?\*\*)?[.:)]?\s+(?:[-–—] )?"
)
_DEPENDS = re.compile(r"(?i)[(\[][^()\[\]]{0,80}?\b(?:depends on|blocked by)\b([^()\[\]]{1,300})")
_SPAN = re.compile(rf"(?<![\w.])([A-Z]*-?{_NUMBER})(?:\s*(?:-|–|\.\.)\s*([A-Z]*{_NUMBER}))?")
_NAMES = ("implementation[-_]plan", "@?fix_plan", "task_plan", "tasks", "plan", "todo")


class ChecklistFile(OwnedFile, frozen=True, kw_only=True):
    items: dict[Entry, Checkbox]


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
        text = text_of(files, path)
        looked_for = "checkboxes such as `- [ ] Task`"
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
        return {file.name: _ChecklistEditor(file).holding(wanted)}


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


class _ChecklistEditor:
    """Ticks, rewords, adds, moves and removes the items of a checklist."""

    def __init__(self, file: ChecklistFile) -> None:
        self.file = file
        self.text = file.texts[file.name]
        self.newline = "\r\n" if "\r\n" in self.text else "\n"
        # Every item then ends with its line, and can go anywhere.
        self.padding = "" if self.text.endswith(("\n", "\r")) else self.newline

    def holding(self, wanted: Wanted) -> str:
        """The text with these features in this order."""
        items = self.file.items
        entries = self.file.entries
        places = {entry: place for place, entry in enumerate(entries)}
        kept = {entry for _, entry in wanted if entry}
        unmoved = in_order([places[entry] for _, entry in wanted if entry])
        edits = [
            edit
            for entry, item in items.items()
            if places[entry] not in unmoved
            for edit in self._removal(item)
        ]
        before = -1  # The place of the last item that stays where it is.
        for feature, entry in wanted:
            if entry and places[entry] in unmoved:
                edits += self._changes(feature, entry)
                before = places[entry]
                continue
            following = entries[before + 1] if before + 1 < len(entries) else None
            if following and (following not in kept or before < 0):  # It takes that one's place.
                model = items[following]
                at = model.start
            else:
                model = items[following or entries[before]]
                at = self._end(items[entries[before]])
                while not following and model.parent:
                    model = model.parent
            text = self._moved(feature, entry) if entry else self._new(feature, model)
            edits.append((at, at, text))
        return spliced(self.text + self.padding, edits).removesuffix(self.padding)

    def _end(self, item: Checkbox) -> int:
        return item.end + len(self.padding) if item.end == len(self.text) else item.end

    def _removal(self, item: Checkbox) -> list[Splice]:
        later = [(start, end, "") for start, end in item.detail_lines if start >= item.end]
        return [(item.start, self._end(item), ""), *later]

    def _changes(self, feature: Feature, entry: Entry) -> list[Splice]:
        item = self.file.items[entry]
        edits = []
        if feature.passes != entry.passes:
            edits.append((*item.mark, self.file.words[feature.passes]))
        if feature.description.split() != entry.description.split():
            edits.append((*item.words, _label(entry.id) + one_line(feature.description)))
        if [step.split() for step in feature.steps] != [step.split() for step in entry.steps]:
            edits += [(start, end, "") for start, end in item.detail_lines]
            at = item.detail_lines[0][0] if item.detail_lines else self._end(item)
            edits.append((at, at, self._steps(feature, item)))
        return edits

    def _moved(self, feature: Feature, entry: Entry) -> str:
        item = self.file.items[entry]
        own = (self.text + self.padding)[item.start : self._end(item)]
        edits = [e for e in self._changes(feature, entry) if e[1] <= self._end(item)]
        return spliced(
            own, [(start - item.start, end - item.start, new) for start, end, new in edits]
        )

    def _new(self, feature: Feature, model: Checkbox) -> str:
        label = "" if feature.made_up_id else _label(feature.own_id)
        box = f"[{self.file.words[feature.passes]}]"
        line = f"{model.lead}{box} {label}{one_line(feature.description)}{self.newline}"
        return line + self._steps(feature, model)

    def _steps(self, feature: Feature, item: Checkbox) -> str:
        margin = re.sub(r"[^\s>]", " ", item.lead)
        return "".join(f"{margin}- {one_line(step)}{self.newline}" for step in feature.steps)


def _label(name: str | None) -> str:
    if not name:
        return ""
    return f"{name}. " if name.isdecimal() else f"{name} "


def _labels(items: list[Checkbox]) -> dict[Checkbox, re.Match[str]]:
    """The ids. `S3 upload` and `1.5 GB limit` have none, nor do the many tasks tagged `P1`."""
    found = {}
    styles = defaultdict(list)
    for item in items:
        label = _LABEL.match(item.text)
        if label and not label[0].strip().isdecimal():
            found[item] = label
            styles[label["style"]].append(label["id"])
    series = {style for style, ids in styles.items() if _is_series(style, ids, len(items))}
    return {
        item: label
        for item, label in found.items()
        if label["style"] in series or re.match(r"\W*(T\d{3}|[\d.]+\.\s)", label[0])
    }


def _is_series(style: str, ids: list[str], item_count: int) -> bool:
    """Ids with letters must mostly differ, or they are tags. Bare numbers restart in each list."""
    if len(ids) == item_count:
        return True
    distinct = len(set(ids))
    return distinct > 1 and (not style or distinct > len(ids) / 2)


def _entry(
    item: Checkbox, text: str, path: str, label: re.Match[str] | None, places: dict[str, int]
) -> Entry:
    title = item.text
    if label:
        title = title[label.end() :]
        if label["bold"] and not label["close"]:  # The bold text goes on past the id.
            title = f"**{title}"
    parents = []
    parent = item.parent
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
