"""Takes in the prompts and the to-do lists that hooks report."""

import os

from passdown.api.vendors import vendor_named
from passdown.api.vendors.moment import OURS, Moment
from passdown.api.workspace import Workspace
from passdown.exports.resume.tag import own_words, predecessor
from passdown.store.local import tasks
from passdown.store.model.task import MOST_TODOS, Task, Todo

UNATTENDED = "PASSDOWN_RUN"  # Set by `run`, whose prompts are its own and no user's.


def prompt(workspace: Workspace, moment: Moment, *, in_session: bool) -> None:
    if moment.prompt.startswith(OURS) or UNATTENDED in os.environ or not moment.conversation:
        return
    prompts = _resumed_prompts(workspace, moment.prompt)
    before, mask = tasks.latest_chat(workspace.local), workspace.secrets().mask
    with tasks.changed(workspace.local, moment.conversation) as chat:
        if chat.state == "done" and not in_session:
            chat.prompts, chat.todos = [], {}
        elif not chat.prompts and before and before.state == "cut":
            chat.prompts, chat.todos = before.prompts, before.todos
        task = chat.task
        for each in prompts:
            task = task.amended(each, mask)
        chat.prompts, chat.state = task.prompts, "open"


def todos(workspace: Workspace, moment: Moment) -> None:
    if moment.conversation:
        mask = workspace.secrets().mask
        with tasks.changed(workspace.local, moment.conversation) as chat:
            after = vendor_named(moment.tool).todos_after(chat.todos, *moment.tool_call)
            kept = {
                id[:80]: Todo.fit(*item, mask) for id, item in list(after.items())[-MOST_TODOS:]
            }
            chat.todos = {ascii(id)[1:-1]: (todo.text, todo.status) for id, todo in kept.items()}


def fitted(workspace: Workspace, prompts: list[str], listed: list[tuple[str, str]]) -> Task:
    mask = workspace.secrets().mask
    task = Task([], [Todo.fit(*item, mask) for item in listed[-MOST_TODOS:]])
    for each in prompts[:1] + prompts[1:][-50:]:
        task = task.amended(each, mask)
    return task


def _resumed_prompts(workspace: Workspace, text: str) -> list[str]:
    """The briefing of `resume --with` stands for the prompts of the conversation that it is of."""
    if not (link := predecessor(text)):
        return [text]
    from passdown.api.resume.choice import resume
    from passdown.store.model.errors import PassdownError

    try:
        resumed = resume(workspace, link[1])
    except PassdownError:
        return [text]
    return [resumed.task or text, *resumed.amendments[-50:], *filter(None, [own_words(text)])]
