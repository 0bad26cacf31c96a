"""The files in which a plan or a log is put away when it makes room."""

from collections.abc import Iterator
from contextlib import suppress

from passdown.exports.logs.reader import decode_prose
from passdown.exports.plans.names import is_foreign, is_set_aside
from passdown.store.git.history import Commit, History
from passdown.store.model.errors import BadInput

_SUFFIXES = (".json", ".jsonc", ".jsonl", ".md", ".txt", ".log", ".yaml", ".yml", ".bak", ".old")
_MOST_FILES = 200


def archived_texts(history: History, commit: Commit, live: str) -> Iterator[str]:
    """The files that the commit wrote, and earlier ones named like a store of `live`."""
    stem = live.rpartition("/")[2].partition(".")[0].lower()
    written = {path: change.after for path, change in commit.changes.items() if change.after}
    stores = {
        path: blob
        for path, blob in reversed(history.files(commit.id).items())
        if is_set_aside(path) or stem in path.lower() or "history" in path.lower()
    }
    blobs = [
        blob
        for path, blob in (written | stores).items()
        if path != live and path.lower().endswith(_SUFFIXES) and not is_foreign(path)
    ]
    for blob in blobs[:_MOST_FILES]:
        with suppress(BadInput):  # Too large to be read.
            yield decode_prose(history.blob(blob), live)[0]
