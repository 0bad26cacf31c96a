"""The two prompts of `run`, ours or the user's."""

import sys
from pathlib import Path
from string import Template

from msgspec import Struct

from passdown.exports.agents.setup import template
from passdown.exports.logs.reader import decode_prose
from passdown.exports.views.status import Status
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput
from passdown.store.model.text import MAX_TEXT_BYTES, harmless

File = str | Path | None
_RECHECK = " Then run `passdown recheck`, and mend any earlier feature that it sets back."


class Prompts(Struct, frozen=True):
    goal: str
    initializer: str
    coding: str

    @classmethod
    def read(cls, goal: File, initializer: File, coding: File) -> "Prompts":
        return cls(
            _read(goal),
            _read(initializer) or template("initializer.md"),
            _read(coding) or template("coding.md"),
        )

    def write(self, status: Status, config: Config, loop_rechecks: bool) -> str:
        """The initializer's prompt until there is a feature, and then the coder's."""
        prompt = Template(self.coding if status.feature else self.initializer).safe_substitute(
            goal=self.goal,
            briefing=status.briefing,
            feature=status.feature.id if status.feature else "",
            list=config.features,
            recheck="" if loop_rechecks else _RECHECK,
        )
        return harmless(prompt)


def _read(file: File) -> str:
    if file is None:
        return ""
    try:
        with open(sys.stdin.fileno() if file == "-" else file, "rb", closefd=file != "-") as source:
            content = source.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{file} cannot be read: {error.strerror}.", "Check the path.") from None
    if len(content) > MAX_TEXT_BYTES:
        cause = f"{file} is over the limit of 64 KB."
        raise BadInput(cause, "Give a short file that tells the agent to read this one.")
    if not (text := decode_prose(content, str(file))[0].removeprefix("\ufeff").strip()):
        raise BadInput(f"{file} is empty.", "Say in it what the agent should do.")
    return text
