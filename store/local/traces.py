"""Where a redacted text can linger outside the journal: views, activity, saved copies, backups."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from hashlib import sha256
from pathlib import Path

from passdown.store.disk import read_if_there
from passdown.store.home import Home
from passdown.store.model.event import Event
from passdown.store.model.masking import MASK
from passdown.store.model.replacements import spellings

# These are purged as what they are: a database, events, or files that are named by their hash.
_NOT_PLAIN = ("journal.db", "journal.db-journal", "pending.jsonl", "attachments")
_DATABASE = b"SQLite format 3\0"


def forms(texts: Iterable[str]) -> dict[bytes, bytes]:
    """The bytes to look for, each with its mask. A saved copy keeps the user's encoding."""
    return {
        spelled.encode(encoding, "replace"): MASK.encode(encoding)
        for spelled in spellings(texts)
        for encoding in ("utf-8", "utf-16-le", "utf-16-be")
    }


def masked(content: bytes, forms: Mapping[bytes, bytes]) -> bytes:
    for old, new in forms.items():
        content = content.replace(old, new)
    return content


def holders(
    home: Home, views: list[str], texts: Iterable[str], events: Collection[str]
) -> Iterator[tuple[str, bytes]]:
    """Each view or local file that holds a text, and its content."""
    wanted = forms(texts)
    local = [file for file in sorted(home.local.rglob("*")) if _is_plain(file, home)]
    for path in [*dict.fromkeys(views), *(str(file.relative_to(home.root)) for file in local)]:
        content = read_if_there(home.inside(path)) or b""
        # A database can part a text between two pages, so there the ids of its events tell.
        ids = [name.encode() for name in events] if content.startswith(_DATABASE) else []
        if any(form in content for form in (*wanted, *ids)):
            yield path, content


def erase(
    home: Home, views: list[str], texts: Collection[str], events: Collection[str]
) -> dict[str, tuple[bytes, bytes]]:
    """A copy of a database is deleted. Returns what each changed view held, and holds now."""
    changed = {}
    for path, content in holders(home, views, texts, events):
        if content.startswith(_DATABASE):
            home.inside(path).unlink()
            continue
        home.write(path, new := masked(content, forms(texts)))
        if path in views:
            changed[path] = content, new
    return changed


def renamings(
    views: Mapping[str, tuple[bytes, bytes]], events: Mapping[str, Event]
) -> dict[bytes, bytes]:
    """What the database remembers by a hash must follow, or a masked view would seem edited."""
    pairs = [[sha256(content).hexdigest() for content in both] for both in views.values()]
    pairs += [[old, new.id] for old, new in events.items()]
    return {old.encode(): new.encode() for old, new in pairs}


def _is_plain(file: Path, home: Home) -> bool:
    top = file.relative_to(home.local).parts[0]
    is_special = top in _NOT_PLAIN or top.startswith("hub.db")
    return file.is_file() and not file.is_symlink() and not is_special
