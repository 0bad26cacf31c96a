"""The part of an audit that reads the journal, and ties it to the commits."""

from collections.abc import Callable, Iterator

from passdown.api.audit.commits.git_side import GitSide
from passdown.api.audit.commits.steps import Step
from passdown.api.audit.commits.weakening import may_hold_tests, weakenings_in
from passdown.api.audit.events import custody, gathering
from passdown.api.audit.events.carriers import Carriers, is_journal_file
from passdown.api.audit.events.explaining import Explainer
from passdown.api.audit.events.journal_findings import found_at, journal_findings
from passdown.api.audit.events.landing import Landing, Landings
from passdown.api.audit.events.ledger import Ledger, Pass
from passdown.api.audit.reruns.rerun import Rerunner
from passdown.api.workspace import Workspace
from passdown.exports.audit.report import FeatureRow, Finding, Report, Tally
from passdown.store.git.history import Change, History
from passdown.store.model.text import counted, one_line, some


class JournalSide:
    def __init__(
        self, workspace: Workspace, history: History, git: GitSide, everywhere: bool
    ) -> None:
        self._workspace, self._history = workspace, history
        since_init = (i for i, c in enumerate(git.commits) if any(map(is_journal_file, c.changes)))
        earlier = [commit.id for commit in git.commits[: next(since_init, None)]]
        self._before_init = set(earlier)
        self._bound = [f"^{commit}" for commit in earlier[-1:]]
        commits = history.commits(git.head, *self._bound, first_parent=False) if git.head else []

        here, damage = gathering.events_here(workspace)
        self.carriers = Carriers(history, commits, {event.id for event in here})
        removed = list(self.carriers.removed())
        gone = {away.event.id for away in removed}
        self._damage = list(gathering.damage_findings(damage, told=gone))
        known = gone | {event.id for event in here}
        others = gathering.events_elsewhere(workspace, history, known, hub=everywhere)
        self._left_out = set() if everywhere else {away.event.session for away in others}
        self.ledger = Ledger(here, removed + others if everywhere else removed)
        self._explainer = Explainer(self.ledger, workspace.config, self.carriers.once_removed)
        # By the tip of each unmerged branch; None stands for this checkout.
        self._branches: dict[str | None, tuple[Carriers, Landings]] = {
            None: (self.carriers, Landings(history, commits))
        }
        init = next((c.id for c in commits if any(map(is_journal_file, c.changes))), None)
        for made in self.ledger.passes:
            made.started_from = made.started_from or init
        self._landed = [(made, self._landing(made)) for made in self.ledger.passes]

    def explain(self, step: Step) -> None:
        if step.commit.id not in self._before_init:
            self._explainer.explain(step, self.carriers.is_revert(step.commit))

    def add_to(self, report: Report) -> None:
        """Adds to a report that holds what git history alone gave."""
        ledger, state = self.ledger, self.ledger.state
        weakened = list(self._weakened_tests())
        self._place_in_time(report)
        report.findings = [
            *(found for found in report.findings if not self._is_told_better(found, weakened)),
            *weakened,
            *self._damage,
            *self.carriers.findings({made.event.id: made.claim.feature for made in ledger.passes}),
            *(f for f in journal_findings(ledger) if not ledger.was_removed(f.event)),
            *self._uncommitted_evidence(),
            *custody.late_work(ledger),
        ]
        self._cross_refer(report.findings)
        report.sessions += ledger.rows.values()
        report.custody = list(custody.chain(ledger))
        report.left_out = len(self._left_out - {None, *ledger.rows})
        report.adopted_at = ledger.events[0].at if ledger.events else ""
        report.features = [
            FeatureRow(f.id, f.description, f.steps, f.passes, f.grade) for f in state.plan
        ]
        now = sum(feature.passes for feature in state.plan), len(state.plan)
        if ledger.events and now not in [(t.passing, t.total) for t in report.trend[-1:]]:
            report.trend.append(Tally(ledger.events[-1].at, *now))
        if unknown := sum(state.unknown.values()):
            report.notes.append(
                f"Skipped: {counted(unknown, 'event')} that a newer passdown wrote."
            )

    def rerun(self, wanted: Callable[[str], bool], timeout: float | None) -> Iterator[Finding]:
        workspace = self._workspace
        due = [
            (m, landing)
            for m, landing in self._landed
            if wanted(m.event.id) and m.claim.fate != "removed"
        ]
        rerunner = Rerunner(self._history, workspace.config, timeout)
        return rerunner.rerun(due, workspace.tell, workspace.track)

    def _is_told_better(self, found: Finding, weakened: list[Finding]) -> bool:
        if found.kind == "log-rewritten":
            return any(commit.id == found.commit for commit, _ in self.carriers.removals)
        if found.kind == "tests-weakened" and not found.before_init:
            return any(other.features[0] in found.features for other in weakened)
        return False

    def _landing(self, made: Pass) -> Landing:
        away = self.ledger.away.get(made.event.id)
        carriers, landings = self._branch(away.tip if away else None)
        carrier = carriers.by_event.get(made.event.id)
        ending = self.ledger.endings.get(made.event.session or "")
        landing = landings.of(made, carrier.id if carrier else None, ending)
        made.claim.commit = landing.commit
        return landing

    def _branch(self, tip: str | None) -> tuple[Carriers, Landings]:
        if tip not in self._branches:
            commits = self._history.commits(f"{tip}", *self._bound, first_parent=False)
            self._branches[tip] = (
                Carriers(self._history, commits, set()),
                Landings(self._history, commits),
            )
        return self._branches[tip]

    def _place_in_time(self, report: Report) -> None:
        """Marks what came before `init`, and names entries by the ids that they got then."""
        ids = {one_line(f.description, 80): f.id for f in self.ledger.state.features.values()}
        for found in report.findings:
            found.before_init = found.commit in self._before_init
            found.features = [ids.get(name, name) for name in found.features]
        for row in report.sessions:
            row.before_init = row.commits[-1].id in self._before_init
        for claim in report.claims:
            claim.feature = ids.get(claim.feature, claim.feature)

    def _cross_refer(self, findings: list[Finding]) -> None:
        """Gives each finding both its commit and its session, where it has one of them."""
        sessions = {made.id: row.id for row in self.ledger.rows.values() for made in row.commits}
        code = {made.event.id: made.claim.commit for made in self.ledger.passes}
        for found in findings:
            carrier = self.carriers.by_event.get(found.event or "")
            found.commit = (
                found.commit or code.get(found.event or "") or (carrier.id if carrier else None)
            )
            found.session = found.session or sessions.get(found.commit or "")

    def _uncommitted_evidence(self) -> Iterator[Finding]:
        for made, landing in self._landed:
            is_due = (
                made.event.id in self.carriers.by_event or made.event.session in self.ledger.endings
            )
            if landing.missing and is_due and made.claim.fate == "stands":
                name = made.claim.feature
                message = f"{name} rests on changes that no commit holds: {some(landing.missing)}"
                yield found_at(made.event, "evidence-not-committed", message, [name])

    def _weakened_tests(self) -> Iterator[Finding]:
        """Over all of a session's work, which may span many commits."""
        reported: set[tuple[str | None, str]] = set()
        for made in self.ledger.passes:
            changes = {
                path: Change(*blobs)
                for path, blobs in made.fact.files.items()
                if may_hold_tests(path)
            }
            blobs = [blob for c in changes.values() for blob in (c.before, c.after) if blob]
            if not all(map(self._history.has, blobs)):
                continue  # They never reached git in that form. The commits will tell.
            found = weakenings_in(self._history, changes)
            new = [one for one in found if (made.event.session, one.subject) not in reported]
            reported.update((made.event.session, one.subject) for one in new)
            if new and made.claim.fate != "removed":
                name = made.claim.feature
                message = (
                    f"{name} passed with weaker tests: {some([one.subject for one in new], 2)}"
                )
                yield found_at(made.event, "tests-weakened", message, [name], *new)
