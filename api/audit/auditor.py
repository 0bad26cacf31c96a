"""Gathers a case from git history and the journal, has the rules judge it, and reports."""

from contextlib import suppress
from typing import NamedTuple

from passdown.api.audit import verdict
from passdown.api.audit.commits.claims import trend
from passdown.api.audit.commits.steps import label
from passdown.api.audit.git_side import GitSide
from passdown.api.audit.images import images
from passdown.api.audit.locations import locate
from passdown.api.audit.rules.registry import RULES
from passdown.api.audit.scope import Scope
from passdown.api.workspace import Workspace
from passdown.exports.audit import spending
from passdown.exports.audit.report import FeatureRow, Report
from passdown.exports.plans.formats import OWNED
from passdown.store.git.history import History
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput, Damaged
from passdown.store.model.masking import mask
from passdown.store.places import FOLDER

_DIFF_BYTES = 3_000_000  # For all commits together, so that the page stays easy to send.
_DIFF_BYTES_EACH = (1_500, 40_000)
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
        scope = Scope(history, journal, request.since)
        scope.resolve(workspace, git.commits)
        git.inherited |= scope.inherited
        case = git.gather(workspace.track, request.everywhere)
        if journal:
            journal.add_to_case(case)
        else:
            case.lost_journal = git.journal_removal()
        rows = git.sessions(case, journal.knows if journal else lambda commit: False)
        rows += case.chronicle.rows.values()
        scope.place_among(rows, request.session)
        if journal and request.rerun:
            journal.rerun(scope.has_event, request.timeout)
        steps = git.branches[0]
        report = Report(
            project=history.root.name,
            sessions=rows,
            findings=verdict.judge(case),
            meanings={rule.kind: rule.meaning for rule in RULES},
            features=[
                FeatureRow(
                    label(e), e.description, e.steps, e.passes, "claimed" if e.passes else None
                )
                for e in (steps[-1].entries if steps else [])
            ],
            trend=trend(steps),
            folder="".join(
                f"{part}/"
                for part in history.root.relative_to(workspace.git.top or history.root).parts
            ),
            list_path=git.reader.path if git.reader else workspace.config.features,
            log_path=git.sources.log_path,
            head=git.head,
            commits=len(git.commits),
        )
        if journal:
            journal.add_to_report(report, is_a_gate=scope.is_a_range_of_commits)
        else:
            report.notes += git.remarks(request.everywhere) + [_NO_CHECKS] * request.rerun
        verdict.tie_to_sessions(report)
        verdict.raise_doubts(report)
        scope.narrow(report)
        verdict.fold_habits(report)
        verdict.sum_up(report)
        spending.add_up(report)
        locate(report, git.text_of, steps[-1].entries if steps else [])
        if request.diffs:
            report.diffs = _diffs(history, report, [FOLDER, *git.sources.paths])
            report.images = images(workspace.home, report)
    return report


def _git_side(workspace: Workspace, history: History, request: AuditRequest) -> GitSide:
    adopted, root = workspace.home.is_set_up(), workspace.home.root
    if not (adopted or workspace.git.top):
        cause = f"{root} is neither a git repository nor a passdown project."
        raise BadInput(cause, "Name one with `passdown -C DIR audit`.")
    config = workspace.config if adopted else Config()
    plan = _followed_plan(workspace) if adopted else None
    features, progress = (
        _named(workspace, given or str(root / view)) if given or adopted else None
        for given, view in (
            (request.features, plan or config.features),
            (request.progress, config.progress),
        )
    )
    git = GitSide(
        history, config, features, progress, workspace.folder.relative_to(root).as_posix()
    )
    if (request.features or not adopted) and not git.reader:
        if not git.head:
            cause = "This repository has no commit yet."
            raise BadInput(cause, "An audit reads git history.")
        lack = features or "a plan, such as features.json, prd.json or TODO.md"
        raise BadInput(f"No commit on this branch holds {lack}.", "Name it with --features FILE.")
    if request.progress and not git.sources.log_versions:
        raise BadInput(f"No commit on this branch holds {progress}.", "Check --progress.")
    return git


def _followed_plan(workspace: Workspace) -> str | None:
    """Where the plans lie that another tool owns, if the project has no list of its own."""
    with suppress(Damaged), workspace.journal(damaged_ok=True) as journal:
        homes = [plan.home for plan in journal.state.plans.values() if plan.home.format in OWNED]
        return homes[-1].folder or homes[-1].path if homes and not journal.state.has_list else None
    return None


def _named(workspace: Workspace, path: str) -> str:
    """A path from the caller's folder, as git knows it."""
    file = (workspace.folder / path).resolve()
    if not file.is_relative_to(workspace.home.root):
        cause = f"{path} is outside {workspace.home.root}, so it has no history there."
        raise BadInput(cause, "Name its repository with `passdown -C DIR audit`.")
    return file.relative_to(workspace.home.root).as_posix()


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
