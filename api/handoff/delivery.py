"""Restores a packet's commits and unfinished work in the receiver's checkout."""

from contextlib import ExitStack

from passdown.api.handoff import handed_over
from passdown.api.handoff.arrivals import Arrival
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.exports.packets.reports import Applied
from passdown.store.disk import read_if_there
from passdown.store.git.code import printable
from passdown.store.git.transfer import switchover
from passdown.store.git.transfer.merge import Planner
from passdown.store.model.errors import Refused
from passdown.store.places import CONFIG


def restore(workspace: Workspace, arrival: Arrival, undo: ExitStack) -> Applied:
    """Closing `undo` puts the checkout back as it was."""
    found, bench, work, sent = arrival.found, arrival.bench, arrival.work, arrival.found.offer.code
    if bench is None:
        raise Refused("There is no git repository here to restore the work in.", "Run `git init`.")
    if work is None or found.archive is None:
        raise Refused(
            f"This clone lacks the commit that the packet builds on, {(sent.base or '')[:12]}.",
            "Nothing was changed. Run `git fetch`, or ask for a packet made with --whole-history.",
        )
    views, sent_from_here = [], {}
    if workspace.home.is_set_up():
        views = workspace.config.views
        # Every write adopts hand edits first. After this empty one, the views may be overwritten.
        with transaction(workspace) as tx:
            sent_from_here = handed_over.recall(tx.journal, found.archive.events)
    planner = Planner(bench, [bench.inner + view for view in views], sent_from_here)
    plan = planner.plan(sent.head, work, f"Merge handoff packet {found.id[:7]}")
    known = [f"^{bench.head}"] if bench.head else []
    commits = int(bench.line("rev-list", "--count", sent.head, *known, "--")) if sent.head else 0
    switchover.apply(bench, plan, undo)
    if not workspace.home.is_set_up():
        cause = "Neither this checkout nor the packet's code has passdown set up."
        raise Refused(cause, "Nothing was changed. Ask the sender to commit `.passdown/`.")
    if bench.inner + CONFIG in plan.rewritten:
        workspace.tell(f"The packet brought a new {CONFIG}. `start` runs its base check.")
    _save_aside(workspace, [view for view in workspace.config.views if view not in views])
    restored = [printable(path.removeprefix(bench.inner)) for path in plan.after.unfinished]
    return Applied(plan.head, commits, plan.merged, restored)


def _save_aside(workspace: Workspace, new_views: list[str]) -> None:
    """The packet's config can make a view of a file that holds the receiver's own words."""
    home = workspace.home
    for view in new_views:
        content = read_if_there(home.inside(view))
        if content and workspace.git.ask("status", "--porcelain", "--ignored", f":(literal){view}"):
            home.make_local()
            workspace.tell(f"{view} is a view now. Yours is in {home.save_aside(view, content)}.")
