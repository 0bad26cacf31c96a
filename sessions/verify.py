"""`passdown verify`: names what is not as it was written, and repairs nothing."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from passdown.evidence import attachments
from passdown.model.config import Config
from passdown.model.errors import BadInput, Damaged
from passdown.model.evolve import replay
from passdown.model.files import ProjectCreated
from passdown.model.signatures import SignatureGiven
from passdown.model.text import counted, some
from passdown.plans import hand_edits, recovery, trunk, views, watch
from passdown.store.journal import Journal
from passdown.store.recovery import diagnosis
from passdown.store.recovery.copies import Copies
from passdown.store.recovery.problem import Problem, problem_lines, removal_hint
from passdown.store.recovery.repair import Repair
from passdown.store.workspace import Workspace
from passdown.system import config
from passdown.system.places import CONFIG, DATABASE, FOLDER, JOURNAL, SIGNERS
from passdown.team.signatures import SignatureChecker, require_history


class Verified(Struct):
    ok: bool
    events: int
    files: int
    problems: list[Problem]
    notices: list[Problem]  # What ordinary work with git leads to.

    def render(self) -> str:
        lines = [*problem_lines("", self.problems), *problem_lines("Notice: ", self.notices)]
        summary = f"Sound: {counted(self.events, 'event')}, {counted(self.files, 'file')}."
        if not self.ok:
            remedy = removal_hint(self.problems) or "Run `passdown rebuild`."
            if all(problem.kind == "signature" for problem in self.problems):
                remedy = "A signer settles each with `passdown audit --accept FINDING --why TEXT`."
            summary = f"{counted(len(self.problems), 'problem')}. {remedy}"
        return "\n".join([*lines, summary])


def verify(workspace: Workspace) -> Verified:
    fault = config_fault(workspace)
    with workspace.locked():
        found, events, files, are_usable = _survey(workspace)
        if fault:
            found.append(Problem("config", CONFIG, fault))
        elif are_usable:
            found += _in_what_they_give(workspace)
    problems = [problem for problem in found if problem.is_damage]
    notices = [problem for problem in found if not problem.is_damage]
    return Verified(not problems, events, files, problems, notices)


def journal_problems(workspace: Workspace) -> list[Problem]:
    """What `verify` finds in the journal files, the database and the pending copy."""
    with workspace.locked():
        return _in_the_copies(Copies(workspace.home, workspace.git, workspace.track))


def _survey(workspace: Workspace) -> tuple[list[Problem], int, int, bool]:
    """The problems, the numbers of events and files, and whether the journal can be opened.

    The copies are let go on return, before the replay needs its memory.
    """
    survey = Copies(workspace.home, workspace.git, workspace.track)
    pending = survey.database.pending.keys() | {event.id for event in survey.copied}
    events = len(survey.published) + sum(name not in survey.published for name in pending)
    are_usable = not survey.database.problems and not survey.damaged
    found = _in_the_copies(survey)
    found += Repair(workspace.home, survey, workspace.track).losses(besides=found)
    return found, events, len(survey.sound), are_usable


def _in_the_copies(survey: Copies) -> list[Problem]:
    return [*diagnosis.problems(survey), *survey.database.problems, *survey.copy_problems()]


def _in_what_they_give(workspace: Workspace) -> list[Problem]:
    try:
        with workspace.opened(thorough=True, scratch=True) as journal:
            if journal.state != replay(workspace.track(journal.events.after(), "Replaying", None)):
                return [Problem("database", DATABASE, "a checkpoint disagrees with the events")]
            return [
                *_unknown_events(journal),
                *_views(workspace, journal),
                *_signatures(workspace, journal),
                *attachments.problems(workspace, journal),
                *recovery.problems(workspace, journal),
            ]
    except Damaged as error:
        return [Problem("database", DATABASE, error.cause.rstrip("."))]


def _unknown_events(journal: Journal) -> Iterator[Problem]:
    if unknown := journal.state.unknown:
        what = f"{counted(sum(unknown.values()), 'event')} of a newer passdown"
        yield Problem("newer", JOURNAL, f"keeps and skips {what} ({some(list(unknown), 3)})")


def _signatures(workspace: Workspace, journal: Journal) -> Iterator[Problem]:
    if journal.events.ids(SignatureGiven) or (workspace.home.root / SIGNERS).exists():
        require_history(workspace.git)
    checker = SignatureChecker(workspace.git, journal.events.after())
    accepted = checker.accepted(breaches := list(checker.breaches()))
    for breach in (breach for breach in breaches if breach.id not in accepted):
        file, event = (JOURNAL, breach.event.id) if breach.event else (SIGNERS, None)
        what = f"{breach.message} (finding {breach.id})"
        yield Problem("signature", file, what, event=event, commit=breach.commit or None)


def _views(workspace: Workspace, journal: Journal) -> Iterator[Problem]:
    settings = workspace.config
    for path, wanted in views.projection(journal).views(settings).items():
        found = watch.read_view(workspace, path)
        if path == settings.features and journal.state.plans and not journal.state.has_list:
            continue
        if found is None:
            if path in watch.committed(settings, journal) and not trunk.is_awaited(workspace, path):
                yield Problem("view", path, "is missing")
        elif found.replace(b"\r\n", b"\n") != wanted.replace(b"\r\n", b"\n"):
            if recovery.is_rewritten_list(workspace, journal, path):
                continue
            yield _differing_view(workspace, journal, path, found, wanted)


def _differing_view(
    workspace: Workspace, journal: Journal, path: str, found: bytes, wanted: bytes
) -> Problem:
    pairs = zip([*found.splitlines(), None], wanted.splitlines(), strict=False)
    line = next((n for n, (a, b) in enumerate(pairs, 1) if a != b), wanted.count(b"\n") + 1)
    if not found.strip() and not trunk.is_awaited(workspace, path):
        return Problem("view", path, "is empty")
    is_ours = watch.is_familiar(journal, path, found)
    # git never held the live note, so once `local/` is gone nothing says who wrote it.
    is_live_note = path not in workspace.config.committed_views
    is_ours |= (
        is_live_note and found.startswith(b"# Handoff\n") and not watch.is_known(journal, path)
    )
    verdict = "stale" if is_ours else hand_edits.judge(workspace, journal, path, found)
    if verdict == "stale":
        return Problem("stale", path, "lags behind the journal until the next publish", line)
    if verdict == "edited":
        return Problem("view", path, "was edited by hand; `passdown import` adopts that", line)
    return Problem("view", path, "is damaged", line)


def config_fault(workspace: Workspace) -> str | None:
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
            config.parse(content or b"")
            return source, content or b""
    return "the defaults", config.first_text(Config()).encode()


def _candidates(workspace: Workspace, survey: Copies) -> Iterator[tuple[str, bytes | None]]:
    if cached := config.last_good(workspace.home):
        yield "the last one in use", cached.text.encode()
    git = workspace.git
    yield "git's index", git.file_at("", CONFIG)
    for commit in git.versions(CONFIG, 20):
        yield f"commit {commit[:7]}", git.file_at(commit, CONFIG)
    for event in survey.known.values():
        if isinstance(event.data, ProjectCreated):
            yield "the first event", event.data.config.encode()


def _was_set_up(workspace: Workspace) -> bool:
    """With git, `local/` says nothing: it stays behind on a branch from before `init`."""
    git = workspace.git
    if not git.usable:
        return workspace.home.database.exists()
    return git.tracks(FOLDER) or git.is_committed(FOLDER)
