"""The settings that guard the evidence, and what counts as loosening each."""

from collections.abc import Callable
from typing import Any

from passdown.store.model.config import Config
from passdown.store.model.decide import Context, Facts, Intent
from passdown.store.model.facts import ConfigLoosened
from passdown.store.model.masking import mask
from passdown.store.model.state import State

_Test = Callable[[Any, Any], bool]


def _differs(old: Any, new: Any) -> bool:
    return bool(old != new)


def _gains(old: list[str], new: list[str]) -> bool:
    return not set(new) <= set(old)


_IS_LOOSENED: dict[str, _Test] = {
    "strict": lambda old, new: old and not new,
    "plan_changes": lambda old, new: old != new and (new == "anyone" or old == "human"),
    "hand_edits": lambda old, new: (old, new) == ("restore", "adopt"),
    "base_check": lambda old, new: bool(old) and old != new,
    "base_check_timeout": lambda old, new: new < old,  # A time-out blocks nothing.
    **dict.fromkeys(("not_code", "passing_words"), _gains),
    # Switched off, `allow_set_back` keeps a broken feature passing. A view's path is no code.
    **dict.fromkeys(("allow_set_back", "default_verify", "check_wrapper", "rerun_setup"), _differs),
    **dict.fromkeys(("status_key", "features", "progress", "handoff"), _differs),
}
_DEFAULTS = {key: getattr(Config(), key) for key in _IS_LOOSENED}


class NoticeSettings(Intent, frozen=True):
    """Compares the config with what the context's session, if it is an agent's, found."""

    def decide(self, state: State, context: Context) -> Facts:
        session = state.session(context.session)
        if session is None or session.settings is None:
            return []
        now, found = _DEFAULTS | guarded(context.config), _DEFAULTS | session.settings
        trusted = found | {key: old for key, (old, _) in state.loosened.items()}
        changes = {
            key: (trusted[key], new)
            for key, new in now.items()
            if new != found[key] and _IS_LOOSENED[key](trusted[key], new)
        }
        restored = {key: now[key] for key in state.loosened.keys() - still_loose(state, now).keys()}
        if not state.features:  # Whoever writes the first plan says where it is.
            changes.pop("features", None)
        return [ConfigLoosened(changes, restored)] if changes or restored else []


def guarded(config: Config) -> dict[str, Any]:
    """The guarded settings that are not at their default, as the journal would store them."""
    values = {key: getattr(config, key) for key in _DEFAULTS}
    return {k: mask(v) if type(v) is str else v for k, v in values.items() if v != _DEFAULTS[k]}


def still_loose(state: State, settings: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    """What agents have loosened, and nobody has put back or approved."""
    now = _DEFAULTS | settings
    return {
        key: (old, now[key])
        for key, (old, _) in state.loosened.items()
        if key in now and _IS_LOOSENED[key](old, now[key])
    }
