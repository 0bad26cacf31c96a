"""`passdown export`: the journal in other forms."""

from passdown.exports import FORMATS
from passdown.exports.handoff_note import write_handoff
from passdown.exports.progress import write_progress
from passdown.exports.schema import event_schema
from passdown.model.errors import BadInput
from passdown.plans import views
from passdown.plans.formats.json_writer import plain_entries, plain_json
from passdown.plans.logs.claude_progress import write_claude_progress
from passdown.plans.views import Views
from passdown.store import files
from passdown.store.points import events_at
from passdown.store.workspace import Workspace


def export(workspace: Workspace, format: str, at: str | None) -> str:
    if format not in FORMATS:
        raise BadInput(f"There is no format {format!r}.", f"Use one of: {', '.join(FORMATS)}.")
    if format == "schema":
        return plain_json(event_schema())
    if format == "events":
        with workspace.journal() as journal:
            events = journal.events.after() if at is None else events_at(workspace, journal, at)
            return files.content_of(events).decode()
    projection = projection_at(workspace, at)
    if format == "progress":
        return write_progress(projection.entries)
    if format == "claude-progress":
        return write_claude_progress(projection.entries)
    if format == "handoff":
        return write_handoff(projection.state, workspace.config)
    entries = plain_entries(projection.state, projection.layout, workspace.config)
    return plain_json(entries if format == "features" else {"features": entries})


def projection_at(workspace: Workspace, point: str | None) -> Views:
    with workspace.journal() as journal:
        if point is None:
            return views.projection(journal)
        return Views.replayed(events_at(workspace, journal, point))
