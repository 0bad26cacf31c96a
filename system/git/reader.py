"""GitPython, as history is read through it.

Only `git.Git` is used. `git.Repo` reads refs and the index by itself, and fails on SHA-256 and on
reftable. The import takes tens of milliseconds, so the session loop never comes here.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import git

from passdown.system.git.command import (
    OWN_SETTINGS,
    Git,
    GitFailed,
    failure,
    unreadable,
    variables_to_drop,
)


class Reader:
    """Keeps `git cat-file` running between questions, until it is closed."""

    def __init__(self, repository: Git) -> None:
        repository.require_supported()
        self._git = _GuardedGit(repository.root)
        self._git.update_environment(**repository.environment)

    def close(self) -> None:
        self._git.clear_cache()

    @contextmanager
    def output(self, *arguments: str) -> Iterator[IO[bytes]]:
        """What a command prints, as it comes. A failure is raised when the block ends."""
        running = self._git.execute(["git", *arguments], as_process=True)
        with running.proc as process:
            yield process.stdout
            _, errors = process.communicate()
        if process.returncode:
            raise failure(arguments, errors, process.returncode)

    def object_id(self, name: str) -> str | None:
        """None where git has no such object."""
        try:
            return self._git.get_object_header(name)[0]
        except _Missing:
            return None
        except BrokenPipeError:
            raise _why_it_ended(self._git.cat_file_header) from None

    def content(self, name: str) -> bytes | None:
        """None where git has no such object."""
        try:
            object_id, _, size, content = self._git.get_object_data(name)
        except _Missing:
            return None
        except BrokenPipeError:
            raise _why_it_ended(self._git.cat_file_all) from None
        if len(content) < size:  # git gave up halfway, and GitPython does not notice.
            raise unreadable(object_id)
        return content


class _Missing(Exception):
    """`git cat-file` knows no object by that name."""


class _GuardedGit(git.Git):
    """Runs git with the settings and the environment that `command.Git` gives it."""

    def execute(self, command: Sequence[Any], **options: Any) -> Any:  # type: ignore[override]
        # GitPython can add to the environment, but cannot take a variable out of it.
        unset = [f"-u{name}" for name in variables_to_drop() if name not in self.environment()]
        program = ["env", *unset, "git"] if unset else ["git"]
        return super().execute([*program, *OWN_SETTINGS, *command[1:]], **options)

    def _parse_object_header(self, header_line: Any) -> tuple[str, str, int]:
        """GitPython's own refuses SHA-256 ids, and has one error for "missing" and "git died"."""
        match header_line.decode(errors="replace").split():
            case []:
                raise BrokenPipeError
            case [object_id, kind, size] if size.isdigit():
                return object_id, kind, int(size)
            case _:
                raise _Missing


def _why_it_ended(cat_file: Any) -> GitFailed:
    errors = cat_file.proc.stderr.read()
    return failure(["cat-file"], errors, cat_file.proc.wait())
