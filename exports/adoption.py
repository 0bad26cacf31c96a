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


class Imported(Struct, frozen=True):
    changes: list[str]  # Empty when all of it was known.


def initialized_text(done: Initialized) -> str:
    commit = f" (commit {done.commit[:7]})" if done.commit else ""
    lines = [f"passdown is {'' if done.created else 'already '}set up{commit}."]
    if done.total:
        plans = f" in {done.plans} plans" if done.plans > 1 else ""
        lines.append(f"Plan: {done.features}, {done.passing} of {done.total} passing{plans}.")
    if done.local:
        lines.append("Local: nothing is staged or committed, and no tracked file is written.")
    entries = "1 entry" if done.entries == 1 else f"{done.entries:,} entries"
    lines.append(f"Log: {done.progress}, {entries}.")
    lines.append(f"Base check: {done.base_check or 'off; set one with `--base-check CMD`'}.")
    if done.orders:
        lines.append("These lines order hand edits, which work but carry no evidence:")
        lines += [
            f"  {o.path}:{o.line}: {one_line(o.text, 80)}" for o in done.orders[:_ORDERS_SHOWN]
        ]
        if rest := len(done.orders[_ORDERS_SHOWN:]):
            lines.append(f"  and {counted(rest, 'other line')} (see --json)")
        lines.append("Have them say `passdown pass` and `passdown end` instead.")
    if done.total:
        return "\n".join([*lines, "Next: `passdown start`."])
    lines += [
        'There is no feature list yet. Run `passdown feature add "A user can ..." --step "..."`,',
        f"or write {done.features} and run `passdown import`:",
        '  [{"id": "F01", "description": "A user can ...", "steps": ["..."], "passes": false}]',
        "One-off work needs no plan: `passdown start --task TEXT`.",
    ]
    return "\n".join(lines)


def imported_text(done: Imported) -> str:
    return "\n".join(done.changes) or "Nothing new to adopt."
