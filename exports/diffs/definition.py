"""Which of the changed files define the check."""

from passdown.exports.diffs.diff import Diff
from passdown.exports.diffs.patch import Patch


def defining_paths(diff: Diff) -> list[str]:
    """The paths to put back as they were, to run the check as it was defined before.

    New tests and their data are left out: they take nothing away from the old check.
    """
    patch = Patch(diff)
    return [
        path
        for path, source in patch.sources.items()
        if patch.roles[path] == "settings"
        or (patch.roles[path] not in ("product", "other") and not source.is_new)
    ]
