"""A plan opens or closes, and passdown follows the file that another tool keeps it in."""

from msgspec import Struct

from passdown.store.model import ids
from passdown.store.model.event import Event, Fact
from passdown.store.model.state import Plan, PlanHome, State


class PlanOpened(Fact, frozen=True):
    """A plan is followed. Said again, it reopens the plan, or gives it a new home."""

    TYPE = "plan.opened"
    plan: str
    home: PlanHome

    def describe(self) -> str:
        return f"{self.plan}: {self.home.path}"

    def evolve(self, state: State, event: Event) -> None:
        plan = state.plans.setdefault(self.plan, Plan(self.plan, self.home))
        plan.home, plan.is_open, plan.version = self.home, True, event.id
        state.drafted_after = None
        if plan.closed_with:
            for feature in filter(None, map(state.feature, plan.closed_with)):
                feature.retired = False
            plan.closed_with = []
            ids.give_all(state)


class FileCopy(Struct, frozen=True, omit_defaults=True):
    """A file's text: whole, or as changes to the lines of the whole copy in the event `base`."""

    text: str = ""
    encoding: str = "UTF-8"
    base: str | None = None
    changes: list[tuple[int, int, str]] = []


class PlanRead(Fact, frozen=True):
    """A plan's files are not as they were. The events just before say what has changed."""

    TYPE = "plan.read"
    plan: str
    summary: str
    copies: dict[str, FileCopy | None] = {}  # By path. None for a file that has left the plan.
    commit: str | None = None
    events: int = 0  # How many events, just before this one, this reading made.

    def describe(self) -> str:
        return f"{self.plan}: {self.summary}"

    def evolve(self, state: State, event: Event) -> None:
        if plan := state.plans.get(self.plan):
            for path, copy in self.copies.items():
                plan.copies[path] = event.id
                if copy is None:
                    del plan.copies[path]


class PlanClosed(Fact, frozen=True):
    """A plan's features leave the count, with their marks. Their ids are free again."""

    TYPE = "plan.closed"
    plan: str
    why: str
    features: list[str]
    may_return: bool = False  # Its tool put it away, and may bring it back.
    list_path: str = ""  # For the JSON list, which has no name until it closes.

    def describe(self) -> str:
        return f"{self.plan}: {self.why}"

    def evolve(self, state: State, event: Event) -> None:
        home = PlanHome(self.list_path, "json")
        plan = state.plans.setdefault(self.plan, Plan(self.plan, home))
        plan.is_open, plan.may_return, plan.closed_with = False, self.may_return, self.features
        for feature in filter(None, map(state.feature, self.features)):
            feature.plan, feature.retired = self.plan, True
        for feature in state.features.values() if self.list_path else ():
            feature.plan = feature.plan or (self.plan if feature.retired else "")
        ids.give_all(state)
