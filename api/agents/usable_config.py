"""The settings for a hook, which has to go on even if the config is broken."""

from pathlib import Path
from typing import Any

from msgspec import structs

from passdown.store import settings
from passdown.store.home import Home
from passdown.store.model.config import Config
from passdown.store.model.errors import PassdownError


def usable_config(root: str) -> dict[str, Any]:
    home = Home(Path(root))
    home.make_local()
    try:
        return structs.asdict(settings.load(home, tell=lambda _: None))
    except PassdownError:
        cached = settings.last_good(home)
        return structs.asdict(cached.config if cached else Config())
