"""Finds a config that can be read, when the project's own cannot."""

from collections.abc import Iterator
from contextlib import suppress

from passdown.api.workspace import Workspace
from passdown.store import settings
from passdown.store.git.objects import file_at
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput, Damaged
from passdown.store.model.facts import ProjectCreated
from passdown.store.places import CONFIG, FOLDER
from passdown.store.recovery.copies import Copies


def fault(workspace: Workspace) -> str | None:
    """What is wrong with the config. Raises where there is no project at all."""
    try:
        workspace.require_project()
    except (BadInput, Damaged) as error:
        if workspace.home.is_set_up():
            return error.cause.removeprefix(f"{CONFIG} ").rstrip(".")
        if not _was_set_up(workspace):
            raise
        return "is missing"
    return None


def last_good(workspace: Workspace, survey: Copies) -> tuple[str, bytes]:
    """Where the latest readable config is, and its text."""
    for source, content in _candidates(workspace, survey):
        with suppress(BadInput):
            settings.parse(content or b"")
            return source, content or b""
    return "the defaults", settings.first_text(Config()).encode()


def _candidates(workspace: Workspace, survey: Copies) -> Iterator[tuple[str, bytes | None]]:
    if cached := settings.last_good(workspace.home):
        yield "the last one in use", cached.text.encode()
    git = workspace.git
    yield "git's index", file_at(git, "", CONFIG)
    for commit in git.versions(CONFIG, 20):
        yield f"commit {commit[:7]}", file_at(git, commit, CONFIG)
    for event in survey.known.values():
        if isinstance(event.data, ProjectCreated):
            yield "the first event", event.data.config.encode()


def _was_set_up(workspace: Workspace) -> bool:
    """With git, `local/` says nothing: it stays behind on a branch from before `init`."""
    git = workspace.git
    if not git.usable:
        return workspace.home.database.exists()
    return bool(git.ask("ls-files", "--", FOLDER) or git.is_committed(FOLDER))
