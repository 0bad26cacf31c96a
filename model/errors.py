"""Every expected failure: a cause, the command that mends it, and an exit code."""


class PassdownError(Exception):
    """The base of all errors that passdown raises on purpose.

    The wording of `cause` and `hint` may change. Programs go by `code`, which does not.
    """

    code = "failed"
    exit_code = 1

    def __init__(self, cause: str, hint: str = "", *, code: str = "") -> None:
        super().__init__(f"{cause} {hint}".strip())
        self.cause = cause
        self.hint = hint
        if code:
            self.code = code


class Refused(PassdownError):
    """A rule says no. Each rule gives a `code` of its own."""

    code = "refused"


class Damaged(PassdownError):
    """Something that passdown stored is not as it was written."""

    code = "damaged"

    def __init__(self, cause: str, hint: str = "Run `passdown rebuild`.") -> None:
        super().__init__(cause, hint)


class BadInput(PassdownError):
    """Wrong usage, or input that cannot be read."""

    code = "bad-input"
    exit_code = 2


class EnvironmentFailed(PassdownError):
    """The disk, git or a server let us down."""

    code = "environment-failed"
    exit_code = 3


class Interrupted(PassdownError):
    """Ctrl-C, as the command line reports it. The API lets `KeyboardInterrupt` through."""

    code = "interrupted"
    exit_code = 130

    def __init__(self) -> None:
        super().__init__("Interrupted.")


# How a hub fails. No message holds its password.


class HubFailed(EnvironmentFailed):
    """The hub cannot be reached, or cannot be used."""

    code = "hub-failed"


class HubReadOnly(HubFailed):
    """We may read the hub, and not write to it."""

    code = "hub-read-only"
