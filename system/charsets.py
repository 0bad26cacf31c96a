"""From a file's bytes to its text."""

from json import detect_encoding

from passdown.model.errors import BadInput
from passdown.model.text import MAX_FILE_BYTES

UTF8 = "UTF-8"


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


def verbatim(data: bytes, name: str) -> tuple[str, str]:
    """The text with any BOM, and the encoding that makes the very same bytes of it."""
    text, encoding = decode(data, name)
    if encoding in ("UTF-16", "UTF-32"):
        return f"\ufeff{text}", f"{encoding}-{'LE' if data[0] == 0xFF else 'BE'}"
    return text, encoding


def check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        limit = MAX_FILE_BYTES // 2**20
        raise BadInput(
            f"{name} is over the limit of {limit} MB.",
            "Split it, or name another.",
            code="too-large",
        )


def encoding_of(data: bytes) -> str:
    return detect_encoding(data).removesuffix("-sig").upper()


def position(text: str, offset: int) -> str:
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return f"line {line}, column {column}"
