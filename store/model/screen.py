"""What the journal's door does to every text of every fact: it masks secrets, and checks limits."""

from typing import Any, TypeVar, cast

from msgspec import Struct, structs

from passdown.store.model.errors import BadInput
from passdown.store.model.event import Custom, Data
from passdown.store.model.masking import MASK, mask
from passdown.store.model.text import MAX_NESTING, require_storable

T = TypeVar("T", bound=Data)

# These name files, as git does. Masked, they would no longer be found in the checkout.
PATHS = ("path", "folder", "files", "uncommitted", "kept_changes", "changed_meanwhile")


def screened(fact: T) -> T:
    if isinstance(fact, Custom):
        return cast(T, Custom(fact.TYPE, _screened(fact, f"A text of {fact.TYPE}", True, 0)))
    return cast(T, _screened(fact, "", True, 0))


def _screened(value: Any, name: str, is_limited: bool, depth: int) -> Any:
    if isinstance(value, str):
        if is_limited:
            require_storable(value, name)
        return value and mask(value)
    if isinstance(value, Struct):
        composed = getattr(value, "COMPOSED", ())
        changes = {
            field: new
            for field, old in structs.asdict(value).items()
            if old and field not in PATHS
            if (new := _screened(old, f"A text in `{field}`", field not in composed, 0)) != old
        }
        return structs.replace(value, **changes)
    if not isinstance(value, dict | list | tuple):
        return value
    if depth >= MAX_NESTING:
        raise BadInput(f"The data is nested over {MAX_NESTING} levels deep.", "Flatten it.")
    if isinstance(value, dict):
        keys = _screened(list(value), name, is_limited, depth)
        items = _screened(list(value.values()), name, is_limited, depth)
        return {key: _under(key, item) for key, item in zip(keys, items, strict=True)}
    return [_screened(item, name, is_limited, depth + 1) for item in value]


def _under(key: str, value: Any) -> Any:
    """In `{"password": "quince"}`, only the key says that the value is a secret."""
    if isinstance(value, list):
        return [_under(key, item) for item in value]
    forms = (f'{key}="{value}"', f"{key}: {value}") if isinstance(value, str) and value else ()
    return MASK if any(mask(form) != form for form in forms) else value
