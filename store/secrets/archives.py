"""Masks inside packed files too, since logs and browser traces are attached as such.

One rule holds at every depth: what is packed is opened and each part is masked, or it is refused.
"""

import bz2
import lzma
import re
import tarfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile, is_zipfile

import zstandard

from passdown.model.errors import BadInput
from passdown.model.text import MAX_FILE_BYTES

Mask = Callable[[bytes], bytes]


class _Stream(NamedTuple):
    start: bytes  # A pattern for its first bytes.
    new_reader: Callable[[], Any]
    pack: Callable[[bytes], bytes]


_GZIP = _Stream(rb"\x1f\x8b\x08", partial(zlib.decompressobj, 31), partial(zlib.compress, wbits=31))
_ZSTD = _Stream(
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    lambda: zstandard.ZstdDecompressor().decompressobj(),
    zstandard.compress,
)
_XZ = _Stream(
    rb"\xfd7zXZ\x00|\x5d\x00\x00[\x00-\xff]{2}\xff{8}", lzma.LZMADecompressor, lzma.compress
)
_BZIP2 = _Stream(rb"BZh[1-9]1AY&SY", bz2.BZ2Decompressor, bz2.compress)
_STREAMS = (_GZIP, _ZSTD, _XZ, _BZIP2)
# By their first bytes, the formats that no library of ours reads.
_CLOSED = {
    b"7z\xbc\xaf\x27\x1c": "7z",
    b"Rar!\x1a\x07": "RAR",
    b"\x04\x22\x4d\x18": "LZ4",
    b"LZIP\x01": "lzip",
    b"\x89LZO\0": "lzop",
    b"\x1f\x9d\x90": "compress",
    b"\xff\x06\0\0sNaPpY": "Snappy",
    b"MSCF\0\0\0\0": "CAB",
    b"!<arch>\ndebian": "deb",
    b"\xed\xab\xee\xdb": "RPM",
}
_UNREADABLE = (
    *(zlib.error, lzma.LZMAError, zstandard.ZstdError, tarfile.TarError, BadZipFile),
    *(OSError, EOFError, RuntimeError, ValueError),
)
_DEEPEST = 8  # Archives within archives.
_STEP = 256  # Bytes read at once. zstd takes no limit on its output, and these make 8 MB at most.


def masked_file(
    content: bytes, mask: Mask, name: str = "The file", *, is_stored: bool = False
) -> bytes:
    """An archive with no secret keeps its bytes.

    It is too late to refuse what `is_stored`, so a part that cannot be opened is masked as it is.
    """
    return _Unpacker(mask, name, is_stored).masked(content, depth=0)


def is_packed(content: bytes) -> bool:
    """For a file with no zero byte, which a short stream can be. Every tar and zip has one."""
    return content.startswith(tuple(_CLOSED)) or any(re.match(s.start, content) for s in _STREAMS)


