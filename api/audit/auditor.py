"""Gathers a case from git history and the journal, has the rules judge it, and reports."""

from collections import Counter
from typing import NamedTuple

from passdown.api.audit.case import Case
from passdown.api.audit.commits.claims import commit_rows, trend
from passdown.api.audit.commits.git_side import GitSide
from passdown.api.audit.commits.log_history import log_losses
from passdown.api.audit.commits.steps import label
from passdown.api.audit.rules.registry import RULES
from passdown.api.audit.scope import Scope
from passdown.api.workspace import Workspace
from passdown.exports.audit.report import FeatureRow, Report
from passdown.store.git.history import History
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput
from passdown.store.model.masking import mask
from passdown.store.model.state import GRADES
from passdown.store.places import FOLDER

_DIFF_BYTES = 3_000_000  # For all commits together, so that the page stays easy to send.
_DIFF_BYTES_EACH = (1_500, 40_000)
_SHALLOW = "This clone is shallow, so older commits were not read. Run `git fetch --unshallow`."
_NO_CHECKS = "Without a journal there is no check to rerun. See `passdown init`."


class AuditRequest(NamedTuple):
    session: str | None
    since: str | None
    everywhere: bool
    features: str | None
    progress: str | None
    rerun: bool
    timeout: float | None
    diffs: bool


def audit(workspace: Workspace, request: AuditRequest) -> Report:
    with History(workspace.home.root) as history:
        git, journal = _git_side(workspace, history, request), None
        if workspace.home.is_set_up():
            from passdown.api.audit.journal_side import JournalSide  # Its imports are many.

            journal = JournalSide(workspace, history, git, request.everywhere)
        scope = Scope(workspace, history, journal, request.session, request.since)
        steps = git.steps(workspace.track)
        branches = [steps, *(git.unmerged_steps() if request.everywhere else [])]
        losses = list(log_losses(history, git.sources.log_versions))
        case = Case([step for branch in branches for step in branch], losses)
        if journal:
            journal.add_to_case(case)
            if request.rerun:
                journal.rerun(scope.has_event, request.timeout)
        report = Report(
            project=history.root.name,
            sessions=[row for branch in branches for row in commit_rows(branch)],
            findings=[found for rule in RULES for found in rule.findings(case)],
            meanings={rule.kind: rule.meaning for rule in RULES},
            features=[
                FeatureRow(
                    label(e), e.description, e.steps, e.passes, "claimed" if e.passes else None
                )
                for e in (steps[-1].entries if steps else [])
            ],
            trend=trend(steps),
            list_path=git.sources.list_path or workspace.config.features,
            log_path=git.sources.log_path,
            head=git.head,
            commits=len(git.commits),
            notes=[_SHALLOW] if history.is_shallow else [],
        )
        if journal:
            journal.add_to_report(report)
        else:
            report.notes += git.remarks(steps, request.everywhere) + [_NO_CHECKS] * request.rerun
        scope.narrow(report)
        _sum_up(report)
        if request.diffs:
            report.diffs = _diffs(history, report, [FOLDER, *git.sources.paths])
    return report


def _git_side(workspace: Workspace, history: History, request: AuditRequest) -> GitSide:
    adopted, root = workspace.home.is_set_up(), workspace.home.root
    if not (adopted or workspace.git.top):
        cause = f"{root} is neither a git repository nor a passdown project."
        raise BadInput(cause, "Name one with `passdown -C DIR audit`.")
    config = workspace.config if adopted else Config()
    features, progress = (
        _named(workspace, given or str(root / view)) if given or adopted else None
        for given, view in (
            (request.features, config.features),
            (request.progress, config.progress),
        )
    )
    git = GitSide(
        history, config, features, progress, workspace.folder.relative_to(root).as_posix()
    )
    if (request.features or not adopted) and not git.sources.list_versions:
        if not git.head:
            cause = "This repository has no commit yet."
            raise BadInput(cause, "An audit reads git history.")
        lack = features or "a feature list, such as features.json or prd.json"
        raise BadInput(f"No commit on this branch holds {lack}.", "Name it with --features FILE.")
    if request.progress and not git.sources.log_versions:
        raise BadInput(f"No commit on this branch holds {progress}.", "Check --progress.")
    return git


def _named(workspace: Workspace, path: str) -> str:
    """A path from the caller's folder, as git knows it."""
    file = (workspace.folder / path).resolve()
    if not file.is_relative_to(workspace.home.root):
        cause = f"{path} is outside {workspace.home.root}, so it has no history there."
        raise BadInput(cause, "Name its repository with `passdown -C DIR audit`.")
    return file.relative_to(workspace.home.root).as_posix()


def _sum_up(report: Report) -> None:
    grades = Counter(feature.grade for feature in report.features)
    report.grades = {grade: grades[grade] for grade in GRADES}
    report.total, report.passing = len(report.features), sum(report.grades.values())
    report.sessions.sort(key=lambda row: (not row.before_init, row.at.removesuffix("Z")))
    # The worst kind comes first, and within a kind the latest finding.
    rank = {kind: place for place, kind in enumerate(report.meanings)}
    report.findings.sort(key=lambda found: (-rank[found.kind], found.at or ""))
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
