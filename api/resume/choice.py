"""Picks the conversation to resume."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from passdown.api.resume.digest import digest
from passdown.api.vendors import VENDORS
from passdown.api.vendors.conversations import Candidate, find, in_file, is_callers, read_own
from passdown.api.workspace import Workspace
from passdown.exports.resume.conversation import Conversation
from passdown.exports.resume.report import GitNow, Resumed
from passdown.exports.resume.text import write_briefing
from passdown.store import settings
from passdown.store.known_secrets import KnownSecrets
from passdown.store.model.errors import BadInput, PassdownError, Refused
from passdown.store.model.masking import mask
from passdown.store.transcripts import Search


def resume(workspace: Workspace, source: str | None) -> Resumed:
    search = Search(workspace.folder, workspace.home.root)
    caller, candidates, chosen = workspace.caller, _candidates(search, source), None
    for candidate in candidates:  # A new chat that asks wants the one before.
        chosen = chosen or candidate
        if not is_callers(*candidate, caller.tool, caller.conversation):
            chosen = candidate
            break
    if chosen is None:
        raise _nothing(search, source)
    resumed = digest(*chosen, search, _masker(workspace))
    if not chosen[1].has_work and (busy := next((f for f, c in candidates if c.has_work), None)):
        pick = f"`passdown resume --from {busy.transcript.id}`"
        resumed.warnings.append(f"Nothing was done in this chat. For the one before: {pick}.")
    resumed.warnings += [
        why for why, at in search.troubles.items() if at >= chosen[0].transcript.at
    ]
    resumed.git = _git_now(workspace, resumed.warnings)
    resumed.briefing = write_briefing(resumed)
    return resumed


def conversations(workspace: Workspace, source: str | None) -> list[Resumed]:
    search = Search(workspace.folder, workspace.home.root)
    mask = _masker(workspace)
    if not (found := [digest(*each, search, mask) for each in _candidates(search, source)]):
        raise _nothing(search, source)
    for trouble in search.troubles:
        workspace.tell(trouble)
    return found


def _masker(workspace: Workspace) -> Callable[[str], str]:
    """The config is parsed here, since there may be none and loading it would write a cache."""
    patterns: list[str] = []
    with suppress(OSError, PassdownError):
        patterns = settings.parse(workspace.home.config.read_bytes())[0].mask
    return KnownSecrets(str(workspace.home.root), patterns, [str(workspace.folder)]).mask


def _candidates(search: Search, source: str | None) -> Iterator[tuple[Candidate, Conversation]]:
    if not source or source in VENDORS:
        yield from read_own(find(search, [source] if source else VENDORS), search)
    elif (path := search.folder / source).is_file():
        found = in_file(path, search)
        here = [each for each in found if search.owns(each.transcript.folder)]
        yield from ((each, read) for each in here or found if (read := each.read(search)))
    elif "/" in source or source.endswith((".jsonl", ".json", ".md", ".db")):
        raise BadInput(f"There is no file {source}.", "Check the path.")
    else:
        named = [each for each in find(search) if each.transcript.id.startswith(source)]
        named = [each for each in named if each.transcript.id == source] or named
        if len({each.transcript.id for each in named}) > 1:
            raise BadInput(f"Several ids begin with {source}.", "See `passdown resume --list`.")
        yield from read_own(named, search)


def _git_now(workspace: Workspace, warnings: list[str]) -> GitNow | None:
    git = workspace.git
    if not git.usable:
        return None
    try:
        status = git.run("status", "--porcelain", "-z", "--no-renames", "--", ".")
        head = git.head() and git.run("log", "-1", "--format=%h %s").decode(errors="replace")
    except PassdownError as error:
        warnings.append(error.cause)
        return None
    changes = [row.strip() for row in status.decode(errors="replace").split("\0") if row]
    return GitNow(git.branch(), head and mask(head.strip()), changes)


def _nothing(search: Search, source: str | None) -> PassdownError:
    if source and (search.folder / source).is_file() and source not in VENDORS:
        return BadInput(" ".join(search.troubles) or f"{source} holds no conversation.")
    which = f"{source} conversation" if source in VENDORS else f"conversation {source or ''}"
    cause = f"Found no {which.strip()} in {search.folder}. Looked in {', '.join(search.places)}."
    hint = "Name a transcript with --from FILE, or a tool with --from " + "|".join(VENDORS) + "."
    return Refused(
        " ".join([*sorted(search.troubles, key=search.troubles.__getitem__)[-3:], cause]), hint
    )
