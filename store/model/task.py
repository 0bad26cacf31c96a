"""What a user asked an agent for, and the agent's own list of what is left."""

from collections.abc import Callable

from msgspec import Struct

from passdown.store.model.text import harmless

Mask = Callable[[str], str]

_TASK_CHARS, _AMENDMENT_CHARS, _TODO_CHARS = 4000, 1000, 200
_MOST_AMENDMENTS, MOST_TODOS = 20, 50


class Todo(Struct, frozen=True):
    text: str
    status: str  # pending, in_progress, completed, or a word of the tool's own.

    @classmethod
    def fit(cls, text: str, status: str, mask: Mask) -> "Todo":
        return cls(_fit(text, _TODO_CHARS, mask), _fit(status, 20, mask))


class Task(Struct, frozen=True):
    prompts: list[str] = []  # The first is the task, and the later ones amend it.
    todos: list[Todo] = []

    def __bool__(self) -> bool:
        return bool(self.prompts or self.todos)

    def __add__(self, later: "Task") -> "Task":
        """The same task further on. A prompt that both know counts once."""
        prompts = list(dict.fromkeys([*self.prompts, *later.prompts]))
        return Task(prompts[:1] + prompts[1:][-_MOST_AMENDMENTS:], later.todos or self.todos)

    def amended(self, prompt: str, mask: Mask) -> "Task":
        """With one more prompt, masked and capped."""
        if self.prompts[:1] == [first := _fit(prompt, _TASK_CHARS, mask)] or not self.prompts:
            return self + Task([first])
        later = _fit(prompt, _AMENDMENT_CHARS, mask)  # Said again, it is the latest word.
        return Task([each for each in self.prompts if each != later], self.todos) + Task([later])


def _fit(text: str, most: int, mask: Mask) -> str:
    """Masked before the cut, so that the cut hides no secret's first half."""
    text = harmless(mask(text.strip()[: most + 8000].encode(errors="replace").decode()))
    return text if len(text) <= most else text[: most - 1] + "…"
