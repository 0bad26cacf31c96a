"""Carries out a plan: all of it, or none.

Files change first, then the index, then HEAD. Each file is at all times as it was, absent or as
planned, so after a kill the same plan can be made again, and it finishes the job.
"""

import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from passdown.store.git.command import join_paths
from passdown.store.git.transfer.merge import Transfer
from passdown.store.git.transfer.workbench import Listing, Workbench, index_rows


def apply(bench: Workbench, plan: Transfer, undo: ExitStack) -> None:
    """Pushes onto `undo` all that it takes to put the checkout back."""
    staged, files = bench.load(plan.after.staged), bench.load(plan.after.files)
    bench.keep([staged, files, *filter(None, [plan.head])])

    def stage(listing: Listing) -> None:
        rows = index_rows(listing, plan.paths, len(files))
        bench.real.run("update-index", "-z", "--index-info", stdin=rows)

    stage(plan.before.staged)  # Changes nothing, and finds a locked index before a file is touched.
    undo.callback(_refresh, bench)
    undo.callback(_back_up(bench, plan))
    _remove(bench, [path for path in plan.rewritten if path not in plan.after.files])
    bench.run("checkout-index", "--force", "-z", "--stdin", stdin=join_paths(plan.written))
    stage(plan.after.staged)
    undo.callback(stage, plan.before.staged)
    if plan.head and plan.head != bench.head:
        # The reflog's last words tell a session that these commits are not its own.
        reason = f"passdown handoff: {'Merge' if plan.merged else 'Fast-forward'}"
        bench.real.run("update-ref", "-m", reason, "HEAD", plan.head, bench.head or "")
        back = ("HEAD", bench.head) if bench.head else ("-d", "HEAD")
        undo.callback(bench.real.run, "update-ref", *back)
    _refresh(bench)


def _back_up(bench: Workbench, plan: Transfer) -> Callable[[], None]:
    """Copies the files that will change, and returns the function that puts them back."""
    present = [p for p in plan.rewritten if p in plan.before.files and bench.is_file(p)]
    copies = {path: bench.scratch / f"before-{number}" for number, path in enumerate(present)}
    for path, copy in copies.items():
        shutil.copy2(bench.root / path, copy, follow_symlinks=False)

    def put_back() -> None:
        _remove(bench, plan.rewritten)
        for path, copy in copies.items():
            (bench.root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(copy, bench.root / path, follow_symlinks=False)

    return put_back


def _remove(bench: Workbench, paths: list[str]) -> None:
    """Deletes files, never through a link, and the folders that this leaves empty."""
    for path in paths:
        folders = [bench.root / folder for folder in Path(path).parents[:-1]]
        if bench.is_file(path) and not any(folder.is_symlink() for folder in folders):
            (bench.root / path).unlink()
            with suppress(OSError):
                for folder in folders:
                    if folder != Path.cwd():
                        folder.rmdir()


def _refresh(bench: Workbench) -> None:
    bench.real.run("update-index", "-q", "--unmerged", "--refresh")
