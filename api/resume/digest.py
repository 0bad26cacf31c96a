"""Makes a conversation fit to show: masked, with short paths and real times."""

import os
from collections.abc import Callable
from datetime import UTC, datetime

from msgspec import structs

from passdown.api.vendors.conversations import Candidate
from passdown.api.vendors.setbacks import reset_time
from passdown.exports.resume.conversation import Conversation, ShellCall
from passdown.exports.resume.report import Resumed
from passdown.store.model.task import Todo
from passdown.store.transcripts import Search

_COMMANDS = 5
_CHARS = 2000  # Of a command, its output, or the agent's last words.


def digest(
    found: Candidate, conversation: Conversation, search: Search, mask: Callable[[str], str]
) -> Resumed:
    def clean(text: str) -> str:
        return mask(text.encode(errors="replace").decode())

    transcript, failed = found.transcript, conversation.ended in ("limit", "overload", "error")
    prompts = [clean(prompt) for prompt in conversation.prompts]
    commands = [
        structs.replace(c, command=clean(c.command)[:_CHARS], output=clean(c.output)[-_CHARS:])
        for c in _telling(list(conversation.commands.values()))
    ]
    folder = conversation.folder if os.path.isabs(conversation.folder) else str(search.root)
    paths = (os.path.normpath(os.path.join(folder, path)) for path in conversation.files)
    return Resumed(
        tool=conversation.tool,
        id=clean(transcript.id),
        transcript=clean(str(transcript.path)),
        folder=clean(folder),
        updated=_stamp(transcript.at),
        task=prompts[0] if prompts else None,
        amendments=prompts[1:],
        todos=[Todo(clean(text), clean(status)) for text, status in conversation.todos.values()],
        said=clean(conversation.said)[:_CHARS],
        last_command=commands[-1].command if commands else None,
        commands=commands,
        files=list(dict.fromkeys(clean(p.removeprefix(f"{search.root}/")) for p in paths)),
        ended=conversation.ended,
        error=clean(conversation.error)[:_CHARS] if failed else None,
        resets_at=_reset(conversation, transcript.at) if conversation.ended == "limit" else None,
        tokens=conversation.tokens,
        cost=conversation.cost,
        warnings=[*map(clean, _doubts(conversation)), *filter(None, [transcript.gap])],
    )


def _telling(calls: list[ShellCall]) -> list[ShellCall]:
    """The latest few, and the last failure if its command has not succeeded since."""
    latest_runs = {call.command: call for call in calls}
    failures = [c for c in calls if c.is_trouble and latest_runs[c.command] is c]
    shown = [*failures[-1:], *calls[-_COMMANDS:]]
    return [call for call in calls if any(call is each for each in shown)]


def _reset(conversation: Conversation, written_at: float) -> str | None:
    if conversation.resets_at:
        return _stamp(conversation.resets_at)
    try:
        then = datetime.fromisoformat(conversation.error_at).astimezone()
    except (ValueError, OverflowError):
        then = datetime.fromtimestamp(written_at).astimezone()
    at = reset_time(conversation.error, then)
    return _stamp(at.timestamp()) if at else None


def _doubts(conversation: Conversation) -> list[str]:
    """Unknown records are usual. They are worth a word when half of the story is missing."""
    if conversation.prompts and (conversation.has_work or not conversation.strange):
        return []
    missing = "none of the agent's work" if conversation.prompts else "no prompt"
    kinds = f" (not understood: {', '.join(conversation.strange)})" if conversation.strange else ""
    return [f"Found {missing}; the {conversation.tool} format may have changed{kinds}."]


def _stamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
