"""Time and memory to take in a plan in which every task has changed, at two sizes."""

import json
import os
from collections.abc import Callable

from benchmarks.bench import Bench, peak_megabytes, run

SIZES = (3_000, 30_000)

Tasks = list[tuple[int, str, bool]]


def _markdown(tasks: Tasks) -> str:
    return "".join(f"- [{'x' if done else ' '}] {title}\n" for _, title, done in tasks)


def _task_master(tasks: Tasks) -> str:
    rows = [
        {"id": number, "title": title, "status": "done" if done else "pending"}
        for number, title, done in tasks
    ]
    return json.dumps({"master": {"tasks": rows}}, indent=2)


def _list(tasks: Tasks) -> str:
    rows = [{"id": f"F{n}", "description": title, "passes": done} for n, title, done in tasks]
    return json.dumps(rows, indent=2)


FORMATS = {
    "TODO.md": _markdown,
    ".taskmaster/tasks/tasks.json": _task_master,
    "features.json": _list,
}


def measure(bench: Bench) -> dict[str, float]:
    figures = {}
    for path, text_of in FORMATS.items():
        for size in SIZES:
            figures |= _one_plan(bench, path, text_of, size)
    return figures


def _one_plan(
    bench: Bench, path: str, text_of: Callable[[Tasks], str], size: int
) -> dict[str, float]:
    """Every task is reworded, and then every task is ticked. A change can be taken in only once."""
    name = path.rpartition("/")[2]
    folder = bench.scratch / f"plan-{size}-{name}"
    file = folder / path
    file.parent.mkdir(parents=True)

    def write(words: str, done: bool) -> None:
        file.write_text(text_of([(n, words.format(n), done) for n in range(1, size + 1)]))

    write("Build part {} of the shop", False)
    for git in (["init"], ["add", "-A"], ["commit", "-qm", "Start"]):
        run(["git", *git], folder)
    run(bench.passdown("init"), folder)
    with (folder / ".passdown/config.toml").open("a") as config:
        config.write('plan_changes = "anyone"\n')
    figures = {}
    for change, done in {"reworded": False, "ticked": True}.items():
        write("Build part {} of the new shop", done)
        started = _cpu_seconds()
        megabytes = peak_megabytes(bench.passdown("import"), folder)
        label = f"{name}, {size:,} tasks {change}"
        figures |= {f"{label}, CPU s": _cpu_seconds() - started, f"{label}, peak MB": megabytes}
    return figures


def _cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system
