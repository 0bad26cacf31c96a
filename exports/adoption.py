"""What `init` and `import` report."""

from msgspec import Struct

from passdown.model.text import counted, one_line

_ORDERS_SHOWN = 8


class Order(Struct, frozen=True):
    """A line of an agent's instructions that tells it to edit a view by hand."""

    path: str
    line: int
    text: str


class Initialized(Struct, frozen=True):
    root: str
    created: bool  # False when passdown was set up already.
    features: str
    total: int
    passing: int
    progress: str
    entries: int
    base_check: str
    commit: str | None
    orders: list[Order]
    local: bool = False
    plans: int = 0  # How many are open.
    hooks: str = ""  # What became of the agent tools' hooks, or how to add them.

    def render(self) -> str:
        commit = f" (commit {self.commit[:7]})" if self.commit else ""
        lines = [f"passdown is {'' if self.created else 'already '}set up{commit}."]
        if self.total:
            plans = f" in {self.plans} plans" if self.plans > 1 else ""
            lines.append(f"Plan: {self.features}, {self.passing} of {self.total} passing{plans}.")
        if self.local:
            lines.append("Local: nothing is staged or committed, and no tracked file is written.")
        entries = "1 entry" if self.entries == 1 else f"{self.entries:,} entries"
        lines.append(f"Log: {self.progress}, {entries}.")
        lines.append(f"Base check: {self.base_check or 'off; set one with `--base-check CMD`'}.")
        lines += self.hooks.splitlines()
        if self.orders:
            lines.append("These lines order hand edits, which work but carry no evidence:")
            lines += [
                f"  {o.path}:{o.line}: {one_line(o.text, 80)}" for o in self.orders[:_ORDERS_SHOWN]
            ]
            if rest := len(self.orders[_ORDERS_SHOWN:]):
                lines.append(f"  and {counted(rest, 'other line')} (see --json)")
            lines.append("Have them say `passdown pass` and `passdown end` instead.")
        if self.total:
            return "\n".join([*lines, "Next: `passdown start`."])
        lines += [
            "There is no feature list yet."
            ' Run `passdown feature add "A user can ..." --step "..."`,',
            f"or write {self.features} and run `passdown import`:",
            '  [{"id": "F01", "description": "A user can ...", "steps": ["..."], "passes": false}]',
            "One-off work needs no plan: `passdown start --task TEXT`.",
        ]
        return "\n".join(lines)


class Imported(Struct, frozen=True):
    changes: list[str]  # Empty when all of it was known.

    def render(self) -> str:
        return "\n".join(self.changes) or "Nothing new to adopt."
