"""Masks inside gzip and zip files too, since logs and browser traces are attached as such."""

import zlib
from collections.abc import Callable
from io import BytesIO

from passdown.model.errors import BadInput
from passdown.model.text import MAX_FILE_BYTES

_GZIP = b"\x1f\x8b\x08"
_ZIP = b"PK\x03\x04"


def masked_file(content: bytes, mask: Callable[[bytes], bytes]) -> bytes:
    """An archive with no secret keeps its bytes. One that cannot be opened is masked as it is."""
    from zipfile import BadZipFile

    try:
        if content.startswith(_GZIP):
            return _masked_gzip(content, mask)
        if content.startswith(_ZIP):
            return _masked_zip(content, mask)
    except (zlib.error, BadZipFile, EOFError, RuntimeError):
        pass  # Damaged, encrypted, or packed by an unknown method.
    return mask(content)


def _masked_gzip(content: bytes, mask: Callable[[bytes], bytes]) -> bytes:
    """Unlike `gzip.decompress`, this also reads a file that was cut short."""
    plain, rest = b"", content
    while rest.startswith(_GZIP):
        reader = zlib.decompressobj(wbits=31)
        plain += reader.decompress(rest, MAX_FILE_BYTES + 1)
        _require_small(len(plain))
        rest = reader.unused_data
    masked = mask(plain)
    return content if masked == plain else zlib.compress(masked, wbits=31)


def _masked_zip(content: bytes, mask: Callable[[bytes], bytes]) -> bytes:
    from zipfile import ZipFile

    packed, is_changed = BytesIO(), False
    with ZipFile(BytesIO(content)) as old, ZipFile(packed, "w") as new:
        _require_small(sum(member.file_size for member in old.infolist()))
        for member in old.infolist():
            name, plain = member.filename.encode(), old.read(member)
            masked_name, masked = mask(name), mask(plain)
            is_changed |= (masked_name, masked) != (name, plain)
            member.filename = masked_name.decode()
            new.writestr(member, masked)
    return packed.getvalue() if is_changed else content


def _require_small(size: int) -> None:
    if size > MAX_FILE_BYTES:
        cause = "An attachment unpacks to more than can be searched for secrets."
        raise BadInput(cause, "Attach a part of it.")
