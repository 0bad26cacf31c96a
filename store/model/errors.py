"""Every expected failure: a cause, the command that mends it, and an exit code."""


class PassdownError(Exception):
    """The base of all errors that passdown raises on purpose."""

    exit_code = 1

    def __init__(self, cause: str, hint: str = "") -> None:
        super().__init__(f"{cause} {hint}".strip())
        self.cause = cause
        self.hint = hint


class Refused(PassdownError):
    """A rule says no."""


class Damaged(PassdownError):
    """Something that passdown stored is not as it was written."""

    def __init__(self, cause: str, hint: str = "Run `passdown rebuild`.") -> None:
        super().__init__(cause, hint)


class BadInput(PassdownError):
    """Wrong usage, or input that cannot be read."""

    exit_code = 2


class EnvironmentFailed(PassdownError):
    """The disk, git or a server let us down."""

    exit_code = 3
