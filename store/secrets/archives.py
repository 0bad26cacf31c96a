"""Masks inside packed files too, since logs and browser traces are attached as such."""

import bz2
import lzma
import zlib
from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any
from zipfile import BadZipFile, ZipFile

from passdown.model.errors import BadInput
from passdown.model.text import MAX_FILE_BYTES

_ZIP = b"PK\x03\x04"
# By its first bytes, what reads a stream and what packs one.
_STREAMS: dict[bytes, tuple[Callable[[], Any], Callable[[bytes], bytes]]] = {
    b"\x1f\x8b\x08": (partial(zlib.decompressobj, wbits=31), partial(zlib.compress, wbits=31)),
    b"\xfd7zXZ\x00": (lzma.LZMADecompressor, lzma.compress),
    b"BZh": (bz2.BZ2Decompressor, bz2.compress),
}
_DEEPEST = 8  # Archives within archives.


def masked_file(content: bytes, mask: Callable[[bytes], bytes]) -> bytes:
    """An archive with no secret keeps its bytes. One that cannot be opened is masked as it is."""
    return _Unpacker(mask).masked(content, depth=0)


class _Unpacker:
    def __init__(self, mask: Callable[[bytes], bytes]) -> None:
        self._mask = mask
        self._unpacked = 0  # Bytes, at all depths together.

    def masked(self, content: bytes, depth: int) -> bytes:
        try:
            if content.startswith(_ZIP):
                return self._zip(content, depth + 1)
            for magic in filter(content.startswith, _STREAMS):
                return self._stream(content, magic, depth + 1)
        except (zlib.error, lzma.LZMAError, OSError, BadZipFile, EOFError, RuntimeError):
            pass  # Damaged, encrypted, or packed by an unknown method.
        return self._mask(content)

    def _stream(self, content: bytes, magic: bytes, depth: int) -> bytes:
        """Unlike `gzip.decompress`, this also reads a file that was cut short."""
        new_reader, pack = _STREAMS[magic]
        parts, rest = [], content
        while rest.startswith(magic):
            reader = new_reader()
            parts.append(reader.decompress(rest, MAX_FILE_BYTES + 1))
            self._count(len(parts[-1]), depth)
            rest = reader.unused_data
        plain = b"".join(parts)
        masked, masked_rest = self.masked(plain, depth), self._mask(rest)
        return content if (masked, masked_rest) == (plain, rest) else pack(masked) + masked_rest

    def _zip(self, content: bytes, depth: int) -> bytes:
        packed, is_changed = BytesIO(), False
        with ZipFile(BytesIO(content)) as old, ZipFile(packed, "w") as new:
            self._count(sum(member.file_size for member in old.infolist()), depth)
            for member in old.infolist():
                name, plain = member.filename.encode(), old.read(member)
                masked_name, masked = self._mask(name), self.masked(plain, depth)
                is_changed |= (masked_name, masked) != (name, plain)
                member.filename = masked_name.decode()
                new.writestr(member, masked)
        return packed.getvalue() if is_changed else content

    def _count(self, size: int, depth: int) -> None:
        self._unpacked += size
        if self._unpacked > MAX_FILE_BYTES or depth > _DEEPEST:
            cause = "An attachment unpacks to more than can be searched for secrets."
            raise BadInput(cause, "Attach a part of it.")
