"""The one way to read what git has stored: by id, as `COMMIT:./PATH`, or as `:./PATH` if staged."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Self, cast

from passdown.system.git.command import Git, GitFailed

if TYPE_CHECKING:
    from subprocess import Popen


class Objects:
    """Keeps git running between questions, so use it in a `with` block. None means "not there"."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._running: dict[object, Popen[bytes]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._running.values():
            with suppress(BrokenPipeError), process:
                process.kill()

    def id_of(self, name: str) -> str | None:
        header = self._header(self._request("--batch-check", name))
        return header[0].decode() if header else None

    def read(self, name: str) -> bytes | None:
        return self._content(self._request("--batch", name))

    def read_each(self, names: Iterable[str]) -> Iterator[bytes | None]:
        """git unpacks the next one while the caller works on this one."""
        from tempfile import TemporaryFile

        lines = list(map(_line, names))
        with TemporaryFile() as requests:
            requests.writelines(lines)
            requests.seek(0)
            self._running[requests] = git = self._git.start("cat-file", "--batch", stdin=requests)
        return (self._content(git) for _ in lines)

    def _request(self, mode: str, name: str) -> Popen[bytes]:
        if mode not in self._running:
            self._running[mode] = self._git.start("cat-file", mode)
        requests = cast(IO[bytes], self._running[mode].stdin)
        with suppress(BrokenPipeError):  # Reading the answer tells why git has gone.
            requests.write(_line(name))
            requests.flush()
        return self._running[mode]

    def _header(self, git: Popen[bytes]) -> list[bytes] | None:
        """An object's id, type and size."""
        if not (header := cast(IO[bytes], git.stdout).readline().split()):
            said = cast(IO[bytes], git.stderr).read().decode(errors="replace")
            raise GitFailed(f"git cannot read an object: {' '.join(said.split())}")
        return header if len(header) == 3 and header[2].isdigit() else None

    def _content(self, git: Popen[bytes]) -> bytes | None:
        if (header := self._header(git)) is None:
            return None
        output = cast(IO[bytes], git.stdout)
        content = output.read(int(header[2]))
        if not output.read(1):
            raise GitFailed(f"git cannot read the object {header[0].decode()}.", "Run `git fsck`.")
        return content


def file_at(git: Git, revision: str, path: str) -> bytes | None:
    """One file as a commit has it. The revision "" means the index."""
    if not git.usable:
        return None
    with Objects(git) as objects:
        return objects.read(f"{revision}:./{path}")


def _line(name: str) -> bytes:
    return os.fsencode(name.replace("\n", "?")) + b"\n"
