"""Puts one report together from git history, the journal and reruns."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from passdown.api.audit.commits.git_side import GitSide
from passdown.api.audit.scope import Scope
from passdown.api.workspace import Workspace
from passdown.exports.audit.report import KINDS, Report
from passdown.store.git.history import History
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput
from passdown.store.model.facts import GRADES
from passdown.store.model.masking import mask
from passdown.store.places import FOLDER

_DIFF_BYTES = 3_000_000  # For all commits together, so that the page stays easy to send.
_DIFF_BYTES_EACH = (1_500, 40_000)
_SHALLOW = "This clone is shallow, so older commits were not read. Run `git fetch --unshallow`."


class Request(NamedTuple):
    session: str | None
    since: str | None
    everywhere: bool
    features: str | None
    progress: str | None
    rerun: bool
    timeout: float | None
    diffs: bool


def audit(workspace: Workspace, request: Request) -> Report:
    adopted, root = workspace.home.is_set_up(), workspace.home.root
    if not (adopted or workspace.git.top):
        cause = f"{root} is neither a git repository nor a passdown project."
        raise BadInput(cause, "Name one with `passdown -C DIR audit`.")
    config = workspace.config if adopted else Config()
    with History(root) as history:
        views = [
            str(root / view) if adopted else None for view in (config.features, config.progress)
        ]
        named = (request.features or views[0], request.progress or views[1])
        features, progress = (_named(workspace, path) for path in named)
        git = GitSide(
            history, config, features, progress, workspace.folder.relative_to(root).as_posix()
        )
        if request.features or not adopted:
            git.require_list()
        if request.progress:
            git.require_log()
        journal = None
        if adopted:
            from passdown.api.audit.events.journal_side import JournalSide  # Its imports are many.

            journal = JournalSide(workspace, history, git, request.everywhere)
        scope = Scope(workspace, history, journal, request.session, request.since)
        git.read(journal.explain if journal else None, workspace.track, request.everywhere)
        report = _from_git(root, git)
        if journal:
            journal.add_to(report)
        if journal and request.rerun:
            report.findings += journal.rerun(scope.has_event, request.timeout)
        elif request.rerun:
            report.notes.append(
                "Without a journal there is no check to rerun. See `passdown init`."
            )
        scope.narrow(report)
        if history.is_shallow:
            report.notes.insert(0, _SHALLOW)
        if request.diffs:
            report.diffs = _diffs(history, report, [FOLDER, *git.sources.paths])
    grades = Counter(feature.grade for feature in report.features)
    report.grades = {grade: grades[grade] for grade in GRADES}
    report.total = len(report.features)
    report.passing = sum(report.grades.values())
    report.sessions.sort(key=lambda row: (not row.before_init, row.at.removesuffix("Z")))
    _worst_first(report)
    return report


def _from_git(root: Path, git: GitSide) -> Report:
    return Report(
        project=root.name,
        sessions=git.rows,
        findings=git.findings,
        features=git.features,
        trend=git.trend,
        list_path=git.sources.list_path or git.list_name or "",
        log_path=git.sources.log_path,
        head=git.head,
        commits=len(git.commits),
        notes=git.notes,
    )


def _named(workspace: Workspace, path: str | None) -> str | None:
    """A path from the caller's folder, as git knows it."""
    if path is None:
        return None
    file = (workspace.folder / path).resolve()
    if not file.is_relative_to(workspace.home.root):
        cause = f"{path} is outside {workspace.home.root}, so it has no history there."
        raise BadInput(cause, "Name its repository with `passdown -C DIR audit`.")
    return file.relative_to(workspace.home.root).as_posix()


def _worst_first(report: Report) -> None:
    """Within a kind, the latest comes first."""
    rank = {kind: place for place, kind in enumerate(KINDS)}
    report.findings.sort(key=lambda found: found.at or "")
    report.findings.sort(key=lambda found: -rank[found.kind])
    report.findings.reverse()


def _diffs(history: History, report: Report, without: list[str]) -> dict[str, str]:
    named = [
        *(found.commit for found in report.findings),
        *(claim.commit for claim in report.claims),
        *(commit.id for row in report.sessions for commit in row.commits),
    ]
    commits = [commit for commit in dict.fromkeys(named) if commit and history.has(commit)]
    least, most = _DIFF_BYTES_EACH
    each = min(max(_DIFF_BYTES // max(len(commits), 1), least), most)
    patches = history.patches(commits, without=without, most=each)
    return {commit: mask(patch) for commit, patch in patches.items()}
