"""Tells a clone how to merge the views, so that no merge or rebase stops on what passdown wrote.

The settings go under `.git/`, where they hold for every branch. The driver is git's own merge, and
asks passdown only about a conflict. Where passdown or the project is gone, the conflict stands.
A filter, set up in the same way, keeps the private lines of the handoff note out of git.
"""

import os
import sys
from pathlib import Path

from passdown.model.config import Config
from passdown.system.disk import read_if_there
from passdown.system.git.command import GitFailed
from passdown.system.git.repository import Repository
from passdown.system.places import CONFIG

_DRIVERS = ("passdown-ours", "passdown-both")  # One would do. Earlier releases name both.
_FILTER = "passdown-private"
_PYTHON = sys.executable.replace("'", r"'\''").replace("%", "%%")
_COMMAND = (
    "! git merge-file --stdout %A %O %B >/dev/null"
    f" && '{_PYTHON}' -P -m passdown.cli.merge_driver %O %A %B %P 2>/dev/null"
    " || git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B"
)


def stamp(git: Repository, config: Config) -> list[str]:
    """Changes when the settings may need installing again, as after `.git` was replaced."""
    common = git.common_directory
    files = [common / "config", common / "info" / "attributes"] if common else []
    times = [str(file.stat().st_mtime_ns) for file in files if file.exists()]
    return [_PYTHON, *config.views, *times]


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
    return _set_up(git, common, {f"merge.{name}.driver": _COMMAND for name in _DRIVERS}, lines)


def withhold(git: Repository, path: str, first: bytes, last: bytes) -> bool:
    """Has git drop the lines between these marks from whatever it takes in, even by `add -f`.

    False where it will not. A filter of the user's stays, since it may be one that encrypts.
    """
    command = f"LC_ALL=C sed '/^{first.decode()}/,/^{last.decode().strip()}/d'"
    chosen = git.run("check-attr", "-z", "filter", "--", path).split(b"\0")[2].decode()
    if (common := git.common_directory) is None or chosen not in ("unspecified", _FILTER):
        return False
    line = f"{pattern(git.prefix + path)} filter={_FILTER}".encode()
    return _set_up(git, common, {f"filter.{_FILTER}.clean": command}, [line])


def _set_up(git: Repository, common: Path, settings: dict[str, str], lines: list[bytes]) -> bool:
    attributes = common / "info" / "attributes"
    try:
        for key, command in settings.items():
            if git.ask("config", "--local", key) != command:
                git.run("config", "--local", key, command)
        present = read_if_there(attributes) or b""
        if missing := [line for line in lines if line not in present.splitlines()]:
            attributes.parent.mkdir(exist_ok=True)
            with open(attributes, "ab") as file:
                file.write(b"\n" * (present[-1:] not in (b"", b"\n")) + b"\n".join(missing) + b"\n")
    except (OSError, GitFailed):
        return False
    return True


def remove(git: Repository) -> list[str]:
    """Returns the files that changed. The drivers stay while another project here names them."""
    top, common = git.top, git.common_directory
    if top is None or common is None:
        return []
    attributes, changed = common / "info" / "attributes", []
    lines = (read_if_there(attributes) or b"").splitlines(keepends=True)
    others = [path.removesuffix(CONFIG) for path in Repository(top).indexed(f"*{CONFIG}")]

    def is_ours(line: bytes) -> bool:
        owners = (p for p in (*others, git.prefix) if line.startswith(pattern(p).encode()))
        return b"=passdown-" in line and max(owners, key=len, default=None) == git.prefix

    if (kept := [line for line in lines if not is_ours(line)]) != lines:
        attributes.write_bytes(b"".join(kept))
        changed.append(attributes)
    keys = [*(f"merge.{name}.driver" for name in _DRIVERS), f"filter.{_FILTER}.clean"]
    for key in () if b"=passdown-" in b"".join(kept) else keys:
        if git.ask("config", "--local", key) is not None:
            git.run("config", "--local", "--remove-section", key.rpartition(".")[0])
            changed.append(common / "config")
    return [os.path.relpath(file, git.root) for file in dict.fromkeys(changed)]


def pattern(path: str) -> str:
    escaped = "".join(f"\\{letter}" if letter in "*?[\\" else letter for letter in path)
    return "/" + escaped.replace(" ", "[[:space:]]")
