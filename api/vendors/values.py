"""Takes values out of what vendors write, where any field may be missing or of another type."""

import os

TYPE_CHECKING = False  # Importing `typing` for this name would double a hook's cost.
if TYPE_CHECKING:
    from typing import Any, Literal

    Kind = Literal["start", "prompt", "before", "after", "compact", "stop", "cut"]
else:
    Any, Kind = object, str

Payload = dict[str, Any]


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def label(value: object) -> str | None:
    """A name or an id that is fit to store."""
    return text(value)[:200] or None if text(value).isprintable() else None


def number(value: object) -> int | None:
    return value if isinstance(value, int) and abs(value) < 2**31 else None


def fields(value: object) -> Payload:
    """An object, which some vendors send as JSON inside a string."""
    if type(value) is dict:
        return value
    if isinstance(value, str) and value.startswith("{"):
        import json  # Every command comes through this module, and only hooks need it.

        try:
            value = json.loads(value)
        except ValueError:
            return {}
    return value if isinstance(value, dict) else {}


def count(value: object) -> int:
    return value if type(value) is int and 0 < value < 2**53 else 0


def amount(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 < value < 10**9 else None


def objects(value: object) -> list[Payload]:
    return [item for item in value if type(item) is dict] if type(value) is list else []


def words(content: object) -> str:
    """A message's content, which is a text or a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, (text(block.get("text")) for block in objects(content))))


def printed(result: Payload) -> str:
    return "\n".join(filter(None, (text(result.get(key)) for key in ("stdout", "stderr"))))


def tail_of(path: str, size: int) -> str:
    """The end of a transcript, or nothing."""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - size))
            return file.read().decode(errors="replace")
    except OSError:
        return ""


def status_after(words: str, line: str) -> int | None:
    """The 3 of `... exit code 3>`."""
    _, found, rest = line.rpartition(words)
    digits = rest.strip().rstrip(">.")
    return int(digits) if found and digits.removeprefix("-").isdecimal() else None
