"""The one source of events: a command meets the state, and gives facts or a refusal.

Each command is in its subject's file. What a rule needs to know of git, the clock or a file is
looked up beforehand, and handed over in the command or the context.
"""

from collections.abc import Sequence

from msgspec import Struct, field

from passdown.model.config import Config
from passdown.model.event import Actor, Data
from passdown.model.masking import Masker
from passdown.model.screen import Door
from passdown.model.state import State

Facts = Sequence[Data]


class Context(Struct, frozen=True):
    """Who acts, where, and under which settings."""

    actor: Actor
    config: Config
    session: str | None = None
    worktree: str = ""
    by_hand: bool = False  # The command stands for an edit of a view, whose author is unknown.
    door: Door = field(default_factory=lambda: Door(Masker()))  # What will screen the facts.

    def mask(self, text: str) -> str:
        return self.door.masker.mask(text)


class Command(Struct, frozen=True):
    """The base of all commands."""

    def decide(self, state: State, context: Context) -> Facts:
        raise NotImplementedError


def decide(state: State, command: Command, context: Context) -> Facts:
    """Raises `Refused` or `BadInput`, or returns what is to be recorded. It changes nothing."""
    return command.decide(state, context)
