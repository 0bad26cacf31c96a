"""What `blame` found, and its text."""

from typing import Literal

from msgspec import Struct

from passdown.exports.recheck import last_lines
from passdown.store.model.state import session_number
from passdown.store.model.text import one_line


class Blame(Struct):
    feature: str
    command: str
    outcome: Literal["broken", "still succeeds", "flaky", "could not run"]
    detail: str
    commit: str | None = None  # The one that broke it.
    session: str | None = None  # None too for a commit that was made outside every session.
    subject: str | None = None
    output: str = ""


def blame_text(blame: Blame) -> str:
    check = f"`{one_line(blame.command, 80)}`"
    if blame.commit is None:
        says = "is flaky" if blame.outcome == "flaky" else blame.outcome
        lines = [f"{blame.feature}: {check} {says}: {blame.detail}."]
    else:
        whose = f"session {session_number(blame.session)}" if blame.session else "no session"
        lines = [
            f"{blame.feature} was broken by {blame.commit[:7]}, in {whose}: {blame.subject}",
            f"{check} fails there ({blame.detail}), and succeeds on the commit before.",
        ]
    return "\n".join([*(one_line(line, 500) for line in lines), *last_lines(blame.output)])
