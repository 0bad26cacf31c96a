"""One feature, as a user's list has it."""

from typing import Any

from msgspec import Struct, json

from passdown.exports.plans.dialect import DESCRIPTIONS, TITLES, Dialect, Keys, fold, priority_of

_STEP_TEXTS = (*DESCRIPTIONS, *TITLES, "step", "action", "text", "criterion", "command")


class Entry(Struct, frozen=True, eq=False):
    """Entries compare and hash by identity, since a list may hold the same one twice."""

    id: str | None
    description: str  # The title, where there are both.
    wording: tuple[str, ...]  # Title, description and steps, with spacing evened out.
    steps: list[str]
    passes: bool
    category: str | None
    verify: str | None
    depends_on: list[str]
    priority: int | None
    on_hold: bool
    raw: dict[str, Any]
    keys: Keys
    # A JSON list gives none of these.
    context: list[str] = []  # The headings and parents above it, then the text below its title.
    path: str = ""
    line: int = 0

    @property
    def unknown(self) -> dict[str, Any]:
        """The keys and values that no field stands for."""
        keys = self.keys
        known = {keys.id, keys.description, keys.steps, *keys.status}
        known.update(
            getattr(keys, field)
            for field in ("category", "verify", "depends_on", "priority")
            if getattr(self, field) is not None
        )
        return {key: value for key, value in self.raw.items() if key not in known}


def read_entry(raw: dict[str, Any], dialect: Dialect, label: str | None = None) -> Entry:
    """`label` is the entry's key, in a list that is an object."""
    keys = dialect.keys(raw)
    values: dict[Any, Any] = raw  # A key that the entry lacks is None, which finds nothing.
    name = _scalar(values.get(keys.id)) or (None if not label or label.isdecimal() else label)
    detail = text_in(values.get(keys.detail))
    description = text_in(values.get(keys.description)) or detail or name or "(no description)"
    steps = [text for step in _items(values.get(keys.steps)) if (text := _step(step))]
    meanings = {dialect.meaning(raw[key]) for key in keys.status}
    verify = values.get(keys.verify)
    return Entry(
        id=name,
        description=description,
        wording=tuple([" ".join(text.split()) for text in (description, detail, *steps)]),
        steps=steps,
        passes=meanings == {"passing"},
        category=_scalar(values.get(keys.category)),
        verify=_scalar(verify) if type(verify) is str else None,
        depends_on=ids_in(values.get(keys.depends_on)),
        priority=priority_of(values.get(keys.priority)),
        on_hold="held" in meanings,
        raw=raw,
        keys=keys,
    )


def _scalar(value: Any) -> str | None:
    return str(value).strip() or None if type(value) in (str, int, float) else None


def _items(value: Any) -> list[Any]:
    return value if type(value) is list else [value]


def text_in(value: Any) -> str:
    if type(value) is str:
        return value.strip()
    if type(value) is list:
        return " ".join(map(text_in, value))
    return "" if value is None else json.encode(value, order="sorted").decode()


def _step(step: Any) -> str:
    if type(step) is not dict:
        return text_in(step)
    # A step's own `done` flag or number is no part of its wording.
    texts = {fold(key): value for key, value in step.items() if type(value) is str}
    said = [texts[key] for key in (*_STEP_TEXTS, "expected", "expect") if key in texts]
    return " - ".join(said or sorted(texts.values())).strip() or text_in(step or None)


def ids_in(value: Any) -> list[str]:
    items = value.split(",") if type(value) is str else _items(value)
    return [name for item in items if (name := _scalar(item))]
