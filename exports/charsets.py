"""From a file's bytes to its text."""

import codecs

from passdown.store.model.errors import BadInput
from passdown.store.model.text import MAX_FILE_BYTES

UTF8 = "UTF-8"

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "UTF-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "UTF-16"),
)


def decode(data: bytes, name: str) -> tuple[str, str]:
    """The text and its encoding. UTF-8 text keeps its BOM, so it encodes to the same bytes."""
    check_size(len(data), name)
    encoding = encoding_of(data)
    try:
        return data.decode(encoding), encoding
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(encoding, "replace")
        cause = f"{name}, {position(before, len(before))}: this is not valid {encoding}."
        raise BadInput(cause, "Save the file as UTF-8.") from None


def check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        limit = MAX_FILE_BYTES // 2**20
        raise BadInput(f"{name} is over the limit of {limit} MB.", "Split it, or name another.")


def encoding_of(data: bytes) -> str:
    for marks, encoding in _MARKS:
        if data.startswith(marks):
            return encoding
    # Without a mark, UTF-16 shows in the zero half of each ASCII character.
    even, odd = data[:200:2].count(0), data[1:200:2].count(0)
    if max(even, odd) > min(len(data), 200) // 4 and min(even, odd) * 4 < max(even, odd):
        return "UTF-16-BE" if even > odd else "UTF-16-LE"
    return UTF8


def position(text: str, offset: int) -> str:
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return f"line {line}, column {column}"
