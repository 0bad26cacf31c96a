"""The agent tools. To add one, write its `Vendor` in a module here, and name it below.

Hooks and every command come through here, so a vendor is imported only when it is asked for.
"""

from passdown.agents.vendors.vendor import Vendor

_CLASSES = ("Claude", "Codex", "Gemini", "Cursor", "Copilot", "OpenCode", "Aider")
VENDORS = {name.lower(): name for name in _CLASSES}
TOOLS = tuple(name for name in VENDORS if name != "aider")  # Those that have hooks.


def vendor_named(name: str) -> Vendor:
    module = __import__(f"{__name__}.{name}", fromlist=["*"])  # Cheaper than importlib.
    vendor: Vendor = getattr(module, VENDORS[name])(name)
    return vendor
