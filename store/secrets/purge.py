"""Where a redacted text can linger outside the journal: views, activity, saved copies, backups."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from hashlib import sha256
from pathlib import Path

from passdown.model.config import Config
from passdown.model.event import Event
from passdown.model.masking import MASK
from passdown.model.replacements import Swaps, replacements, spellings, swaps
from passdown.model.text import counted
from passdown.store import attachments, files
from passdown.store.journal import Journal
from passdown.store.secrets.redacted import learn_from_history, remember
from passdown.store.table import rewritten_files
from passdown.system.disk import read_if_there
from passdown.system.git.command import GitFailed
from passdown.system.git.repository import Repository
from passdown.system.home import Home
from passdown.system.places import JOURNAL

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
    remember(home, texts)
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


def purge(
    home: Home,
    git: Repository,
    config: Config,
    journal: Journal,
    redactions: list[Event],
    tell: Callable[[str], None],
) -> bool:
    """Carries out our own redactions and those that a pull brought. False if it must wait.

    The old events go last. Until then they tell what text is meant, so a rerun finishes after a
    kill.
    """
    learn_from_history(home, git, journal, redactions)
    due = swaps(redactions, journal.events.get)
    if due.events:
        left = _add_own_copies(journal, due)
        try:
            _purge_files(home, git, config, journal, due)
        except GitFailed as error:
            tell(f"A redaction waits until git can stage it. {error.cause}")
            return False
        journal.forget(due.events)
        if left:
            what = f"{counted(left, 'event')} that the redaction did not know"
            tell(f"A redacted text is still in {what}. Run `passdown redact` here too.")
    return True


def _add_own_copies(journal: Journal, due: Swaps) -> int:
    """Adds the events that only this clone has. Returns how many others still hold the text."""
    table = journal.events
    others = [event for event in table.select(everything=True) if event.id not in due.events]
    filed = {event.id for event in others if table.files_with(event.id)}
    ours = [event for event in others if event.id not in filed or event.id in due.renamed]
    names = {
        old: new for old, new in due.renamed.items() if old in due.events or not table.get(old)
    }
    for old, new in replacements(ours, due.texts, names, among=others).items():
        if old not in filed or due.renamed[old] == new.id:
            due.events[old] = new
    return len(replacements((e for e in others if e.id not in due.events), due.texts, {}))


def _purge_files(home: Home, git: Repository, config: Config, journal: Journal, due: Swaps) -> None:
    table, is_shared = journal.events, git.usable and not home.is_local
    plans = [path for plan in journal.state.plans.values() for path in plan.copies]
    views, masks = [*config.views, *plans], forms(due.texts)
    changed = erase(home, views, due.texts, due.events)
    journal.memory.replace(masks | renamings(changed, due.events))

    rewritten, new = rewritten_files(table, due.events), []
    for events in rewritten.values():
        content = files.content_of(events)
        new += [path := files.path_of(files.name_of(content)), *attachments.publish(home, events)]
        home.write(path, content)
    kept = attachments.of(due.events.values())
    stale = [a for a in attachments.of(filter(None, map(table.get, due.events))) if a not in kept]
    old = [*map(files.path_of, rewritten), *map(attachments.published_path, stale)]
    if is_shared and git.indexed(JOURNAL):
        indexed = {path: git.file_at("", path) or b"" for path in views}
        git.stage(new + [p for p, held in indexed.items() if any(form in held for form in masks)])
        git.unstage(old)
    for path in [*old, *map(attachments.local_path, stale)]:
        home.inside(path).unlink(missing_ok=True)
