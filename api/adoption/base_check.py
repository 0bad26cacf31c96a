"""Writes `init.sh`."""

from passdown.api.workspace import Workspace
from passdown.store.disk import read_if_there

SCRIPT = "init.sh"
COMMAND = f"./{SCRIPT}"

_HEADER = """\
#!/bin/sh
# The base check, run by `passdown start` and `passdown end`. Keep it safe to rerun.
set -e
cd "$(dirname "$0")"
"""


def write(workspace: Workspace, command: str) -> tuple[str, list[str]]:
    """The setting that runs this command, and the paths written for it."""
    file = workspace.home.inside(SCRIPT)
    present, script = read_if_there(file), f"{_HEADER}{command}\n".encode()
    if SCRIPT in command:  # The script must not call itself.
        return command, []
    if present not in (None, script):
        workspace.tell(
            f"{SCRIPT} is there already, and stays as it is. The config holds the check."
        )
        return command, []
    workspace.home.write(SCRIPT, script)
    file.chmod(file.stat().st_mode | 0o111)
    return COMMAND, [SCRIPT]


def mention_if_off(workspace: Workspace) -> None:
    if not workspace.config.base_check and (workspace.home.root / SCRIPT).exists():
        workspace.tell(
            f"{SCRIPT} stays off, since such scripts often reset data or never exit."
            f" If it is safe to rerun: `passdown init --base-check {COMMAND}`."
        )
