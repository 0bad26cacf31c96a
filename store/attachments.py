"""Screenshots and reports, kept by their hash.

Like an event, one is local while it is pending, and is then published beside the journal's files.
Each copy restores the other.
"""

import re
from collections.abc import Iterable
from hashlib import sha256

from passdown.model.checks import Attachment
from passdown.model.event import Event
from passdown.system.disk import read_if_there
from passdown.system.home import Home
from passdown.system.places import JOURNAL, LOCAL


def of(events: Iterable[Event]) -> list[Attachment]:
    """Each once. An event from elsewhere may name anything, and a hash becomes a path."""
    named = (each for event in events for each in getattr(event.data, "attachments", ()))
    return list({file_name(a): a for a in named if re.fullmatch("[0-9a-f]{64}", a.sha256)}.values())


def file_name(attachment: Attachment) -> str:
    """It keeps its ending, so that it opens with the right program."""
    ending = re.search(r"\.(?!jsonl$)[a-z0-9]{1,5}$", attachment.name.lower())
    return f"attachments/{attachment.sha256}{ending[0] if ending else ''}"


def published_path(attachment: Attachment) -> str:
    return f"{JOURNAL}/{file_name(attachment)}"


def local_path(attachment: Attachment) -> str:
    return f"{LOCAL}/{file_name(attachment)}"


def keep(home: Home, name: str, content: bytes) -> Attachment:
    attachment = Attachment(name, sha256(content).hexdigest(), len(content))
    home.write(local_path(attachment), content)
    return attachment


def sound_path(home: Home, attachment: Attachment) -> str | None:
    """A copy that is what its hash says, if there is one."""
    paths = (published_path(attachment), local_path(attachment))
    return next((p for p in paths if is_sound(attachment, read_if_there(home.inside(p)))), None)


def read(home: Home, attachment: Attachment) -> bytes | None:
    return read_if_there(home.inside(path)) if (path := sound_path(home, attachment)) else None


def is_sound(attachment: Attachment, content: bytes | None) -> bool:
    return content is not None and sha256(content).hexdigest() == attachment.sha256


def publish(home: Home, events: Iterable[Event]) -> list[str]:
    """Writes the attachments of these events into the journal's folder, and returns their paths."""
    found = {
        published_path(a): content for a in of(events) if (content := read(home, a)) is not None
    }
    for path, content in found.items():
        home.write(path, content)
    return list(found)
