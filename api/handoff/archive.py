"""The portable form: a zip that is written whole or not at all, and checked before it is used."""

import os
import re
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from errno import EINVAL
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from passdown.exports.packets import manifest as formats
from passdown.exports.packets.manifest import (
    ASK_AGAIN,
    EVENTS,
    MANIFEST,
    MAX_UNPACKED_BYTES,
    Altered,
    Manifest,
    Part,
)
from passdown.store.git.transfer import parcel
from passdown.store.model.errors import BadInput, Refused
from passdown.store.model.event import Event

_CHUNK_BYTES = 1 << 20
_MAX_MANIFEST_BYTES = 1 << 24
_UNREADABLE = (BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError)


class Writer:
    def __init__(self, archive: ZipFile, draft: Path, file: Path) -> None:
        self.parts: dict[str, Part] = {}
        self._archive = archive
        self._draft = draft
        self._file = file

    def add(self, name: str, content: bytes | Path) -> None:
        source = open(content, "rb") if isinstance(content, Path) else BytesIO(content)  # noqa: SIM115
        with source, self._archive.open(_member(name), "w") as member:
            self.parts[name] = _copy(source, member)
        if sum(part.bytes for part in self.parts.values()) > MAX_UNPACKED_BYTES:
            hint = "Push the commits, or leave large files out with --leave-out."
            raise Refused("The packet would be over the limit of 1 GB.", hint)

    def finish(self, manifest: Manifest) -> None:
        self._archive.writestr(_member(MANIFEST), formats.write_manifest(manifest))
        self._archive.close()
        with open(self._draft, "r+b") as draft:
            os.fsync(draft.fileno())
        os.replace(self._draft, self._file)


@contextmanager
def writing(file: Path) -> Iterator[Writer]:
    """The file appears when `finish` is called."""
    draft = file.with_name(f".{file.name}.{os.getpid()}.draft")
    try:
        with ZipFile(draft, "w") as archive:
            yield Writer(archive, draft, file)
    finally:
        draft.unlink(missing_ok=True)


class Archive(NamedTuple):
    """A portable form that has passed every check."""

    file: Path
    manifest: Manifest
    offer: Event
    journal: list[list[Event]]
    code: dict[str, Path]  # The bundle and the patches, unpacked.
    listing: bytes  # The manifest as it came.

    @property
    def events(self) -> list[Event]:
        return [event for events in self.journal for event in events]

    def part(self, name: str) -> bytes | None:
        with ZipFile(self.file) as archive:
            return archive.read(name) if name in self.manifest.files else None

    @property
    def has_code(self) -> bool:
        """False from a project with no git."""
        return bool(self.code or self.manifest.head)


def read(file: Path, scratch: Path) -> Archive:
    """No name in the zip is ever used as a path: only parts that we know are written out."""
    try:
        with open(file, "rb") as stream, _readable(file), ZipFile(stream) as archive:
            members = _members(archive)
            manifest = formats.read_manifest(listing := archive.read(members.pop(MANIFEST)))
            for name in sorted(members.keys() ^ manifest.files.keys()):
                raise Altered(
                    f"{name} is {'not in the manifest' if name in members else 'missing'}"
                )
            for name, member in members.items():
                is_needed = name in (EVENTS, *parcel.PARTS)
                target = scratch / name if is_needed else os.devnull
                with archive.open(member) as source, open(target, "wb") as copy:
                    if _copy(source, copy) != manifest.files[name]:
                        raise Altered(f"{name} does not match its hash in the manifest")
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}.", "Check the path.") from None
    lines = (scratch / EVENTS).read_bytes() if EVENTS in members else b""
    journal = formats.read_journal(manifest, lines)
    offer = formats.find_offer(manifest, [e for events in journal for e in events], parcel.PARTS)
    code = {name: scratch / name for name in parcel.PARTS if name in members}
    for patch in code.keys() - {parcel.BUNDLE}:
        require_small(parcel.inflated_size(code[patch]))
    return Archive(file, manifest, offer, journal, code, listing)


def is_packet(file: Path) -> bool:
    """Whether a file looks like a portable form. One lying in a work tree is not work."""
    try:
        with ZipFile(file) as archive:
            return {MANIFEST, formats.TEXT, EVENTS} <= set(archive.namelist())
    except (OSError, *_UNREADABLE):
        return False


def require_small(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        cause = f"The packet unpacks to {size:,} bytes, which is over the limit of 1 GB."
        raise BadInput(cause, ASK_AGAIN)


def _members(archive: ZipFile) -> dict[str, ZipInfo]:
    require_small(sum(member.file_size for member in archive.infolist()))
    members = {}
    for member in archive.infolist():
        name = member.filename
        if re.search(r"^[/\\]|^[A-Za-z]:|(^|[/\\])\.\.($|[/\\])", name):
            raise BadInput(f"The packet's path {name} leaves the folder.", ASK_AGAIN)
        if stat.S_ISLNK(member.external_attr >> 16):
            raise BadInput(f"The packet's {name} is a link, which may leave the folder.", ASK_AGAIN)
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # The others have no bound.
            raise Altered(f"{name} is compressed in a way that passdown does not use")
        if name in members:
            raise Altered(f"it holds {name} twice")
        if not name.endswith("/"):
            members[name] = member
    if MANIFEST not in members or members[MANIFEST].file_size > _MAX_MANIFEST_BYTES:
        raise BadInput(f"That zip is no handoff packet: it has no usable {MANIFEST}.", ASK_AGAIN)
    return members


@contextmanager
def _readable(file: Path) -> Iterator[None]:
    try:
        yield
    except (*_UNREADABLE, OSError) as error:
        # A damaged offset makes zipfile seek to before the start. Other OS errors are the disk's.
        if isinstance(error, OSError) and error.errno != EINVAL:
            raise
        cause = f"{file.name} is cut short, damaged or no zip file ({error})."
        raise BadInput(cause, ASK_AGAIN) from None


def _member(name: str) -> ZipInfo:
    member = ZipInfo(name)
    member.compress_type, member.external_attr = ZIP_DEFLATED, (stat.S_IFREG | 0o644) << 16
    return member


def _copy(source: IO[bytes], target: IO[bytes]) -> Part:
    digest, size = sha256(), 0
    while chunk := source.read(_CHUNK_BYTES):
        digest.update(chunk)
        size += target.write(chunk)
    return Part(size, digest.hexdigest())
