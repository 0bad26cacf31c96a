"""The settings in `.passdown/config.toml`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, json

Seconds = Annotated[float, Meta(gt=0, le=10**7)]


class Config(Struct, frozen=True):
    # Where the views are, from the project's root.
    features: str = "features.json"
    progress: str = "progress.txt"
    handoff: str = "HANDOFF.md"
    commit_handoff: bool = False

    # Checks.
    base_check: str = ""
    base_check_timeout: Seconds = 300
    check_timeout: Seconds = 1800
    not_code: list[str] = []  # Glob patterns that the fingerprint leaves out.
    rerun_setup: str = ""
    default_verify: str = ""  # For features that have no `verify` command.
    check_wrapper: str = ""
    recheck_budget: Seconds = 120
    prove: bool = True

    # Rules.
    allow_set_back: bool = True
    plan_changes: Literal["human", "anyone"] | None = None  # Left out, it is a person's.
    strict: bool = False
    hand_edits: Literal["adopt", "restore"] = "adopt"

    # A list's dialect, where passdown cannot tell it.
    id_key: str = ""
    description_key: str = ""
    steps_key: str = ""
    status_key: str = ""
    passing_words: list[str] = []
    failing_words: list[str] = []

    # Privacy.
    mask: list[str] = []  # Further patterns of secrets.
    capture_prompts: bool = True
    share_prompts: bool = False
    # Teams.
    trunk: str = ""
    commit_format: str = ""
    hub: str = ""
    max_workers: Annotated[int, Meta(gt=0)] = 18
    heartbeat_interval: Seconds = 300
    worker_setup: str = ""
    gate: str = ""  # At a landing, it stands in for the checks of the landed features.

    def verify_of(self, own: str | None) -> str | None:
        """The command that proves a feature whose own `verify` is this."""
        return own or self.default_verify or None

    @property
    def views(self) -> list[str]:
        return [self.features, self.progress, self.handoff]

    @property
    def committed_views(self) -> list[str]:
        return self.views if self.commit_handoff else [self.features, self.progress]


def describe_change(key: str, old: object, new: object) -> str:
    old, new = (json.encode(value).decode() for value in (old, new))
    return f"`{key}` went from {old} to {new}".replace("from null", "from its default")
