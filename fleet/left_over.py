"""Commits what an agent passed and left uncommitted, as one must whose sandbox cannot commit."""

from msgspec import Struct

from passdown.model.errors import PassdownError
from passdown.model.marks import FeaturePassed
from passdown.model.sessions import SessionStarted
from passdown.model.state import Feature, session_number
from passdown.model.text import one_line, some
from passdown.sessions import commits, own_work
from passdown.store.commits import commit_paths, own_paths, own_subjects
from passdown.store.workspace import Transaction, Workspace

_SUBJECT_CHARS = 60


class _Owed(Struct):
    """What the passes need in a commit."""

    features: dict[str, Feature]
    paths: list[str] = []
    mixed: list[str] = []  # Somebody else has changed these too.


def commit_left_over(workspace: Workspace, session: str | None) -> str | None:
    """Returns why a person is needed, if one is.

    `session` is the one whose agent has just left, open or ended. With None, this takes up what
    an earlier `run` could not finish.
    """
    if not workspace.git.usable:
        return None
    with workspace.transaction() as tx:
        owed = _owed(tx, session)
    if not (owed.features or owed.paths or owed.mixed):
        return None
    work = f"the work on {some([f.id for f in owed.features.values()]) or 'the plan'}"
    if owed.mixed:
        cause = f"not all of the changes in {some(owed.mixed)} are an agent's"
        return f"{work} is not committed: {cause}. Commit it yourself."
    try:
        _commit(workspace, owed, session)
    except PassdownError as error:
        cause = one_line(error.cause, 300).rstrip(".")
        return f"{work} is not committed: {cause}. Mend that, or commit it yourself."
    return None


def _owed(tx: Transaction, session: str | None) -> _Owed:
    owed = _Owed({f.key: f for f in _passed_by(tx, session)} if session else {})
    written, mixed = own_work.left_by_agents(tx, session)
    finished = {author: _finished_features(tx, author) for author in set(written.values())}
    is_initializer = session and tx.state.plan and not _started_features(tx, session)
    for path, author in written.items():
        if finished[author] or (is_initializer and author == session):
            owed.features |= {feature.key: feature for feature in finished[author]}
            (owed.mixed if path in mixed else owed.paths).append(path)
    return owed


def _finished_features(tx: Transaction, session: str) -> list[Feature]:
    """What a session worked on that passes now, though a later one may have proved it."""
    return _passed_by(tx, session) or _proved(tx, _started_features(tx, session)[-1:])


def _passed_by(tx: Transaction, session: str) -> list[Feature]:
    marks = (event.data for event in tx.journal.events.select(FeaturePassed, session=session))
    return _proved(tx, [mark.feature for mark in marks if isinstance(mark, FeaturePassed)])


def _started_features(tx: Transaction, session: str) -> list[str]:
    starts = (event.data for event in tx.journal.events.select(SessionStarted, session=session))
    return [each.feature for each in starts if isinstance(each, SessionStarted) and each.feature]


def _proved(tx: Transaction, keys: list[str]) -> list[Feature]:
    features = filter(None, map(tx.state.feature, keys))
    return [feature for feature in features if feature.has_evidence]


def _commit(workspace: Workspace, owed: _Owed, session: str | None) -> None:
    if owed.paths:  # To git, no path at all means every file.
        # An agent's `git add -A` is nobody's decision that a file holds no secret.
        commits.require_no_secret(workspace, owed.paths, staged_too=True)
    with workspace.transaction(publish=True):
        pass
    messages = own_subjects(_subject(workspace, owed, session), workspace.config.commit_format)
    if not owed.paths:
        if journal := own_paths(workspace):
            commit_paths(workspace.git, messages, [], journal)
        return
    commits.commit_files(workspace, messages, owed.paths)
    workspace.tell(f"Committed what its agent left uncommitted: {some(owed.paths)}.")
    with workspace.transaction() as tx:
        if still_open := tx.state.sessions.get(session or ""):
            own_work.record_commits(tx, still_open)


def _subject(workspace: Workspace, owed: _Owed, session: str | None) -> str:
    if session and not owed.paths:
        return f"log: session {session_number(session)}"
    if not owed.features:
        return "Set up the project"
    ids = ", ".join(feature.id for feature in owed.features.values())
    description = workspace.secrets().mask(next(iter(owed.features.values())).description)
    return f"{ids}: {one_line(description, _SUBJECT_CHARS)}"
