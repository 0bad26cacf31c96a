"""Reads a feature list in any dialect."""

from collections import Counter
from typing import Any

from passdown.exports.charsets import UTF8, decode
from passdown.exports.jsonc import syntax
from passdown.exports.plans.dialect import Dialect
from passdown.exports.plans.entries import Entry, read_entry
from passdown.exports.plans.format import NoTasks, PlanFile
from passdown.exports.plans.shapes import Group, find_groups, is_description
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput
from passdown.store.model.text import MAX_FEATURES, counted, one_line, some

__all__ = ["Entry", "FeatureFile", "read_list", "read_text"]

_CONFIG = ".passdown/config.toml"


class FeatureFile(PlanFile, frozen=True):
    text: str
    encoding: str  # Of the bytes that it came from.
    document: Any
    strict: str  # The text without comments and trailing commas, at the same offsets.
    groups: list[Group]
    dialect: Dialect

    @property
    def warnings(self) -> list[str]:
        """Each doubt about the reading, and how to settle it."""
        return [f"{self.name}: {doubt}" for doubt in (*_id_doubts(self), *_status_doubts(self))]


def read_list(
    data: bytes, name: str, config: Config, previous: FeatureFile | None = None
) -> FeatureFile:
    """Raises BadInput where there is no list to read.

    Entries that are as they were in `previous` are the very same objects, and cost almost nothing.
    """
    text, encoding = decode(data, name)
    return read_text(text, name, config, previous, encoding)


def read_text(
    text: str, name: str, config: Config, previous: FeatureFile | None = None, encoding: str = UTF8
) -> FeatureFile:
    document, strict = syntax.parse(text, name)
    dialect = previous.dialect if previous else Dialect(config)
    groups = find_groups(document, dialect)
    if not groups:
        raise _no_plan(name)
    if sum(len(group.container) for group in groups) > MAX_FEATURES:
        raise BadInput(f"{name} is over the limit of {MAX_FEATURES:,} features.", "Split it.")
    # Entries are left out here: their nesting is checked only when they are new.
    syntax.check_nesting(document, name, skip={id(group.container) for group in groups})
    entries = _entries(groups, dialect, previous.entries if previous else [], name)
    return FeatureFile(
        text,
        encoding,
        document,
        strict,
        groups,
        dialect,
        name=name,
        entries=entries,
        texts={name: text},
    )


def require_plan(file: FeatureFile) -> FeatureFile:
    """For a list that is yet to be adopted. A product's description has titles and states too."""
    if file.entries and is_description(file.groups, file.dialect):
        raise _no_plan(file.name)
    return file


def _no_plan(name: str) -> NoTasks:
    return NoTasks(
        f"{name} is no plan: it has no entries that are tasks. passdown looked for objects with a"
        " `description` or `title`, in an array at the top or under a key such as `features`.",
        f"Name another file with --features, or set description_key in {_CONFIG}.",
    )


def _entries(groups: list[Group], dialect: Dialect, old: list[Entry], name: str) -> list[Entry]:
    entries: list[Entry] = []
    at, end, left = 0, len(old), sum(len(group.container) for group in groups)
    for group in groups:
        labels = iter(group.container) if type(group.container) is dict else None
        for raw in group.values:
            left -= 1
            if labels is None:
                # An unchanged entry follows the last one found, or is as far from the end as ever.
                if at < end and old[at].raw == raw:
                    entries.append(old[at])
                    at += 1
                    continue
                if at < (same := end - left - 1) and old[same].raw == raw:
                    entries.append(old[same])
                    at = same + 1
                    continue
            label = next(labels) if labels else None
            syntax.check_nesting(raw, name, depth=len(group.route) + 1)
            if dialect.is_feature(raw):
                entries.append(read_entry(raw, dialect, label))
                at += at < end and entries[-1].id == old[at].id
    return entries


def _label(file: FeatureFile, index: int) -> str:
    return one_line(file.entries[index].id or f"entry {index + 1}", 40)


def _id_doubts(file: FeatureFile) -> list[str]:
    doubts = []
    ids = Counter(entry.id for entry in file.entries if entry.id)
    if twice := [one_line(name, 40) for name, count in ids.items() if count > 1]:
        doubts.append(f"more than one entry has the id {some(twice)}. All are kept.")
    if others := sum(len(group.container) for group in file.groups) - len(file.entries):
        doubts.append(f"{counted(others, 'item')} with no id, description or status stay unread.")
    if mute := [_label(file, i) for i, e in enumerate(file.entries) if not e.keys.description]:
        doubts.append(f"no description for {some(mute)}. Set description_key in {_CONFIG}.")
    return doubts


def _status_doubts(file: FeatureFile) -> list[str]:
    doubted: dict[tuple[str, str], list[str]] = {}
    for index, entry in enumerate(file.entries):
        if doubt := _status_doubt(entry, file.dialect):
            doubted.setdefault(doubt, []).append(_label(file, index))
    return [
        f"{cause}, so these do not pass: {some(labels)}. {remedy}, then run `passdown import`."
        for (cause, remedy), labels in list(doubted.items())[:10]
    ]


def _status_doubt(entry: Entry, dialect: Dialect) -> tuple[str, str] | None:
    meanings = {key: dialect.meaning(entry.raw[key]) for key in entry.keys.status}
    if not meanings:
        return "no status key was found", f"If there is one, set status_key in {_CONFIG}"
    for key, meaning in meanings.items():
        if meaning == "unknown":
            word = one_line(str(entry.raw[key]), 40)
            remedy = f'Set passing_words = ["{word}"] or failing_words = ["{word}"] in {_CONFIG}'
            return f'the status "{word}" is unknown', remedy
    if "passing" in meanings.values() and not entry.passes:
        keys = " and ".join(f"`{one_line(key)}`" for key in meanings)
        return f"{keys} disagree", f"Make them agree, or set status_key in {_CONFIG}"
    return None
