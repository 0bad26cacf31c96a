"""The files in which agent tools keep their conversations. They are only ever read."""

import errno
import io
import json
import os
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import IO, Any

import msgspec

Record = dict[str, Any]

_LONGEST_LINE = 16 * 1024 * 1024  # One that is longer is passed over, to bound the memory.
_PACKED_BYTES = 1024  # These unpack to 32 MB at the most.
_decode = msgspec.json.Decoder(dict).decode


class Transcript(msgspec.Struct):
    """One conversation on disk. A few tools keep several in one file."""

    path: Path
    id: str
    folder: str = ""  # Where its agent was started, if that is known before it is read.
    at: float = 0  # When it was last written to.
    gap: str = ""  # What could not be read, if the rest could.

    @classmethod
    def of(cls, path: Path) -> "Transcript":
        return cls(path, path.name.partition(".")[0], "", path.stat().st_mtime)

    def part(self, id: str, folder: str, at: float) -> "Transcript":
        return Transcript(self.path, id, folder, at)

    def beside(self, path: Path) -> "Transcript":
        """Another file of the same conversation, such as a subagent's."""
        return Transcript(path, self.id)

    def lines(self) -> Iterator[bytes]:
        with self._open() as file:
            while line := file.readline(_LONGEST_LINE):
                if len(line) < _LONGEST_LINE:
                    yield line
                    continue
                self.gap = "A line of over 16 MB was passed over. It may have been a prompt."
                while len(line) == _LONGEST_LINE and not line.endswith(b"\n"):
                    line = file.readline(_LONGEST_LINE)

    def records(self) -> Iterator[Record]:
        """The lines that are JSON objects. The last may be torn."""
        return filter(None, map(record, self.lines()))

    def is_garbled(self) -> bool:
        """Whether it has lines, and none is a record."""
        return not self.head(1) and any(line.strip() for line in self.lines())

    def head(self, count: int) -> list[Record]:
        return list(islice(self.records(), count))

    def whole(self) -> Record:
        return record(self.path.read_bytes())

    def rows(self, query: str, *arguments: object) -> Iterator[Any]:
        """From a SQLite file. Raises `OSError`, as for any other that cannot be read."""
        import sqlite3

        # With no log beside it nobody is writing, and an ordinary reader would create one.
        mode = "mode=ro" if os.path.exists(f"{self.path}-wal") else "immutable=1"
        try:
            with closing(
                sqlite3.connect(f"{self.path.absolute().as_uri()}?{mode}", uri=True)
            ) as db:
                yield from db.execute(query, arguments)
        except sqlite3.Error as error:
            raise OSError(str(error)) from None

    def _open(self) -> IO[bytes]:
        if self.path.suffix != ".zst":
            return open(self.path, "rb", buffering=1 << 16)
        return io.BufferedReader(_Unpacked(self))


class _Unpacked(io.RawIOBase):
    """A compressed file, whose damage is an `OSError`."""

    def __init__(self, transcript: Transcript) -> None:
        self._pieces = _unpack(transcript)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size] = self._rest[:size]
        self._rest = self._rest[size:]
        return size


def _unpack(transcript: Transcript) -> Iterator[bytes]:
    """Frame by frame, since zstandard's own reader takes a file that is cut short for whole."""
    import zstandard

    frame = None
    has_begun = False
    with open(transcript.path, "rb") as file:
        packed = b""
        while packed := packed or file.read(_PACKED_BYTES):
            frame = frame or zstandard.ZstdDecompressor().decompressobj()
            try:
                piece = frame.decompress(packed)
            except zstandard.ZstdError as error:
                raise OSError(errno.EIO, f"its compressed data is damaged ({error})") from None
            packed = b""
            if frame.eof:
                packed = frame.unused_data
                frame = None
            if piece:
                has_begun = True
                yield piece
    if frame and not has_begun:
        raise OSError(errno.EIO, "its compressed data is cut short")
    if frame:
        transcript.gap = "The compressed transcript is cut short, so its end is missing."


def record(line: bytes | str) -> Record:
    """Empty for what is no JSON object."""
    try:
        return _decode(line)
    except (ValueError, RecursionError):
        pass
    try:  # JavaScript writes half an emoji where it cuts a text, which only this parser takes.
        value = json.loads(line if isinstance(line, str) else line.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


class Search:
    """A look for the conversations of one folder. It remembers where it looked."""

    def __init__(
        self,
        folder: Path,
        root: Path,
        since: float = 0,
        *,
        id: str = "",
        follows_moves: bool = False,
    ) -> None:
        self.folder = folder
        self.root = root  # The folder's project, or else the folder.
        self.since = since  # What was last written before this time is of no interest.
        self.id = id  # If given, that one conversation is wanted, whichever folder it is from.
        self.follows_moves = follows_moves  # Whether this project may have had another path.
        self.home = Path(os.path.expanduser("~"))
        self.places: dict[str, None] = {}
        self.troubles: dict[str, float] = {}  # What could not be read, and when it was written.
        self.memo: dict[str, Any] = {}  # For a reader that would otherwise look again and again.

    def place(self, variable: str, default: str) -> Path:
        """A tool's own folder. `default` is below the home folder."""
        return self.home / os.path.expanduser(os.environ.get(variable) or default)

    def files(self, place: Path, pattern: str, *, named: bool = False) -> list[Path]:
        """With `named`, the pattern is a file's name as it stands."""
        self.places[str(place / pattern if named else place)] = None
        paths = [place / pattern] if named else place.glob(pattern)
        return [path for path in paths if os.path.isfile(path)]

    def is_recent(self, path: Path) -> bool:
        return not self.since or path.stat().st_mtime >= self.since

    def may_have_moved(self, started_in: str) -> bool:
        """Whether that may be this project as a container, or its host, sees it."""
        is_namesake = self.follows_moves and os.path.basename(started_in) == self.root.name
        return is_namesake and not os.path.lexists(started_in) and not self.owns(started_in)

    def owns(self, started_in: str) -> bool:
        """Whether an agent started there worked here: below us, or above us in our project."""
        if not os.path.isabs(started_in) or "\0" in started_in:
            return False
        path = Path(os.path.realpath(started_in))
        is_above = self.folder.is_relative_to(path) and path.is_relative_to(self.root)
        below = [p for p in (path, *path.parents) if p.is_relative_to(self.folder)]
        # A repository of its own is another project. Work trees and submodules have a file there.
        return is_above or (bool(below) and not any(os.path.isdir(p / ".git") for p in below[:-1]))
