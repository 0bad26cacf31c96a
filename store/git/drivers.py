"""Tells a clone how to merge the views, so that no merge or rebase stops on one.

The settings go under `.git/`, where they hold for every branch. The drivers are git's own
`merge-file`, so they keep working when passdown is moved or removed. Their result may lag behind
the journal, and the next publish puts it right.
"""

import os
from pathlib import Path

from passdown.store.disk import read_if_there
from passdown.store.git.command import GitFailed
from passdown.store.git.repository import Repository
from passdown.store.model.config import Config

_DRIVERS = {
    "passdown-ours": "git merge-file --ours %A %O %B || true",
    # --diff3 stops git from folding the lines that two new entries have in common.
    "passdown-both": "git merge-file --union --diff3 %A %O %B || true",
}


def stamp(git: Repository, config: Config) -> list[str]:
    """Changes when the settings may need installing again, as after `.git` was replaced."""
    common = git.common_directory
    files = [common / "config", common / "info" / "attributes"] if common else []
    return [*config.views, *(str(file.stat().st_mtime_ns) for file in files if file.exists())]


def install(git: Repository, views: list[Path]) -> bool:
    """False where that cannot be done now, as in a sandbox that makes `.git` read-only."""
    top, common = git.top, git.common_directory
    if top is None or common is None or not os.access(common, os.W_OK):
        return False
    drivers = ["passdown-ours", "passdown-both", "passdown-ours"]
    lines = [
        f"{pattern(view.relative_to(top).as_posix())} merge={driver}".encode()
        for view, driver in zip(views, drivers, strict=True)
    ]
    attributes = common / "info" / "attributes"
    try:
        for name, command in _DRIVERS.items():
            if git.ask("config", "--local", f"merge.{name}.driver") != command:
                git.run("config", "--local", f"merge.{name}.driver", command)
        present = read_if_there(attributes) or b""
        if missing := [line for line in lines if line not in present.splitlines()]:
            attributes.parent.mkdir(exist_ok=True)
            with open(attributes, "ab") as file:
                file.write(b"\n" * (present[-1:] not in (b"", b"\n")) + b"\n".join(missing) + b"\n")
    except (OSError, GitFailed):
        return False
    return True


def pattern(path: str) -> str:
    escaped = "".join(f"\\{letter}" if letter in "*?[\\" else letter for letter in path)
    return "/" + escaped.replace(" ", "[[:space:]]")
