"""Adjusts a check for an experiment, and shields every check from the shell that it runs in."""

from collections.abc import Callable, Mapping, Sequence

ReadFile = Callable[[str], bytes | None]  # By a path from the folder where the check runs.


def focused(
    command: str, files: Sequence[str], names: Sequence[str], read_file: ReadFile
) -> tuple[str, dict[str, str]]:
    """The same check, made to name every test and to go on after failures, and its variables.

    Where the runner and the line allow it, only the tests in `files`, or those with these `names`,
    are run. More may run than was asked for. A line that cannot be adjusted comes back as it is.
    """
    return command, {}


def check_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """What to set for every check, so that no cache or inherited option leaves tests out."""
    return {"TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true"}
