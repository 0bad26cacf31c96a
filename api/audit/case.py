"""All that an audit has gathered, for the rules to judge."""

from msgspec import Struct, field

from passdown.api.audit.commits.log_history import LogLoss
from passdown.api.audit.commits.steps import Step
from passdown.api.audit.events.chronicle import Chronicle, Removal
from passdown.api.audit.events.explainer import HandEdit
from passdown.store.recovery.problem import Problem


class Case(Struct):
    steps: list[Step] = []  # The commits to the plan file, oldest first.
    log_losses: list[LogLoss] = []
    # Without a journal, the rest is empty.
    chronicle: Chronicle = field(default_factory=lambda: Chronicle([]))
    hand_edits: list[HandEdit] = []  # Those that no command has come across yet.
    removals: list[Removal] = []
    damage: list[Problem] = []

    @property
    def passing_steps(self) -> list[Step]:
        """The commits that made passes, those of merged branches too."""
        return [part for step in self.steps for part in (*step.parts, step) if part.passes]
