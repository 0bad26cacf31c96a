"""The part of an audit that needs nothing but git history."""

from collections.abc import Callable

from passdown.api.audit.commits.list_history import ListHistory, findings_of
from passdown.api.audit.commits.log_history import rewrites
from passdown.api.audit.commits.sources import find_sources
from passdown.api.audit.commits.steps import Step, Walker, label
from passdown.exports.audit.report import FeatureRow, Finding, SessionRow, Tally
from passdown.store.git.history import History
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput
from passdown.store.model.text import counted, some
from passdown.store.progress import Track

Explain = Callable[[Step], None] | None  # Takes out of a step what the journal accounts for.


class GitSide:
    def __init__(
        self,
        history: History,
        config: Config,
        list_name: str | None,
        log_name: str | None,
        folder: str,
    ) -> None:
        self.head = history.commit_id("HEAD")
        self.commits = history.commits(self.head) if self.head else []
        self.sources = find_sources(history, self.commits, config, list_name, log_name, folder)
        self.list_name, self.log_name = list_name, log_name
        self.findings: list[Finding] = []
        self.rows: list[SessionRow] = []
        self.features: list[FeatureRow] = []
        self.trend: list[Tally] = []
        self.notes: list[str] = []
        self._history = history
        self._walker = Walker(history, config, self.sources.paths)

    def require_list(self) -> None:
        if not self.head:
            cause = self._history.complaint() or "This repository has no commit yet."
            raise BadInput(cause, "An audit reads git history.")
        if not self.sources.list_versions:
            lack = self.list_name or "a feature list, such as features.json or prd.json"
            raise BadInput(
                f"No commit on this branch holds {lack}.", "Name it with --features FILE."
            )

    def require_log(self) -> None:
        if not self.sources.log_versions:
            raise BadInput(f"No commit on this branch holds {self.log_name}.", "Check --progress.")

    def read(self, explain: Explain, track: Track, everywhere: bool) -> None:
        commits = track(self.commits, "Reading history", len(self.commits))
        past, last = ListHistory(), None
        for last in self._walker.walk(commits, self.sources.list_versions):
            if explain:
                explain(last)
            past.add(last)
        if last and not explain:
            self._remark_on(last, past)
        self.rows, self.trend = past.rows, past.trend
        self.findings = [
            *past.findings,
            *rewrites(self._history, self.commits, self.sources.log_versions),
        ]
        self.features = [
            FeatureRow(label(e), e.description, e.steps, e.passes, "claimed" if e.passes else None)
            for e in past.entries
        ]
        if explain and last and last.file and (step := self._walker.uncommitted(last.file)):
            explain(step)
            self.findings += [
                f for f in findings_of(step) if f.kind in ("hand-edit", "no-evidence")
            ]
        if (path := self.sources.list_path) and everywhere:
            self._read_branches(path, explain)
        elif path and not explain and (count := self._history.unmerged_changes(path)):
            left_out = f"Left out: {counted(count, 'commit')} to the list on other branches."
            self.notes.append(f"{left_out} See `passdown audit --all`.")

    def _remark_on(self, last: Step, past: ListHistory) -> None:
        """The doubts about the latest list. With a journal, `init` has voiced them."""
        if not past.trend:
            raise BadInput(
                f"No version of the list can be read. {last.error}", "Mend it, or see --features."
            )
        if last.error:
            self.notes.append("The latest list cannot be read; the counts are from the one before.")
        self.notes += last.file.warnings[:3] if last.file else []
        if others := self.sources.other_lists:
            self.notes.append(f"Other lists, for --features: {some(others, 3)}.")

    def _read_branches(self, path: str, explain: Explain) -> None:
        seen: set[str] = set()
        for branch, tip in self._history.unmerged_branches().items():
            side = ListHistory()
            for step in self._walker.side_steps(f"HEAD..{tip}", path):
                if step.commit.id not in seen:
                    seen.add(step.commit.id)
                    if explain:
                        explain(step)
                    side.add(step)
            for found in side.findings:
                found.message += f" (on {branch})"
            for row in side.rows:
                row.elsewhere = f"branch {branch}"
            for claim in side.standing.values():
                claim.fate = "not merged"
            self.findings += side.findings
            self.rows += side.rows
