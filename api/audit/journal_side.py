"""The part of an audit that reads the journal, and ties it to the commits."""

from collections.abc import Callable

from passdown.api.audit.case import Case
from passdown.api.audit.commits.git_side import GitSide
from passdown.api.audit.commits.suites import may_hold_tests, weakenings_in
from passdown.api.audit.events import whereabouts
from passdown.api.audit.events.anchors import Anchors
from passdown.api.audit.events.carriers import Carriers, is_journal_file
from passdown.api.audit.events.chronicle import Chronicle, RecordedPass
from passdown.api.audit.events.explainer import Explainer
from passdown.api.audit.reruns.rerun import Rerunner
from passdown.api.workspace import Workspace
from passdown.exports.audit.report import FeatureRow, Finding, Report, Tally
from passdown.store.git.history import Change, History
from passdown.store.model.text import counted, one_line


class JournalSide:
    def __init__(
        self, workspace: Workspace, history: History, git: GitSide, everywhere: bool
    ) -> None:
        self._workspace, self._history, self._git = workspace, history, git
        since_init = (i for i, c in enumerate(git.commits) if any(map(is_journal_file, c.changes)))
        earlier = [commit.id for commit in git.commits[: next(since_init, None)]]
        self._before_init = set(earlier)
        self._bound = [f"^{commit}" for commit in earlier[-1:]]
        commits = history.commits(git.head, *self._bound, first_parent=False) if git.head else []

        here, self._damage = whereabouts.events_here(workspace)
        self.carriers = Carriers(history, commits, {event.id for event in here})
        removed = list(self.carriers.removed())
        known = {event.id for event in here} | {away.event.id for away in removed}
        others = whereabouts.events_elsewhere(workspace, history, known, hub=everywhere)
        self._left_out = set() if everywhere else {away.event.session for away in others}
        self.chronicle = Chronicle(here, removed + others if everywhere else removed)
        # By the tip of each unmerged branch; None stands for this checkout.
        self._branches: dict[str | None, tuple[Carriers, Anchors]] = {
            None: (self.carriers, Anchors(history, commits))
        }
        init = next((c.id for c in commits if any(map(is_journal_file, c.changes))), None)
        for made in self.chronicle.passes:
            made.started_from = made.started_from or init
            self._tie_to_git(made)

    def add_to_case(self, case: Case) -> None:
        """Also takes out of its steps what the journal accounts for."""
        explainer = Explainer(self.chronicle, self._workspace.config, self.carriers.once_removed)
        case.chronicle, case.removals, case.damage = (
            self.chronicle,
            self.carriers.removals,
            self._damage,
        )
        case.hand_edits = [
            explainer.explain(step, self.carriers.is_revert(step.commit))
            for step in (*case.steps, self._git.walker.uncommitted())
            if step and step.commit.id not in self._before_init
        ]

    def add_to_report(self, report: Report) -> None:
        chronicle, state = self.chronicle, self.chronicle.state
        self._place_in_time(report)
        self._cross_refer(report.findings)
        report.sessions += chronicle.rows.values()
        report.custody = chronicle.custody
        report.left_out = len(self._left_out - {None, *chronicle.rows})
        report.adopted_at = chronicle.events[0].at if chronicle.events else ""
        report.features = [
            FeatureRow(f.id, f.description, f.steps, f.passes, f.grade) for f in state.plan
        ]
        now = sum(feature.passes for feature in state.plan), len(state.plan)
        if chronicle.events and now not in [(t.passing, t.total) for t in report.trend[-1:]]:
            report.trend.append(Tally(chronicle.events[-1].at, *now))
        if unknown := sum(state.unknown.values()):
            report.notes.append(
                f"Skipped: {counted(unknown, 'event')} that a newer passdown wrote."
            )

    def rerun(self, wanted: Callable[[str], bool], timeout: float | None) -> None:
        workspace, passes = self._workspace, self.chronicle.passes
        due = [made for made in passes if wanted(made.event.id) and made.claim.fate != "removed"]
        Rerunner(self._history, workspace.config, timeout).rerun(
            due, workspace.tell, workspace.track
        )

    def _tie_to_git(self, made: RecordedPass) -> None:
        away = self.chronicle.away.get(made.event.id)
        carriers, anchors = self._branch(away.tip if away else None)
        carrier = carriers.by_event.get(made.event.id)
        anchors.tie(
            made,
            carrier.id if carrier else None,
            self.chronicle.endings.get(made.event.session or ""),
        )
        tests = {p: Change(*blobs) for p, blobs in made.fact.files.items() if may_hold_tests(p)}
        # Where they never reached git in that form, the commits will tell.
        if all(self._history.has(b) for c in tests.values() for b in (c.before, c.after) if b):
            made.weakenings = weakenings_in(self._history, tests)

    def _branch(self, tip: str | None) -> tuple[Carriers, Anchors]:
        if tip not in self._branches:
            commits = self._history.commits(f"{tip}", *self._bound, first_parent=False)
            self._branches[tip] = (
                Carriers(self._history, commits, set()),
                Anchors(self._history, commits),
            )
        return self._branches[tip]

    def _place_in_time(self, report: Report) -> None:
        """Marks what came before `init`, and names entries by the ids that they got then."""
        ids = {one_line(f.description, 80): f.id for f in self.chronicle.state.features.values()}
        for found in report.findings:
            found.before_init = found.commit in self._before_init and not found.event
            found.features = [ids.get(name, name) for name in found.features]
        for row in report.sessions:
            row.before_init = row.commits[-1].id in self._before_init
        for claim in report.claims:
            claim.feature = ids.get(claim.feature, claim.feature)

    def _cross_refer(self, findings: list[Finding]) -> None:
        """Gives each finding both its commit and its session, where it has one of them."""
        sessions = {made.id: row.id for row in self.chronicle.rows.values() for made in row.commits}
        code = {made.event.id: made.claim.commit for made in self.chronicle.passes}
        for found in findings:
            carrier = self.carriers.by_event.get(found.event or "")
            found.commit = (
                found.commit or code.get(found.event or "") or (carrier.id if carrier else None)
            )
            found.session = found.session or sessions.get(found.commit or "")
