"""The one place that runs git."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import IO, TYPE_CHECKING

from passdown.model.errors import EnvironmentFailed
from passdown.model.text import one_line
from passdown.system import places

if TYPE_CHECKING:
    from subprocess import Popen

OLDEST = (2, 31)  # For `--diff-merges`.

# git exports these to its hooks, where they name the hook's repository and not ours.
LOCATION_VARIABLES = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_PREFIX"),
    *("GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"),
    *("GIT_NAMESPACE", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE", "GIT_QUARANTINE_PATH"),
)
_NOT_INHERITED = {
    *LOCATION_VARIABLES,
    *("GIT_CEILING_DIRECTORIES", "GIT_CONFIG", "GIT_DIFF_OPTS", "GIT_EXTERNAL_DIFF"),
    *(f"GIT_{how}_PATHSPECS" for how in ("LITERAL", "GLOB", "NOGLOB", "ICASE")),
}
# The user's taste must not change what we parse. And no hook runs: a project can track its hooks,
# so one may be a script that a packet has just brought.
_SETTINGS = (
    *("color.ui=never", "color.diff=never", "color.status=never", "i18n.logOutputEncoding=UTF-8"),
    *("log.showSignature=false", "log.showRoot=true", "log.follow=false", "diff.relative=false"),
    *("diff.noprefix=false", "diff.mnemonicPrefix=false", f"diff.orderFile={os.devnull}"),
    *("status.showStash=false", "status.showUntrackedFiles=normal", f"core.hooksPath={os.devnull}"),
)

_supported: set[str] = set()  # Installations whose version has been looked at.


class GitFailed(EnvironmentFailed):
    """git ran and said no, or could not run."""


class Git:
    """git, in one folder. A failure is always raised, and never passed off as an empty answer."""

    def __init__(self, root: Path, environment: dict[str, str] | None = None) -> None:
        self.root = root
        self._environment = environment or {}

    @property
    def top(self) -> Path | None:
        """The top of the work tree, or None where there is no repository."""
        return Path(top) if (top := places.work_tree_top(str(self.root))) else None

    @property
    def prefix(self) -> str:
        """From the top to the root: empty, or ending in a slash."""
        return "".join(f"{part}/" for part in self.root.relative_to(self.top or self.root).parts)

    @property
    def usable(self) -> bool:
        """Whether there is a repository, and a git to ask about it."""
        return self.top is not None and bool(_installation())

    def commit_id(self, revision: str) -> str | None:
        """The full id of a commit, or None where this clone has no such commit."""
        return self.object_id(f"{revision}^{{commit}}")

    def object_id(self, name: str) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", "--end-of-options", name) or None

    def path(self, name: str) -> Path:
        """Where git keeps one of its own files, such as `index`."""
        return self.root / os.fsdecode(self.run("rev-parse", "--git-path", name)).strip()

    def ask(self, *arguments: str) -> str | None:
        """git's answer. None if that is "no", which is exit 1, or where there is no git to ask."""
        if not self.usable:
            return None
        process = self.start(*arguments)
        output = self.finish(process, ok=(0, 1))
        return None if process.returncode else output.decode(errors="replace").strip()

    def run(self, *arguments: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        return self.finish(self.start(*arguments), stdin, ok)

    def start(self, *arguments: str, stdin: IO[bytes] | None = None) -> Popen[bytes]:
        self.require_supported()
        return self._spawn(arguments, stdin)

    def finish(self, git: Popen[bytes], stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        with git:  # `subprocess.run` would kill git on an interrupt, and leave its lock behind.
            output, errors = git.communicate(stdin)
        if git.returncode in ok:
            return output
        said = one_line((errors or output).decode(errors="replace"), 600)
        raise GitFailed(f"`git {_command_of(git)}` failed: {said or f'exit {git.returncode}'}")

    def require_supported(self, known: str = "") -> str:
        """Refuses a git that is too old. Give it back its answer next time, to spare a process."""
        installation = _installation()
        if installation not in (known, *_supported):
            said = self.finish(self._spawn(("--version",), None)).decode(errors="replace")
            if tuple(map(int, re.findall(r"\d+", said)[:2])) < OLDEST:
                needed = ".".join(map(str, OLDEST))
                cause = f"{one_line(said, 60)} is too old: passdown needs {needed} or later."
                raise EnvironmentFailed(cause, "Upgrade git.")
        _supported.add(installation)
        return installation

    def _spawn(self, arguments: tuple[str, ...], stdin: IO[bytes] | None) -> Popen[bytes]:
        from subprocess import PIPE, Popen

        # A commit is the user's own: their hooks run, and would inherit our settings.
        settings = () if arguments[0] in ("commit", "--version") else _SETTINGS
        options = [word for setting in settings for word in ("-c", setting)]
        inherited = {k: v for k, v in os.environ.items() if k not in _NOT_INHERITED}
        try:
            return Popen(
                ["git", *options, *arguments],
                cwd=self.root,
                env=inherited | {"GIT_OPTIONAL_LOCKS": "0"} | self._environment,
                stdin=stdin or PIPE,
                stdout=PIPE,
                stderr=PIPE,
                start_new_session=_must_outlive_a_kill(arguments[0]),
            )
        except FileNotFoundError:
            raise GitFailed("git is not installed.", "Install it and try again.") from None


def split_paths(output: bytes) -> list[str]:
    return [path for path in os.fsdecode(output).split("\0") if path]


def join_paths(paths: list[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def _installation() -> str:
    """Names the git on the PATH, and changes when that is replaced. Empty if there is none."""
    for folder in os.get_exec_path():
        if os.path.isfile(program := os.path.join(folder, "git")):
            stat = os.stat(program)
            return f"{stat.st_ino}:{stat.st_size}:{stat.st_ctime_ns}"
    return ""


def _command_of(git: Popen[bytes]) -> str:
    words = map(str, git.args[1:] if isinstance(git.args, list) else [])
    return next((word for word in words if re.fullmatch(r"[a-z][a-z-]*", word)), "--version")


def _must_outlive_a_kill(command: str) -> bool:
    """Outside our process group, git survives a kill and removes its own lock files.

    A commit at a terminal stays in the group, since a hook or a signing key may ask for input.
    """
    if command == "commit":
        return not os.isatty(2)
    return command in ("update-index", "add", "config")
