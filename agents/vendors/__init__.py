"""The agent tools. To add one, write its `Vendor` in a module here, and name it below.

Hooks and every command come through here, so a vendor is imported only when it is asked for.
"""

from passdown.agents.vendors.vendor import Vendor

_WITH_HOOKS = ("Claude", "Codex", "Gemini", "Cursor", "Copilot", "OpenCode")
_WITHOUT_HOOKS = ("Aider",)

VENDORS = {name.lower(): name for name in _WITH_HOOKS + _WITHOUT_HOOKS}  # To its class's name.
TOOLS = tuple(name.lower() for name in _WITH_HOOKS)


def vendor_named(name: str) -> Vendor:
    module = __import__(f"{__name__}.{name}", fromlist=["*"])  # Cheaper than importlib.
    vendor: Vendor = getattr(module, VENDORS[name])(name)
    return vendor
