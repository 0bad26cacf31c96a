"""The user's task as a briefing shows it."""

from collections.abc import Iterator

from passdown.store.model.task import Task
from passdown.store.model.text import harmless, one_line

_BOXES = {"completed": "[x]", "in_progress": "[in progress]", "pending": "[ ]"}


def task_lines(task: Task, width: int, most: int, task_width: int) -> Iterator[str]:
    """Users' lines are quoted or indented, so that none can pose as a line of ours."""
    if task.prompts:
        yield "Task, in the user's words:"
        quoted = harmless(task.prompts[0].strip()).replace("\n", "\n> ")
        yield f"> {_abridged(quoted, task_width)}"
    if later := task.prompts[1:]:
        yield "Later, the user said:"
        # "continue" and "yes" give way to the corrections, and the middle to both ends.
        by_worth = sorted(range(len(later)), key=lambda n: (len(later[n]) > 15, n < most // 2, n))
        shown = sorted(by_worth[-most - 2 :])
        yield from (f"- {_abridged(one_line(later[n]), width * 2)}" for n in shown)
        if len(later) > len(shown):
            yield f"  ({len(later) - len(shown)} more with --json)"
    if task.todos:
        yield "To-do list, as the agent said:"
        by_need = sorted(task.todos, key=lambda todo: todo.status == "completed")[: most * 2]
        for todo in [todo for todo in task.todos if todo in by_need][: most * 2]:
            box = _BOXES.get(todo.status) or f"[{one_line(todo.status, 20)}]"
            yield f"- {box} {one_line(todo.text, width)}"
        if len(task.todos) > len(by_need):
            yield f"  ({len(task.todos) - len(by_need)} more with --json)"


def _abridged(text: str, width: int) -> str:
    """The middle goes, since a request often comes after a long paste."""
    if len(text) <= width:
        return text
    return f"{text[: width * 2 // 3]} […cut; whole with --json…] {text[-width // 3 :]}"
