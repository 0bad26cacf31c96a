"""What users call things: the names of keys, and the words for a status or a priority."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct

from passdown.store.model.config import Config

Meaning = Literal["passing", "failing", "held", "unknown"]

# All names and words are in the form that `fold` gives, best first.
IDS = ("id", "featureid", "storyid", "taskid", "testid")
TITLES = ("title", "name")
DESCRIPTIONS = ("description", "desc", "behavior", "behaviour", "uservisiblebehavior")
LAST_RESORTS = ("feature", "summary", "story", "task", "requirement", "test", "text", "描述")
STEPS = (
    *("steps", "acceptancecriteria", "teststeps", "verificationsteps", "stepstoverify"),
    *("verification", "acceptance", "criteria", "expectedbehavior"),
)
FLAGS = ("passes", "passing", "passed", "pass")
STATUSES = ("status",)
OTHER_STATUSES = ("state", "done", "completed", "complete", "implemented")
DEPENDENCIES = ("dependson", "dependencies", "blockedby", "deps")

_WORDS: dict[Meaning, str] = {
    "passing": "true yes 1 passing passes passed pass done completed complete finished verified "
    "✅ ✓ ✔ 完成 已完成 通过 已通过",
    "failing": "false no 0 none failing fails failed fail pending todo open new planned proposed "
    "backlog ready notstarted inprogress wip doing started implementing partial incomplete "
    "notdone readyforqa review inreview testing needsfix broken locked ❌ 未完成 未开始 进行中",
    "held": "blocked deferred superseded onhold postponed skipped cancelled canceled dropped "
    "wontfix obsolete",
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_RANKS = (
    "critical highest urgent blocker",
    "high must musthave",
    "medium normal should shouldhave",
    "low could couldhave nicetohave",
    "lowest",
)
_PRIORITIES = {word: rank for rank, words in enumerate(_RANKS) for word in words.split()}


@lru_cache(maxsize=4096)
def fold(word: str) -> str:
    """`Not-Started`, `not_started` and `notStarted` are one word."""
    return "".join(c for c in word.casefold() if c not in "_- \t\ufe0f")


class Keys(Struct, frozen=True):
    """Which key of an entry holds what."""

    id: str | None = "id"
    category: str | None = "category"
    description: str | None = "description"
    detail: str | None = None  # The description, where a title stands in its place.
    steps: str | None = "steps"
    verify: str | None = "verify"
    depends_on: str | None = "depends_on"
    priority: str | None = "priority"
    status: tuple[str, ...] = ("passes",)


class Dialect:
    """The usual names and words, with those from config before them."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._known: dict[tuple[str, ...], Keys] = {}
        self._meanings = dict(_MEANINGS)
        self._meanings.update((fold(word), "passing") for word in config.passing_words)
        self._meanings.update((fold(word), "failing") for word in config.failing_words)

    def keys(self, raw: dict[str, Any]) -> Keys:
        names = tuple(raw)
        if names not in self._known:
            self._known[names] = self._assign(names)
        return self._known[names]

    def is_feature(self, value: Any) -> bool:
        keys = self.keys(value) if type(value) is dict else None
        return bool(keys and (keys.description or keys.id or keys.status))

    def meaning(self, value: Any) -> Meaning:
        if isinstance(value, dict | list):
            return "unknown"
        return self._meanings.get(fold(str(value)) or "none", "unknown")

    def _assign(self, names: tuple[str, ...]) -> Keys:
        folded = {fold(name): name for name in reversed(names)}

        def first(candidates: Iterable[str], chosen: str = "") -> str | None:
            return next((folded[c] for c in (fold(chosen), *candidates) if c and c in folded), None)

        config = self.config
        description = first((*TITLES, *DESCRIPTIONS, *LAST_RESORTS), config.description_key)
        detail = first(DESCRIPTIONS)
        status = (
            [first((), config.status_key)],
            [first(FLAGS), first(STATUSES)],
            [first(OTHER_STATUSES)],
        )
        return Keys(
            id=first(IDS, config.id_key),
            category=first(["category"]),
            description=description,
            detail=None if detail == description else detail,
            steps=first(STEPS, config.steps_key),
            verify=first(["verify"]),
            depends_on=first(DEPENDENCIES),
            priority=first(["priority"]),
            status=tuple(filter(None, next(filter(any, status), []))),
        )


def priority_of(value: Any) -> int | None:
    """The rank that `2`, `"P2"` or `"medium"` stands for. Lower comes first."""
    if type(value) in (int, float):
        return int(value) if abs(value) < 10**9 else None
    if type(value) is not str:
        return None
    digits = fold(value).removeprefix("p")
    return int(digits) if digits.isdecimal() and len(digits) < 10 else _PRIORITIES.get(fold(value))
