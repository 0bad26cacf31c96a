"""What is left to do when an agent's turn ends."""

import re
from contextlib import suppress

from passdown.api import views
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.store.local import activity
from passdown.store.model.errors import PassdownError
from passdown.store.model.facts import NoteAdded

# Events whose commands publish. One that is still pending was recorded where git is read-only.
_PUBLISHED_AT_ONCE = ("feature.", "list.", "packet.", "proposal.", "review.", "session.ended")
_ONLY_LOOKS = re.compile(
    r"\s*(cd|ls|cat|head|tail|wc|pwd|echo|grep|rg|find|sed -n|passdown(?! check)"
    r"|git (status|diff|log|show|branch|add|commit))(\s|$)[^>]*"
)


def publish_left_over(workspace: Workspace) -> bool:
    with workspace.journal() as journal:
        pending = journal.table.pending(in_view=True)
    if not any(event.type.startswith(_PUBLISHED_AT_ONCE) for event in pending):
        return False
    with transaction(workspace, publish=True) as tx:
        pass
    return tx.staged


def refresh_handoff(workspace: Workspace) -> None:
    """This adopts nothing, and leaves an edited note for the next command to deal with."""
    with suppress(PassdownError), workspace.journal() as journal:
        path = workspace.config.handoff
        is_ours = not views.unfamiliar(workspace, journal).get(path)
        if is_ours and (note := views.announce_handoff(workspace, journal)):
            journal.commit()
            workspace.home.write(path, note, sync=False)


def has_unnoted_work(workspace: Workspace, session: str, since: str) -> bool:
    with workspace.journal() as journal:
        note = next(journal.table.events(NoteAdded, session=session, newest_first=True), None)
    since = max(since, note.at if note else "")
    for entry in activity.newest_first(workspace.local, session):
        if entry["at"] <= since:
            break
        if entry["kind"] == "edited" or _is_work(entry.get("command", "")):
            return True
    return False


def _is_work(command: str) -> bool:
    if "passdown note" in command:
        return False  # The command that holds a note finishes after it.
    bare = re.sub(r"""'[^']*'|"[^"]*"|2>&1|2>/dev/null""", "", command)
    return not all(_ONLY_LOOKS.fullmatch(p) for p in re.split(r"[;&|\n]+", bare) if p.strip())
