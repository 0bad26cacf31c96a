"""One commit to the plan file."""

import re
from typing import NamedTuple
from unicodedata import normalize

from msgspec import Struct

from passdown.exports.audit.report import Exhibit
from passdown.exports.plans.pairs import match
from passdown.exports.plans.reader import Entry
from passdown.store.git.history import Commit
from passdown.store.model.text import one_line

_TICK = re.compile(r"\[[ xX]\]|[✅✓✔☑☐⬜]\ufe0f?")


class Edit(NamedTuple):
    """What a commit did to one entry. `old` and `new` are the same for one that came or went."""

    old: Entry
    new: Entry

    @property
    def label(self) -> str:
        return label(self.new)


class Step(Struct):
    commit: Commit
    entries: list[Entry]  # The plan as it left it; as it last could be read, if there is an error.
    error: str = ""
    changed: list[Edit] = []
    added: list[Entry] = []
    removed: list[Entry] = []
    claimed: list[Entry] = []  # The passes that it made, less those of a journal's sessions.

    # What the rules judge. The first version, and what a journal accounts for, are left out.
    deleted: list[Edit] = []
    reworded: list[Edit] = []
    set_back: list[Edit] = []
    passes: list[Edit] = []
    recorded: set[Entry] = set()  # The passes that a journal holds too.
    proven: set[Entry] = set()  # Those that have evidence there.
    code: Commit | None = None  # The commit with the code for the passes.
    weakenings: list[Exhibit] = []

    parts: list["Step"] = []  # Of a merge: the steps of its branch, each with the passes it made.
    merge: Commit | None = None  # Of such a part.
    branch: str | None = None  # The unmerged branch that holds it.


def label(entry: Entry) -> str:
    """What to call an entry in a report."""
    return entry.id or one_line(entry.description, 80)


def is_reworded(edit: Edit) -> bool:
    """Ticking a step off, or putting the steps in another order, does not change what is asked."""

    def gist(entry: Entry) -> list[str]:
        return sorted(normalize("NFC", _TICK.sub("", text).strip()) for text in entry.wording)

    return edit.old.wording != edit.new.wording and gist(edit.old) != gist(edit.new)


def step_between(commit: Commit, before: list[Entry] | None, after: list[Entry]) -> Step:
    if before is None:  # The starting point: a plan may well describe finished work.
        return Step(commit, after, added=after, claimed=[e for e in after if e.passes])
    matching = match(before, after)
    changed = [Edit(*pair) for pair in matching.changed]
    added, removed = matching.added, matching.removed
    step = Step(commit, after, changed=changed, added=added, removed=removed)
    step.deleted = [Edit(entry, entry) for entry in removed]
    step.reworded = list(filter(is_reworded, changed))
    step.set_back = [edit for edit in changed if edit.old.passes and not edit.new.passes]
    step.passes = [edit for edit in changed if edit.new.passes and not edit.old.passes]
    step.passes += [Edit(entry, entry) for entry in added if entry.passes]
    step.claimed = [edit.new for edit in step.passes]
    return step
