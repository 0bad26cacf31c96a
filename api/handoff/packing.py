"""What a sender asks to have packed. Programs import it from here, so this name stays."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct


class Portable(Struct, kw_only=True, frozen=True):
    """Asks for the portable form. Paths are relative to the folder that the project was opened in.

    `leave_out` and `allow_secrets` hold files, folders or globs.
    """

    file: str | Path
    base: str | None = None  # A revision that the receiver has. By default, what the remotes have.
    whole_history: bool = False
    activity: bool = False
    leave_out: Sequence[str] = ()
    allow_secrets: Sequence[str] = ()
