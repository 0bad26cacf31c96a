"""Which of a repository's files may be its progress log, or its handoff note."""

import re
from collections.abc import Iterable

from passdown.exports.plans.names import is_foreign, is_set_aside

_LOG = re.compile(r"(progress([-_. ]?(log|notes))?|progress/(history|log))\.(txt|md|log)$")
_HANDOFF = re.compile(r"(^|[-_./])hand-?(off|over)\.(md|txt)$")
_AGENTS_LOG = (
    r"(claude|agent|codex|gemini|ralph|session)s?[-_. ]progress\.|progress\W?(log|notes)\."
)


def rank_logs(paths: Iterable[str], list_path: str | None = None) -> list[str]:
    """The paths that may be the log of the list at `list_path`, likeliest first."""
    return _ranked(paths, _LOG, list_path)


def rank_handoffs(paths: Iterable[str], list_path: str | None = None) -> list[str]:
    return _ranked(paths, _HANDOFF, list_path)


def is_surely_a_log(path: str) -> bool:
    """Whether the name alone rules out that the file is, say, the manual of a progress bar."""
    return path.endswith("progress.txt") or re.search(_AGENTS_LOG, path.lower()) is not None


def nearness(path: str, list_path: str | None) -> tuple[bool, bool, int]:
    """Lower is likelier: not set aside, then beside the list, then near the root."""
    folder = (list_path or "").rpartition("/")[0]
    beside = path.rpartition("/")[0] == folder
    return is_set_aside(path) and not beside, not beside, path.count("/")


def _ranked(paths: Iterable[str], name: re.Pattern[str], list_path: str | None) -> list[str]:
    named = [path for path in paths if name.search(path.lower())]
    found = [path for path in named if not is_foreign(path)]
    return sorted(found, key=lambda path: (nearness(path, list_path), path))
