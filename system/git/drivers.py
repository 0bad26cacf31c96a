"""What passdown sets up under `.git/`, where it holds for every branch, and how that is removed.

- A merge driver for the views and the plans, so that no merge or rebase stops on what passdown
  wrote. What passdown cannot settle, or everything once passdown is gone, gets git's own merge.
- A filter that keeps the private lines of the handoff note out of git.
- Lines in `info/exclude` that hide the views of a local project.
"""

import os
import re
import sys
from pathlib import Path

from passdown.model.config import Config
from passdown.system.disk import read_if_there, replace_file
from passdown.system.git.command import GitFailed
from passdown.system.git.repository import Repository
from passdown.system.places import CONFIG

DRIVER = "passdown-view"
_FILTER = "passdown-private"
_EXCLUDE_NOTE = b"# passdown init --local\n"
_PYTHON = sys.executable.replace("'", r"'\''").replace("%", "%%")
_COMMAND = (
    f"'{_PYTHON}' -P -m passdown.cli.merge_driver %O %A %B %P 2>/dev/null"
    " || git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B"
)


def stamp(git: Repository, config: Config, plans: list[str]) -> list[str]:
    """Changes when the settings may need installing again, as after `.git` was replaced."""
    common = git.common_directory
    files = [common / "config", common / "info" / "attributes"] if common else []
    times = [str(file.stat().st_mtime_ns) for file in files if file.exists()]
    return [DRIVER, _COMMAND, *config.views, *plans, *times]


def install(git: Repository, views: list[Path], plans: list[Path]) -> bool:
    """False where that cannot be done now, as in a sandbox that makes `.git` read-only.

    A plan is a file or a folder. One that the user gave a driver keeps it: it may decrypt.
    """
    top, common = git.top, git.common_directory
    if top is None or common is None or not os.access(common, os.W_OK):
        return False
    patterns = [_pattern(view.relative_to(top).as_posix()) for view in views]
    plans = [plan for plan in map(Path.resolve, plans) if plan.is_relative_to(top)]
    said = git.run("check-attr", "-z", "merge", "--", *map(str, plans)) if plans else b""
    for plan, driver in zip(plans, said.split(b"\0")[2::3], strict=True):
        if driver.decode() in ("unspecified", DRIVER):
            patterns.append(_pattern(plan.relative_to(top).as_posix()) + b"/*/*.md" * plan.is_dir())
    return _set_up(git, common, patterns, "merge", DRIVER, "driver", _COMMAND)


def withhold(git: Repository, path: str, first: bytes, last: bytes) -> bool:
    """Has git drop the lines between these marks from whatever it takes in, even by `add -f`.

    False where it will not. A filter of the user's stays, since it may be one that encrypts.
    """
    command = f"LC_ALL=C sed '/^{first.decode()}/,/^{last.decode().strip()}/d'"
    chosen = git.run("check-attr", "-z", "filter", "--", path).split(b"\0")[2].decode()
    if (common := git.common_directory) is None or chosen not in ("unspecified", _FILTER):
        return False
    return _set_up(git, common, [_pattern(git.prefix + path)], "filter", _FILTER, "clean", command)


def hide(git: Repository, views: list[str], *, hidden: bool) -> None:
    """The views lie outside our folder, so this clone's own ignore file hides them, or not."""
    if (common := git.common_directory) is None:
        return
    file = common / "info" / "exclude"
    entries = [_EXCLUDE_NOTE + _pattern(git.prefix + view) + b"\n" for view in views]
    content = read_if_there(file) or b""
    for entry in entries:
        content = content.replace(entry, b"")
    if hidden:
        content = _with_line_end(content) + b"".join(entries)
    _write(file, content)


def remove(git: Repository) -> list[str]:
    """Takes out this project's settings, and returns the files that changed."""
    top, common = git.top, git.common_directory
    if top is None or common is None:
        return []
    attributes, exclude = common / "info" / "attributes", common / "info" / "exclude"
    projects = [path.removesuffix(CONFIG) for path in Repository(top).indexed(f"*{CONFIG}")]

    def is_ours(line: bytes) -> bool:
        """A line belongs to the innermost project above its file, which git may not track."""
        owners = [p for p in (*projects, git.prefix) if line.startswith(_pattern(p))]
        if max(owners, key=len, default=None) != git.prefix:
            return False
        path = Path(os.fsdecode(_unescaped(line.split()[0])).lstrip("/"))
        inner = [folder for folder in (top / path).parents if top / git.prefix in folder.parents]
        return not any((folder / CONFIG).exists() for folder in inner)

    changed = []
    lines = (read_if_there(attributes) or b"").splitlines(keepends=True)
    kept = b"".join(line for line in lines if not (b"=passdown-" in line and is_ours(line)))
    if _write(attributes, kept):
        changed.append(attributes)
    if _remove_unused_drivers(git, kept):
        changed.append(common / "config")
    content = read_if_there(exclude) or b""
    for line in re.findall(re.escape(_EXCLUDE_NOTE) + rb"(.+\n)", content):
        if is_ours(line):
            content = content.replace(_EXCLUDE_NOTE + line, b"")
    if _write(exclude, content):
        changed.append(exclude)
    return [os.path.relpath(file, git.root) for file in changed]


def _set_up(
    git: Repository,
    common: Path,
    patterns: list[bytes],
    kind: str,
    name: str,
    key: str,
    command: str,
) -> bool:
    """Defines a driver of this kind, and gives it to the patterns in place of any other of ours."""
    attributes = common / "info" / "attributes"
    starts = tuple(pattern + f" {kind}=".encode() for pattern in patterns)
    wanted = [start + name.encode() for start in starts]
    replaced = tuple(start + b"passdown-" for start in starts)
    try:
        if git.ask("config", "--local", f"{kind}.{name}.{key}") != command:
            git.run("config", "--local", f"{kind}.{name}.{key}", command)
        lines = (read_if_there(attributes) or b"").splitlines()
        if missing := [line for line in wanted if line not in lines]:
            kept = [line for line in lines if line in wanted or not line.startswith(replaced)]
            content = b"".join(line + b"\n" for line in kept + missing)
            _write(attributes, content)
            if kept != lines:
                _remove_unused_drivers(git, content)
    except (OSError, GitFailed):
        return False
    return True


def _remove_unused_drivers(git: Repository, attributes: bytes) -> bool:
    """Removes those of ours that no attribute names, and tells whether there were any."""
    ours = r"^(merge|filter)\.passdown-"
    keys = git.ask("config", "--local", "--name-only", "--get-regexp", ours) or ""
    sections = {key.rpartition(".")[0] for key in keys.splitlines()}
    unused = [s for s in sections if s.replace(".", "=", 1).encode() not in attributes.split()]
    for section in unused:
        git.run("config", "--local", "--remove-section", section)
    return bool(unused)


def _write(file: Path, content: bytes) -> bool:
    """Whether the file changed."""
    if content == (read_if_there(file) or b""):
        return False
    file = file.resolve()  # A link stays a link.
    file.parent.mkdir(exist_ok=True)
    replace_file(file, content, file.parent)
    return True


def _with_line_end(content: bytes) -> bytes:
    return content + b"\n" if content and not content.endswith(b"\n") else content


def _pattern(path: str) -> bytes:
    """Matches this path alone, in an attributes file or an ignore file."""
    escaped = re.sub(r"[*?\[\\]", r"\\\g<0>", path)
    return os.fsencode("/" + escaped.replace(" ", "[[:space:]]"))


def _unescaped(pattern: bytes) -> bytes:
    return re.sub(rb"\\(.)", rb"\1", pattern.replace(b"[[:space:]]", b" "))
