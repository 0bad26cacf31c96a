"""What can be told about a check from the text of its command.

This stops shortcuts, not forgery: a line that cannot be parsed is taken for a real check.
The reader of lines is imported on use, since most commands judge none.
"""

import shlex
from collections.abc import Callable
from posixpath import join, normpath

from passdown.model.text import one_line

_SHELLS = ("sh", "bash", "dash", "zsh")
_EXPANDED = set("|&;<>()$`*?[~\n")


def flaw(command: str) -> str | None:
    """Why the line's success proves nothing, such as "can hide a failure of `./t`"."""
    from passdown.model.shell import outcomes, programs, syntax

    try:
        line = programs.read(command)
        ends, at_stake = outcomes.endings(line), programs.at_stake(line)
    except (outcomes.TooIntricate, RecursionError):
        return "is too intricate to follow"
    except syntax.Unreadable:
        return None
    if not any(way.failed for way, _ in ends):
        return "cannot fail"
    idle = (
        why is programs.Purpose.TESTS and programs.runs_no_test(p.words)
        for p, why in at_stake.items()
    )
    if at_stake and all(idle):
        return "runs no test"
    results = {result for way, seen in ends if not way.failed for result in seen}
    runs_nothing = any(not way.failed and not way.ran for way, _ in ends)
    for phrase, purpose in at_stake.items():
        name = f"`{one_line(' '.join(phrase.words), 60)}`"
        # A line may demand that a program fails, as `! ./app --bad` does, but not that tests do.
        if (phrase, True) in results and (
            purpose is programs.Purpose.TESTS or (phrase, False) in results
        ):
            return f"can hide a failure of {name}"
        if runs_nothing and purpose >= programs.Purpose.PROGRAM:
            return f"can succeed without running {name}"
    return None


def elsewhere(
    command: str,
    root: str,
    folder: str = ".",
    is_copy: Callable[[str], bool] = lambda path: False,
    resolve: Callable[[str], str] = normpath,
) -> str | None:
    """A path that shows the line, started in `folder`, to check another checkout than `root`.

    With a disk to look at, `is_copy` says whether a path lies in another copy of the project,
    and `resolve` follows links.
    """
    from passdown.model.shell import programs, syntax

    def is_ours(path: str) -> bool:
        return f"{path}/".startswith(join(root, ""))

    try:
        for stand in programs.stands(programs.read(command), resolve(join(root, folder)), resolve):
            if copies := [path for path in (stand.folder, *stand.code) if is_copy(path)]:
                return copies[0]
            if stand.runs_folder and not any(map(is_ours, (stand.folder, *stand.code))):
                return stand.folder
    except (syntax.Unreadable, RecursionError):
        pass
    return None


def is_same_command(ran: str, wanted: str) -> bool:
    """Whether `ran` is `wanted`, apart from quoting or an explicit `sh -c`."""
    if ran == wanted or ran in (shlex.join([shell, "-c", wanted]) for shell in _SHELLS):
        return True
    try:
        return _EXPANDED.isdisjoint(wanted) and shlex.split(ran) == shlex.split(wanted)
    except ValueError:
        return False
