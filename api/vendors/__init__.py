"""The agent tools. To add one, write its `Vendor` in a module here, and name it below.

Hooks and every command come through here, so a vendor is imported only when it is asked for.
"""

from passdown.api.vendors.vendor import Vendor

_CLASSES = ("Claude", "Codex", "Gemini", "Cursor", "Copilot", "OpenCode")
TOOLS = {name.lower(): name for name in _CLASSES}


def vendor_named(name: str) -> Vendor:
    module = __import__(f"{__name__}.{name}", fromlist=["*"])  # Cheaper than importlib.
    vendor: Vendor = getattr(module, TOOLS[name])(name)
    return vendor
