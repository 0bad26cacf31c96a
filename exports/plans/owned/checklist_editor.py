"""Ticks, rewords, adds, moves and removes the items of a Markdown checklist."""

import re

from passdown.exports.plans.entries import Entry
from passdown.exports.plans.format import Wanted
from passdown.exports.plans.owned.checkboxes import Checkbox
from passdown.exports.plans.owned.tasks import OwnedFile, spliced
from passdown.exports.plans.rows import in_order
from passdown.store.model.state import Feature
from passdown.store.model.text import one_line

Splice = tuple[int, int, str]


class ChecklistFile(OwnedFile, frozen=True, kw_only=True):
    items: dict[Entry, Checkbox]


class ChecklistEditor:
    def __init__(self, file: ChecklistFile) -> None:
        self.file = file
        self.text = file.texts[file.name]
        self.newline = "\r\n" if "\r\n" in self.text else "\n"
        # Every item then ends with its line, and can go anywhere.
        self.padding = "" if self.text.endswith(("\n", "\r")) else self.newline

    def holding(self, wanted: Wanted) -> str:
        """The text with these features in this order."""
        items, entries = self.file.items, self.file.entries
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
                at, model = items[following].start, items[following]
            else:
                at, model = self._end(items[entries[before]]), items[following or entries[before]]
                while not following and model.parent:
                    model = model.parent
            edits.append(
                (at, at, self._moved(feature, entry) if entry else self._new(feature, model))
            )
        return spliced(self.text + self.padding, edits).removesuffix(self.padding)

    def _end(self, item: Checkbox) -> int:
        return item.end + len(self.padding) * (item.end == len(self.text))

    def _removal(self, item: Checkbox) -> list[Splice]:
        later = [(start, end, "") for start, end in item.detail_lines if start >= item.end]
        return [(item.start, self._end(item), ""), *later]

    def _changes(self, feature: Feature, entry: Entry) -> list[Splice]:
        item, edits = self.file.items[entry], []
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
    return "" if not name else f"{name}. " if name.isdecimal() else f"{name} "
