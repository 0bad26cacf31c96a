"""What `rebuild` does with a merge conflict in a plan file. It never drops a side."""

import re
from contextlib import suppress

from passdown.model.errors import BadInput
from passdown.model.state import State
from passdown.plans.merge_driver import merge_plan_file
from passdown.store.recovery.problem import Problem
from passdown.store.workspace import Workspace
from passdown.system.disk import read_if_there

_CONFLICT = re.compile(
    rb"(?ms)^<{7,} [^\n]*\n(?P<ours>.*?)(?:^\|{7,}[^\n]*\n.*?)?"
    rb"^={7,}\r?\n(?P<theirs>.*?)^>{7,} [^\n]*\n?"
)


def settle(workspace: Workspace, state: State) -> list[str]:
    """Merges the plan files as the driver would have, and returns those that came out clean."""
    git, home, settled = workspace.git, workspace.home, []
    paths = [workspace.config.features, *(plan.home.path for plan in state.open_plans)]
    for path in git.unmerged(*paths) if git.usable and not home.is_local else []:
        contents = git.conflicting_versions(path)
        if _is_as_git_left_it(read_if_there(home.inside(path)) or b"", contents):
            with suppress(BadInput):
                _, ours, theirs = merge_plan_file(home, workspace.config, path, contents)
                if ours == theirs:
                    home.write(path, ours)
                    git.add([path])
                    settled.append(path)
    return settled


def problem(workspace: Workspace, path: str, restored: bytes) -> Problem | None:
    """Why `restored` must not replace this file, if a conflict there holds someone's words."""
    git, found = workspace.git, read_if_there(workspace.home.inside(path)) or b""
    is_open = bool(found and git.usable and git.unmerged(path))
    if is_open or not all(_adds_nothing(workspace, path, s, restored) for s in _sides(found)):
        what = "has a merge conflict between people's words. Resolve it, and stage the file"
        return Problem("view", path, what)
    return None


def _sides(content: bytes) -> list[bytes]:
    if not _CONFLICT.search(content):
        return []
    return [_CONFLICT.sub(side, content) for side in (rb"\g<ours>", rb"\g<theirs>")]


def _is_as_git_left_it(found: bytes, contents: list[bytes]) -> bool:
    """Whether nobody has typed in it since."""
    lines = {line for content in contents for line in content.splitlines()}
    sides = _sides(found)
    return bool(sides) and all(lines.issuperset(side.splitlines()) for side in sides)


def _adds_nothing(workspace: Workspace, path: str, side: bytes, restored: bytes) -> bool:
    """Once markers are staged or committed, git no longer tells what the base was."""
    if restored.startswith(side.rstrip()):
        return True
    with suppress(BadInput):
        merged = merge_plan_file(workspace.home, workspace.config, path, [b"", restored, side])
        return merged[1] == merged[2] == restored
    return False
