"""The part of an audit that needs nothing but git history."""

from passdown.api.audit.commits.sources import find_sources
from passdown.api.audit.commits.steps import Step
from passdown.api.audit.commits.walker import Walker
from passdown.store.git.history import History
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput
from passdown.store.model.text import counted, some
from passdown.store.progress import Track


class GitSide:
    def __init__(
        self,
        history: History,
        config: Config,
        list_name: str | None,
        log_name: str | None,
        folder: str,
    ) -> None:
        self._history = history
        self.head = history.commit_id("HEAD")
        self.commits = history.commits(self.head) if self.head else []
        self.sources = find_sources(history, self.commits, config, list_name, log_name, folder)
        self.walker = Walker(history, config, self.sources.paths)

    def steps(self, track: Track) -> list[Step]:
        versions = self.sources.list_versions
        return list(
            track(self.walker.walk(self.commits, versions), "Reading history", len(versions))
        )

    def unmerged_steps(self) -> list[list[Step]]:
        """For each branch that HEAD does not contain, the steps that no earlier one has."""
        branches: list[list[Step]] = []
        seen: set[str] = set()
        for branch, tip in self._history.unmerged_branches().items():
            steps = self.walker.branch_steps(f"HEAD..{tip}", self.sources.list_path or "")
            branches.append([step for step in steps if step.commit.id not in seen])
            for step in branches[-1]:
                seen.add(step.commit.id)
                for part in (step, *step.parts):
                    part.branch = branch
        return branches

    def remarks(self, steps: list[Step], everywhere: bool) -> list[str]:
        """The doubts about the latest plan file. With a journal, `init` has voiced them."""
        notes = self.walker.file.warnings[:3] if self.walker.file else []
        if all(step.error for step in steps):
            cause = f"No version of the list can be read. {steps[-1].error}"
            raise BadInput(cause, "Mend it, or see --features.")
        if steps[-1].error:
            notes = ["The latest list cannot be read; the counts are from the one before."]
        if others := self.sources.other_lists:
            notes.append(f"Other lists, for --features: {some(others, 3)}.")
        if not everywhere and (
            count := self._history.unmerged_changes(self.sources.list_path or "")
        ):
            left_out = f"Left out: {counted(count, 'commit')} to the list on other branches."
            notes.append(f"{left_out} See `passdown audit --all`.")
        return notes