class _Unpacker:
    def __init__(self, mask: Mask, name: str, is_stored: bool) -> None:
        self._mask = mask
        self._name = name
        self._is_stored = is_stored
        self._room = MAX_FILE_BYTES  # For all depths together.

    def masked(self, content: bytes, depth: int) -> bytes:
        try:
            return self._opened(content, depth + 1)
        except _Unsearchable as error:
            why = str(error)
        except _UNREADABLE:
            why = "an archive that is damaged, cut short or encrypted"
        if self._is_stored:
            return self._mask(content)
        raise BadInput(
            f"{self._name} cannot be searched for secrets: it holds {why}.",
            "Unpack it, and attach the files that matter.",
            code="unsearchable",
        )

    def _opened(self, content: bytes, depth: int) -> bytes:
        if depth > _DEEPEST + 1:
            raise _Unsearchable(f"archives more than {_DEEPEST} deep")
        for start in filter(content.startswith, _CLOSED):
            raise _Unsearchable(f"data packed as {_CLOSED[start]}")
        for stream in _STREAMS:
            if re.match(stream.start, content):
                return self._stream(content, stream, depth)
        if content.startswith((b"ustar\0", b"ustar  \0"), 257):
            return self._tar(content, depth)
        # A zip is read from its end, and a script or a program can stand before it.
        if content.startswith(b"PK\3\4") or (b"PK\1\2" in content and is_zipfile(BytesIO(content))):
            return self._zip(content, depth)
        if content.startswith(b"%PDF-"):
            self._require_clean_pdf(content, depth)
        return self._mask(content)

    def _require_clean_pdf(self, content: bytes, depth: int) -> None:
        """A PDF finds its parts by their offsets, so a packed one cannot be written anew."""
        for part in re.split(rb"stream\r?\n", content)[1:]:
            plain = b""
            with suppress(zlib.error):  # Only some parts are packed.
                plain = zlib.decompressobj().decompress(part, max(self._room, 0) + 1)
            self._count(len(plain))
            if self.masked(plain, depth) != plain:
                raise _Unsearchable("a PDF with a secret in it, which cannot be masked")

    def _stream(self, content: bytes, stream: _Stream, depth: int) -> bytes:
        parts, place, start = [], 0, re.compile(stream.start)
        while start.match(content, place):
            reader = stream.new_reader()
            while not reader.eof and place < len(content):
                step = content[place : place + _STEP]
                limit = () if stream is _ZSTD else (max(self._room, 0) + 1,)
                parts.append(reader.decompress(step, *limit))
                self._count(len(parts[-1]))
                place += len(step) - len(reader.unused_data)
            if not reader.eof and stream is not _GZIP:  # Only gzip gives all up to a cut.
                raise EOFError
        plain, rest = b"".join(parts), content[place:].lstrip(b"\0")
        masked, masked_rest = self.masked(plain, depth), self.masked(rest, depth)
        has_name = stream is _GZIP and content[3] & 8
        name = content[10:].partition(b"\0")[0] if has_name else b""
        if (masked, masked_rest, self._mask(name)) == (plain, rest, name):
            return content
        return stream.pack(masked) + masked_rest

    def _zip(self, content: bytes, depth: int) -> bytes:
        packed = BytesIO()
        with ZipFile(BytesIO(content)) as old:
            members = old.infolist()
            self._count(sum(member.file_size for member in members))
            before = content[: min((member.header_offset for member in members), default=0)]
            packed.write(self.masked(before, depth))
            is_changed = packed.getvalue() != before
            with ZipFile(packed, "w") as new:
                new.comment = self._mask(old.comment)
                is_changed |= new.comment != old.comment
                for member in members:
                    was = member.filename, member.comment, old.read(member)
                    member.filename, member.comment = self._text(was[0]), self._mask(was[1])
                    masked = self.masked(was[2], depth)
                    is_changed |= (member.filename, member.comment, masked) != was
                    new.writestr(member, masked)
        return packed.getvalue() if is_changed else content

    def _tar(self, content: bytes, depth: int) -> bytes:
        packed, is_changed = BytesIO(), False
        with (
            tarfile.open(fileobj=BytesIO(content), mode="r:") as old,
            tarfile.open(fileobj=packed, mode="w") as new,
        ):
            place = 0
            for member in old.getmembers():
                header = content[place : member.offset_data]
                self._count(member.size if member.issparse() else 0)
                file = old.extractfile(member) if member.isreg() else None
                plain = file.read() if file else b""
                masked = self.masked(plain, depth)
                is_changed |= (self._mask(header), masked) != (header, plain)
                place = member.offset_data + (0 if member.issparse() else len(plain))
                member.name, member.linkname = self._text(member.name), self._text(member.linkname)
                member.size, member.pax_headers = len(masked), {}
                member.type = tarfile.REGTYPE if file else member.type
                new.addfile(member, BytesIO(masked))
            rest = content[old.offset :].lstrip(b"\0")
        masked_rest = self.masked(rest, depth)
        return packed.getvalue() + masked_rest if is_changed or masked_rest != rest else content

    def _text(self, text: str) -> str:
        return self._mask(text.encode(errors="surrogateescape")).decode(errors="surrogateescape")

    def _count(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise _Unsearchable(f"over {MAX_FILE_BYTES // 2**20} MB once it is unpacked")


class _Unsearchable(Exception):
    """Its text says what the file holds."""
