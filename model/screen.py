"""What the journal's door does to every text of every fact: it masks secrets, and checks limits."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from msgspec import Struct, structs

from passdown.model.errors import BadInput
from passdown.model.event import Actor, Custom, Data
from passdown.model.masking import MASK, mask
from passdown.model.text import MAX_NESTING, require_storable

T = TypeVar("T", bound=Data | Actor)
Mask = Callable[[str], str]

# These name files, as git does. Masked, they would no longer be found in the checkout.
PATHS = ("path", "folder", "files", "uncommitted", "kept_changes", "changed_meanwhile")


def screened(fact: T, hide: Mask = mask) -> T:
    if isinstance(fact, Custom):
        return cast(T, Custom(fact.TYPE, _screened(fact, f"A text of {fact.TYPE}", True, 0, hide)))
    return cast(T, _screened(fact, "", True, 0, hide))


def _screened(value: Any, name: str, is_limited: bool, depth: int, hide: Mask) -> Any:
    if isinstance(value, str):
        if is_limited:
            require_storable(value, name)
        return value and hide(value)
    if isinstance(value, Struct):
        composed = getattr(value, "COMPOSED", ())
        changes = {
            field: new
            for field, old in structs.asdict(value).items()
            if old and field not in PATHS
            for new in [_screened(old, f"A text in `{field}`", field not in composed, 0, hide)]
            if new != old
        }
        return structs.replace(value, **changes)
    if not isinstance(value, dict | list | tuple):
        return value
    if depth >= MAX_NESTING:
        raise BadInput(f"The data is nested over {MAX_NESTING} levels deep.", "Flatten it.")
    if isinstance(value, dict):
        keys = _screened(list(value), name, is_limited, depth, hide)
        items = _screened(list(value.values()), name, is_limited, depth, hide)
        safe: dict[str, Any] = {}
        for key, item in zip(keys, items, strict=True):
            # Two keys that were masked must not become one.
            safe[f"{key} {len(safe) + 1}" if key in safe else key] = _under(key, item)
        return safe
    return [_screened(item, name, is_limited, depth + 1, hide) for item in value]


def _under(key: str, value: Any) -> Any:
    """In `{"password": "quince"}`, only the key says that the value is a secret."""
    if isinstance(value, list):
        return [_under(key, item) for item in value]
    if isinstance(value, dict):
        return {k: _under(key, v) if k in ("value", "data") else v for k, v in value.items()}
    is_text = isinstance(value, str) or (type(value) is int and value > 999)
    forms = (f'{key}="{value}"', f"{key}: {value}") if is_text and value else ()
    return MASK if any(mask(form) != form for form in forms) else value
