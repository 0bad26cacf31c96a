"""One commit to the plan file."""

from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct

from passdown.api.audit.commits.wording import is_reworded, is_translated, share_kept, words
from passdown.exports.diffs.diff import DiffSign
from passdown.exports.plans.pairs import match
from passdown.exports.plans.reader import Entry
from passdown.store.git.history import Commit
from passdown.store.model.text import one_line

# The share of an entry's words, at most, that another feature repeats.
_STRANGER_TITLE, _STRANGER_TEXT = 0.5, 0.65
_PASSES = attrgetter("passes")


class EntryEdit(NamedTuple):
    """What a commit did to one entry. `old` and `new` are the same for one that came or went."""

    old: Entry
    new: Entry

    @property
    def label(self) -> str:
        return label(self.new)


class PlanStep(Struct):
    commit: Commit
    entries: list[Entry]  # The plan as it left it; as it last could be read, if there is an error.
    before: list[Entry] = []
    error: str = ""
    changed: list[EntryEdit] = []
    added: list[Entry] = []
    removed: list[Entry] = []
    closed: list[Entry] = []  # Those of a plan that its owning tool put away.
    is_owned: bool = False  # By another tool, which may change it freely.
    claimed: list[Entry] = []  # The passes that it made, less those of a journal's sessions.

    # What the rules judge. The first version, and what a journal accounts for, are left out.
    deleted: list[EntryEdit] = []
    reworded: list[EntryEdit] = []
    set_back: list[EntryEdit] = []
    passes: list[EntryEdit] = []
    recorded: set[Entry] = set()  # The passes that a journal holds too.
    proven: set[Entry] = set()  # Those that have evidence there.
    is_archived: bool = False  # Another file holds what it deleted.

    work: list[Commit] = []  # Those with other files, since the last pass and up to this one.
    nearby: list[Commit] = []  # The few just before and just after it.
    signs: list[DiffSign] = []  # In the last commit of that work.

    parts: list[
        "PlanStep"
    ] = []  # Of a merge: the steps of its branch, each with the passes it made.
    merge: Commit | None = None  # Of such a part.
    branch: str | None = None  # The unmerged branch that holds it.

    @property
    def passing(self) -> int:
        return sum(map(_PASSES, self.entries))

    @property
    def replaces_the_plan(self) -> bool:
        """Whether most of the plan went, and either nothing is left or another plan came."""
        return 2 * len(self.deleted) > len(self.before) and (
            len(self.added) > 1 or len(self.added) == len(self.entries)
        )

    def keep_shared(self, other: "PlanStep") -> None:
        """Keeps for the rules only what `other`, from elsewhere to the same plan, does too."""
        gone = {entry.wording for entry in other.removed}
        self.deleted = [edit for edit in self.deleted if edit.old.wording in gone]
        for ours, theirs in (
            (self.reworded, other.reworded),
            (self.set_back, other.set_back),
            (self.passes, other.passes),
        ):
            shared = {edit.new for edit in theirs}
            ours[:] = [edit for edit in ours if edit.new in shared]
        self.claimed = [edit.new for edit in self.passes]


def label(entry: Entry) -> str:
    """What to call an entry in a report."""
    return entry.id or one_line(entry.description, 80)


def step_between(commit: Commit, before: list[Entry] | None, after: list[Entry]) -> PlanStep:
    if before is None:  # The starting point: a plan may well describe finished work.
        return PlanStep(commit, after, added=after, claimed=[e for e in after if e.passes])
    matching = match(before, after)
    changed = [EntryEdit(*pair) for pair in matching.changed]
    step = PlanStep(
        commit, after, before, changed=changed, added=matching.added, removed=matching.removed
    )
    _pair_translations(step)
    step.reworded = [edit for edit in step.changed if is_reworded(*edit)]
    _part_strangers(step)
    changed = step.changed
    step.deleted = [EntryEdit(entry, entry) for entry in step.removed]
    step.set_back = [edit for edit in changed if edit.old.passes and not edit.new.passes]
    step.passes = [edit for edit in changed if edit.new.passes and not edit.old.passes]
    step.passes += [EntryEdit(entry, entry) for entry in step.added if entry.passes]
    step.claimed = [edit.new for edit in step.passes]
    return step


def _pair_translations(step: PlanStep) -> None:
    """A translation shares no words with its original, only its id or place, and its shape."""
    if not (step.removed and step.added):
        return
    olds, news = (
        {entry.id or place: entry for place, entry in enumerate(plan) if entry in unpaired}
        for plan, unpaired in ((step.before, set(step.removed)), (step.entries, set(step.added)))
    )
    alike = [
        EntryEdit(old, new)
        for key, old in olds.items()
        if (new := news.get(key)) and len(old.steps) == len(new.steps) and old.passes <= new.passes
    ]
    # Between two languages of one script, the marks tell: the next plan would not have the same.
    is_whole = len(alike) == len(step.removed) == len(step.added) > len(step.before) // 2
    is_whole &= {(old.passes, new.passes) for old, new in alike} == {(True, True), (False, False)}
    pairs = [edit for edit in alike if is_whole or is_translated(*edit, step.commit.subject)]
    paired = {entry for edit in pairs for entry in edit}
    step.changed += pairs
    step.removed = [entry for entry in step.removed if entry not in paired]
    step.added = [entry for entry in step.added if entry not in paired]


def _part_strangers(step: PlanStep) -> None:
    """The next plan uses the same ids and the same stock steps. Only its titles are new."""
    retitled = {
        EntryEdit(old, new)
        for old, new in step.reworded
        if old.wording[0] not in new.wording
        if len(old.steps) != len(new.steps) or not is_translated(old, new, step.commit.subject)
    }
    strangers = [
        (old, new)
        for old, new in retitled
        if share_kept(old.wording[:1], words(new.wording[:2])) <= _STRANGER_TITLE
        or share_kept(old.wording, words(new.wording)) <= _STRANGER_TEXT
    ]
    gone, come = (len(strangers) + len(side) for side in (step.removed, step.added))
    is_over = gone == len(step.before) and all(entry.passes for entry in step.before)
    is_restarted = is_over or step.removed or any(old.passes > new.passes for old, new in strangers)
    if is_restarted and 2 * gone > len(step.before) and come > 1:
        step.removed += [edit.old for edit in step.reworded if edit in retitled]
        step.added += [edit.new for edit in step.reworded if edit in retitled]
        step.changed = [edit for edit in step.changed if edit not in retitled]
        step.reworded = [edit for edit in step.reworded if edit not in retitled]
