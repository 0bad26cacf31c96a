"""What a commit changed besides the plan and the log."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from passdown.exports.diffs.diff import ChangedFile, Diff, DiffSign
from passdown.exports.diffs.signs import signs_in
from passdown.exports.plans.entries import Entry
from passdown.exports.plans.names import is_foreign
from passdown.store.git.history import Change, History
from passdown.store.model.state import Feature

# Settings and dependencies, which no feature is made of.
_TOOLING = re.compile(
    r"(^|/)(\.(?!github/workflows)[^/]+(/|$)|(eslint|prettier|biome|ruff|stylelint|tsconfig)[^/]*$)"
    r"|(\.lock|-lock\.\w+|\.sum)$"
)
_REPORT = re.compile(
    r"\.(md|txt|rst|log|out|jsonl?|csv|tsv|png|jpe?g|gif|webp|pdf|zip|db|sqlite3?|pid|tsbuildinfo)$"
    r"|(^|/)(screenshots?|reports?|[\w-]*-reports?|test-results|coverage)/|\.db-(wal|shm)$",
    re.IGNORECASE,
)


def is_work(path: str) -> bool:
    """Whether a feature could be made of this file: code, but also a page of the manual."""
    return not (_TOOLING.search(path) or is_foreign(path))


def is_source(path: str) -> bool:
    return is_work(path) and not _REPORT.search(path)


def signs_of(
    history: History,
    changes: Mapping[str, Change],
    features: Sequence[Entry | Feature],
    commit: str,
) -> list[DiffSign]:
    """What these changes do to the tests, and for them. `commit` holds the unchanged files."""

    def content(blob: str | None) -> Callable[[], bytes] | None:
        return partial(history.blob, blob) if blob else None

    def read(path: str) -> bytes | None:
        return history.blob(blob) if (blob := history.blob_at(commit, path)) else None

    files = [ChangedFile(path, content(c.before), content(c.after)) for path, c in changes.items()]
    wording = " ".join(
        " ".join(one.wording if isinstance(one, Entry) else [one.description, *one.steps])
        for one in features
    )
    command = " && ".join(dict.fromkeys(one.verify for one in features if one.verify))
    diff = Diff(files, command, wording, paths=partial(history.files, commit), read=read)
    return [sign for sign in signs_in(diff) if sign.weight != "possible"]
