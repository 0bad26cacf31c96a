"""Who is calling: a person, or an agent in some vendor's tool."""

import os
from collections.abc import Callable, Mapping

from msgspec import Struct

from passdown.api.lineage import is_under_run
from passdown.api.vendors import TOOLS as TOOLS, vendor_named
from passdown.api.vendors.vendor import Vendor
from passdown.store.model.event import Actor
from passdown.store.model.text import one_line


class Caller(Struct, frozen=True, kw_only=True):
    tool: str | None = None  # None for a person.
    conversation: str | None = None
    pid: int | None = None  # The tool's process. When it is gone, the session is cut off.
    model: str | None = None
    session: str | None = None  # A session that the caller names.
    user: str = "human"

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> "Caller":
        def get(name: str) -> str | None:
            return (
                one_line(environment.get(name, ""), 200).encode(errors="replace").decode() or None
            )

        # Only a vendor after which some variable is named is worth importing.
        names = "\0" + "\0".join(environment)
        suspects = [vendor_named(name) for name in TOOLS if f"\0{name.upper()}" in names]
        present = [v for v in suspects if any(map(get, (v.mark_variable, *v.chat_variables)))]
        present = [v for v in present if not (v.proof_variable and _is_persons(v, get))]
        innermost = min(present, key=lambda vendor: vendor.launches_others, default=None)
        tool = get("PASSDOWN_AGENT") or (innermost.name if innermost else get("AI_AGENT"))
        if tool is None and environment is os.environ and is_under_run():
            tool = "agent"
        vendor = next((vendor for vendor in suspects if vendor.name == tool), Vendor(""))
        process = get(vendor.pid_variable) or ""
        return cls(
            tool=tool,
            conversation=next(filter(None, map(get, vendor.chat_variables)), None),
            pid=int(process) if process.isdecimal() and len(process) < 10 else None,
            model=get("PASSDOWN_MODEL"),
            session=get("PASSDOWN_SESSION"),
            user=get("PASSDOWN_USER") or get("USER") or get("USERNAME") or "human",
        )

    @property
    def actor(self) -> Actor:
        return Actor(self.tool or self.user, agent=self.tool is not None, model=self.model)


def _is_persons(vendor: Vendor, get: Callable[[str], str | None]) -> bool:
    """An editor's extension marks people's terminals too. An agent's command has no terminal."""
    return not any(map(get, (vendor.proof_variable, *vendor.chat_variables))) and os.isatty(0)
