"""The screenshots that a page shows."""

from base64 import b64encode
from collections.abc import Sequence

from passdown.exports.audit.report import Claim
from passdown.store import attachments
from passdown.system.home import Home

_MOST_BYTES = 8_000_000  # For all together, so that the page stays easy to send.
# Told by content and not by name. SVG is markup, so it is none of these.
_TYPES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}


def images(homes: Sequence[Home], passes: Sequence[Claim]) -> dict[str, str]:
    """Data URIs by hash. Where there is no room for all, the latest passes have theirs."""
    found: dict[str, str] = {}
    room = _MOST_BYTES
    named = (each for claim in reversed(passes) for each in claim.attachments)
    for attached in (each for each in named if each.sha256.isalnum()):  # It becomes a path.
        copies = filter(None, (attachments.read(home, attached) for home in homes))
        content = b"" if attached.sha256 in found else next(copies, b"")
        for start, kind in _TYPES.items():
            if content.startswith(start) and len(content) <= room:
                room -= len(content)
                found[attached.sha256] = f"data:image/{kind};base64,{b64encode(content).decode()}"
    return found
