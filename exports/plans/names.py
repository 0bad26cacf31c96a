"""Which of a repository's files may be its feature list."""

import re
from collections.abc import Iterable

_USUAL = re.compile(r"feature[-_ ]?list|features|prd")
_POSSIBLE = re.compile(
    r"(.*[-_. ])?(feature[-_ ]?(list|tracker)|features|prd|(user[-_]?)?stories)([-_. ].*)?|tasks?"
)
_FOREIGN = frozenset({"node_modules", "vendor", "site-packages", ".venv", "venv", ".passdown"})
_SET_ASIDE = re.compile(
    r"(?<![a-z])(archived?s?|backups?|bak|old|examples?|samples?|templates?|fixtures?|testdata"
    r"|schemas?|locales?|i18n)(?![a-z])"
)


def rank_lists(paths: Iterable[str]) -> list[str]:
    """The paths that may be a list, likeliest first."""
    ranked = [(rank, path) for path in paths if (rank := list_rank(path))]
    return [path for _, path in sorted(ranked)]


def list_rank(path: str) -> tuple[bool, bool, int] | None:
    """Lower is likelier: not set aside, then of a usual name, then near the root."""
    stem, _, suffix = path.rpartition("/")[2].lower().rpartition(".")
    if suffix not in ("json", "jsonc") or not _POSSIBLE.fullmatch(stem) or is_foreign(path):
        return None
    if re.search(r"(^|/)(\.vscode|\.zed|\.taskmaster|tasks)/tasks?\.json", path):
        return None  # An editor's commands, or Task Master's plan.
    return is_set_aside(path), not _USUAL.fullmatch(stem), path.count("/")


def is_foreign(path: str) -> bool:
    """Whether the file belongs to a dependency, or to passdown."""
    return not _FOREIGN.isdisjoint(path.split("/"))


def is_set_aside(path: str) -> bool:
    """Whether the path says that the file is an archive, a template or the like."""
    return _SET_ASIDE.search(path.lower()) is not None
